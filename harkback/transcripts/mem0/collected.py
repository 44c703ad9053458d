"""Hold what one import's files say of each memory, and write it once they have all been read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from harkback.core import validation
from harkback.core.redaction import Redactor
from harkback.core.state import Core
from harkback.errors import InvalidInputError, shown
from harkback.memory.transfer.rewriting import Rewriter, rewriting
from harkback.memory.transfer.sync import ImportRun
from harkback.storage import RecordRow
from harkback.transcripts.mem0 import layout
from harkback.transcripts.mem0.versions import Known, ids_of, merged

_BATCH = 500
_NO_OWNER = (
    "Memories without an owner: {count:,}. They are in {session}, where only `get` and `history` "
    "find them. Import what `get_all` returns to give them their owners."
)
_DELETED = (
    "Deleted memories without an owner: {count:,}. They are forgotten in {session}, and kept only "
    "for `history`."
)
_ELSEWHERE = (
    "Memories that were imported under another prefix, and stay there: {count:,}. "
    "Move them with `harkback sessions move`, or import into another space."
)
_NO_PAST = (
    "Memories whose earlier texts are left out, since this space has erased old versions: "
    "{count:,}."
)


class Collected:
    def __init__(self, run: ImportRun) -> None:
        self.root = layout.root(run.prefix)
        self._run = run
        self._known: dict[str, Known] = {}
        self._remarks = Counter[tuple[str, str]]()

    def known(self, id: object, file: str, line: int | None) -> Known:
        id = validation.label(str(id) if type(id) is int else id, "Its id")
        return self._known.setdefault(layout.record_id(id), Known(file, line))

    def write(self, core: Callable[[], Core], progress: Callable[[int], object]) -> None:
        waiting = iter(self._known.items())
        while batch := list(islice(waiting, _BATCH)):
            with rewriting(core(), dry_run=self._run.dry_run) as rewriter:
                for id, known in batch:
                    try:
                        self._run.counts[self._write(rewriter, id, known)] += 1
                    except InvalidInputError as error:
                        message = f"The memory {shown(id)} is left out: {error}"
                        self._run.on_error(known.file, known.line, message)
            progress(len(batch))
        unowned = layout.session(self.root, {})
        for (file, remark), count in self._remarks.items():
            self._run.on_skip(file, None, remark.format(count=count, session=unowned))

    def _write(self, rewriter: Rewriter, id: str, known: Known) -> str:
        """Write one memory, and return the outcome."""
        stored = rewriter.versions(id)
        if not stored and rewriter.was_erased(id):
            return "erased"
        if stored and not validation.covers(self.root, stored[-1].session):
            self._remarks[known.file, _ELSEWHERE] += 1
            return "present" if stored[-1].forgotten_at is None else "forgotten"
        secrets = self._redact(known, rewriter.redactor)
        _require_one_owner([*stored[-1:], *known.exported.values()])
        earliest = 0
        has_past = stored and min([*known.exported, *known.logged]) < stored[0].valid_from
        if has_past and rewriter.has_erased_old_versions:  # These may be among them.
            earliest = stored[0].valid_from
            self._remarks[known.file, _NO_PAST] += 1
        versions = [replace(row, id=id) for row in merged(stored, known, earliest)]
        newest = versions[-1]
        if not ids_of(newest.metadata):
            self._remarks[known.file, _NO_OWNER if newest.forgotten_at is None else _DELETED] += 1
        was_forgotten = bool(stored) and stored[-1].forgotten_at is not None
        # What is forgotten takes no new text. It does take an owner, whose erasure must reach it.
        is_wanted = not was_forgotten or newest.session != stored[-1].session
        if is_wanted and rewriter.replace(stored, versions):
            self._run.counts["redacted"] += secrets
            self._run.sessions.add(newest.session)
            if not was_forgotten:
                return "updated" if stored else "added"
        return "forgotten" if was_forgotten and not known.deleted_at else "present"

    def _redact(self, known: Known, stores_own: Redactor | None) -> int:
        """Redact the versions in place, and return the number of secrets."""
        redactor = Redactor()
        for row in (known.logged | known.exported).values():
            if self._run.redact:
                # The ids stay, as names do, or two owners could end up with the same marker.
                ids = ids_of(row.metadata)
                row.metadata = {name: v for name, v in row.metadata.items() if name not in ids}
                redactor.row(row)
                row.metadata |= ids
            if stores_own:
                stores_own.row(row)
        # An export's text stands for the log's of the same time, which has not been redacted.
        for time in known.logged.keys() & known.exported.keys():
            known.logged[time] = known.exported[time]
        return redactor.count


def _require_one_owner(versions: list[RecordRow]) -> None:
    owners = [ids for row in versions if (ids := ids_of(row.metadata))]
    if any(ids != owners[0] for ids in owners):
        raise InvalidInputError(
            "Another owner's memory has its id. Give it another id, or import into another space."
        )
