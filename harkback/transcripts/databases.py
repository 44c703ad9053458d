"""Open a source that is a SQLite database."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import apsw

from harkback.errors import InvalidInputError
from harkback.storage.sqlite.foreign import HEADER, ForeignDatabase
from harkback.transcripts.sources import Source


def is_database(source: Source) -> bool:
    return source.head().startswith(HEADER)


@contextmanager
def opened(source: Source) -> Iterator[ForeignDatabase]:
    """Open the database in place, or a copy if it is packed or piped."""
    with ExitStack() as stack:
        path = None if source.is_packed else source.path
        if path is None:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy")
            with path.open("wb") as stream:
                stream.writelines(source.blocks())
        try:
            yield stack.enter_context(closing(ForeignDatabase(path)))
        except apsw.Error as error:
            raise InvalidInputError(
                f"The database is damaged, or is being written ({error}). "
                "Stop the program that uses it and try again."
            ) from error
