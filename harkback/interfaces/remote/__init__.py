"""The Python client of `harkback serve`. It needs neither a model nor the `server` extra."""

# These register what the adapters, imports and hooks do with a RemoteStore.
from harkback.interfaces.remote import batches, front_ends, importing  # noqa: F401
