"""The error that names the extra to install when an adapter's framework is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from harkback.errors import HarkbackError, how_to_add


class MissingExtraError(HarkbackError, ImportError):
    """An extra is not installed. Programs can also catch this as an ImportError."""


@contextmanager
def from_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"This needs Harkback's `{extra}` extra ({error}): {how_to_add(extra)}"
        ) from error
