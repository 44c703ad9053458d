"""Every error that Harkback raises. A message names the cause and the remedy."""


class HarkbackError(Exception):
    """The base of every Harkback error."""


class InvalidInputError(HarkbackError, ValueError):
    """An argument was refused. Nothing was written."""


class RequestTooLargeError(InvalidInputError):
    """A server refused a request for its size, so it may take the same in parts."""


class NotFoundError(HarkbackError, LookupError):
    """The record or session asked for is not in this space."""


class ConflictError(HarkbackError):
    """The call conflicts with the store's current contents. Nothing was changed."""


class AccessDeniedError(HarkbackError):
    """A server refused the token, or the call is outside its rights or prefix."""


class StoreError(HarkbackError):
    """The store is missing, closed, read-only, damaged or too new, or its disk is full."""


class StoreBusyError(StoreError):
    """The store stayed locked, or its server was unreachable."""

    may_have_written: bool = False
    """If so, look before you repeat the write. Otherwise the call can be retried."""


class ModelError(HarkbackError):
    """A model could not be loaded, or failed while running."""


class EmbedderMismatchError(ModelError):
    """The store's vectors come from a different embedder than the one given."""


def how_to_add(extra: str) -> str:
    """Return the remedy for a missing extra. The bare name would ask an index for the package."""
    return (
        f'repeat your `uv tool install` or `pipx install --force` with "harkback[{extra}] @ '
        f'git+URL", or in a clone run pip install ".[{extra}]"'
    )


def shown(value: object) -> str:
    """Format a value for an error message: short, and with no control characters."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else f"{value[:60]}…")
    small = (
        value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e18)
    )
    return repr(value) if small else f"of type {type(value).__name__}"
