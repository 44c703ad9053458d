"""Say which extra an adapter needs, when its framework is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from harkback.errors import HarkbackError


class MissingExtraError(HarkbackError, ImportError):
    """Also an ImportError, for programs that try an adapter and do without it."""


@contextmanager
def from_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"This needs Harkback's `{extra}` extra: install or upgrade it ({error})."
        ) from error
