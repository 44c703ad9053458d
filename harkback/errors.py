"""Every error that Harkback raises. A message names the cause and the remedy."""


class HarkbackError(Exception):
    """The base of every Harkback error."""


class InvalidInputError(HarkbackError, ValueError):
    """An argument was refused. Nothing was written."""


class NotFoundError(HarkbackError, LookupError):
    """The record or session asked for is not in this space."""


class ConflictError(HarkbackError):
    """The call conflicts with the store's current contents. Nothing was changed."""


class StoreError(HarkbackError):
    """The store is missing, closed, read-only, damaged or too new, or its disk is full."""


class StoreBusyError(StoreError):
    """Another writer held the store for too long. The call can be retried."""


class ModelError(HarkbackError):
    """A model could not be loaded, or failed while running."""


class EmbedderMismatchError(ModelError):
    """The store's vectors come from a different embedder than the one given."""
