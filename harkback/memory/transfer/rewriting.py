"""Put a record's versions in place of those that it has, for imports that learn of its past late.

An export only adds later versions. Another tool's files may bring earlier ones, or the session that
a record belongs in. Its rows are then deleted as an erasure deletes them, and restored anew.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from harkback.core import validation
from harkback.core.redaction import Redactor
from harkback.core.state import Core
from harkback.core.writer import DryRunRollback, Writer
from harkback.memory.transfer.restore import Restorer
from harkback.storage import RecordRow
from harkback.storage.selection import with_ids
from harkback.storage.tables import deletion
from harkback.storage.tables.audit import list_entries
from harkback.storage.tables.chunks import chunks_of, delete_chunks
from harkback.storage.tables.records import select_records
from harkback.storage.tables.tombstones import Tombstones


class Rewriter:
    def __init__(self, writer: Writer) -> None:
        self.redactor = Redactor() if writer.redacts else None
        self._tx, self._space = writer.tx, writer.space
        self._restorer = Restorer(writer, None)
        self._tombstones = Tombstones(self._tx, self._space)

    def versions(self, id: str) -> list[RecordRow]:
        """Return a record's versions, oldest first, even if it is forgotten."""
        return select_records(self._tx, with_ids(self._space, [id]), "r.valid_from")

    def was_erased(self, id: str) -> bool:
        return self._tombstones.has("record", id)

    @cached_property
    def has_erased_old_versions(self) -> bool:
        """An erased version leaves no tombstone, so only the audit log tells that one may be."""
        entries = list_entries(self._tx, self._space, validation.MAX_COUNT, 0)
        return any("old_versions" in entry.criteria.split() for entry in entries)

    def replace(self, stored: list[RecordRow], versions: list[RecordRow]) -> bool:
        """Write `versions` in place of `stored`, and return whether they differ."""
        if [_content(row) for row in stored] == [_content(row) for row in versions]:
            return False
        if stored:
            tx, space = self._tx, self._space
            old = deletion.versions_of_ids(tx, space, [stored[0].id])
            delete_chunks(tx, space, chunks_of(tx, [each.version for each in old]))
            deletion.delete_rows(tx, space, deletion.Picks(old, [], []))
        self._restorer.add([_content(row) for row in versions])
        return True


@contextmanager
def rewriting(core: Core, *, dry_run: bool) -> Iterator[Rewriter]:
    """Open one transaction. The vectors are left pending."""
    with suppress(DryRunRollback), core.writing(defer=True) as writer:
        yield Rewriter(writer)
        if dry_run:
            raise DryRunRollback


def _content(row: RecordRow) -> RecordRow:
    return replace(row, version=0, position=0)
