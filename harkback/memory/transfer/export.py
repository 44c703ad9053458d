"""Write a space, or part of one, as JSON Lines."""

import io
import json
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

from harkback.core import validation
from harkback.core.kinds import KINDS
from harkback.core.state import Core
from harkback.errors import InvalidInputError, StoreError
from harkback.memory.transfer import lines
from harkback.memory.transfer.lines import Line
from harkback.storage import Scope, Space, Sql, Transaction, all_of, equals, files
from harkback.storage.selection import NEWEST
from harkback.storage.tables.audit import list_entries
from harkback.storage.tables.records import select_records, stream_records
from harkback.storage.tables.sessions import all_sessions, details_history
from harkback.storage.tables.tombstones import Tombstones

File = str | os.PathLike[str] | IO[str] | IO[bytes]

_DIGESTS_PER_LINE = 1000


def export(core: Core, file: File, scope: Scope) -> int:
    with core.reading() as (tx, space), closing(_lines(tx, space, scope)) as every_line:
        return write_lines(file, every_line)


def write_lines(file: File, every_line: Iterable[Line]) -> int:
    """Write an export's lines, and return how many are records."""
    records = 0
    with _open_output(file) as stream:
        binary = isinstance(stream, io.RawIOBase | io.BufferedIOBase)
        binary = binary or "b" in str(getattr(stream, "mode", ""))
        for line in every_line:
            # ASCII, so that no locale, terminal or line splitter can change it.
            text = json.dumps(line) + "\n"
            stream.write(text.encode() if binary else text)
            records += line["kind"] in KINDS
    return records


def _lines(tx: Transaction, space: Space, scope: Scope) -> Generator[Line]:
    yield lines.HEADER
    for session in all_sessions(tx, space, scope):
        yield lines.session_line(session, details_history(tx, space, session.key))
        where = all_of(equals("space", space.key), equals("session", session.key))
        with closing(stream_records(tx, all_of(where, NEWEST), "r.kind, r.position")) as rows:
            for row in rows:
                # By id, since an imported turn may have changed its position between versions.
                earlier = Sql(
                    "r.space = ? AND r.id = ? AND r.valid_from < ?",
                    (space.key, row.id, row.valid_from),
                )
                yield lines.record_line([*select_records(tx, earlier, "r.valid_from"), row])
    # Audit entries belong to no session, and would reveal what was done outside the prefix.
    if not scope.prefixes:
        yield from map(lines.audit_line, reversed(list_entries(tx, space, validation.MAX_COUNT, 0)))
    # Tombstones go last, or a turn erased from one session would block its copy in another.
    for salt, digests in Tombstones(tx, space).batches(_DIGESTS_PER_LINE):
        yield lines.tombstones_line(salt, [digest for (digest,) in digests])
    yield lines.END


@contextmanager
def _open_output(file: File) -> Iterator[IO[Any]]:
    """Open the output. A path is created for its owner only, and removed if the export fails."""
    if hasattr(file, "write"):
        yield file  # type: ignore[misc]
        return
    path = validation.path(file, "file")
    try:
        created = files.create(path)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot create {path}: {error.strerror}. Give a new file in a writable folder."
        ) from error
    try:
        with files.synced(created) as stream:
            yield stream
        files.sync_folder(path.parent)
    except BaseException as error:
        files.delete(path)
        if isinstance(error, OSError):
            raise StoreError(f"Cannot write {path}: {error.strerror}. Free some space.") from error
        raise
