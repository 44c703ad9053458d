"""Read a prefix's new messages in batches. Each batch's facts commit with its marks as read.

No lock is held while the model runs. So the commit checks again that each message is still there
and unread, and a forget or a second run in between leaves nothing wrong behind.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from harkback.core import facts, validation
from harkback.core.embedding import Progress
from harkback.core.kinds import Remembered
from harkback.core.results import record_fields
from harkback.core.state import Core
from harkback.core.tokens import estimate_tokens
from harkback.core.writer import DryRunRollback
from harkback.errors import ConflictError, InvalidInputError, ModelError, shown
from harkback.memory.kinds.learned import file_fact
from harkback.memory.learning import keys, protocol
from harkback.memory.learning.asking import Asker, StopError
from harkback.memory.learning.grounding import UngroundedError
from harkback.memory.learning.protocol import Proposal, Reading
from harkback.memory.learning.report import Learned, Refusal
from harkback.models.chat import chat_model
from harkback.retrieval.query.wording import is_pleasantry
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals
from harkback.storage.tables import sources
from harkback.storage.tables.ranking import neighbouring_versions
from harkback.storage.tables.records import load_versions, select_values
from harkback.storage.tables.sessions import count_sessions
from harkback.textio import well_formed

# Small models lose track of longer batches.
_BATCH_MESSAGES = 12
_BATCH_TOKENS = 1200
_REFUSED_LENGTH = 300


def learn(
    core: Core,
    prefix: object,
    llm: object,
    *,
    max_tokens: object,
    reread: bool,
    dry_run: bool,
    progress: Progress | None,
) -> Learned:
    (session,) = validation.prefixes(validation.label(prefix, "prefix"))
    budget = validation.count(max_tokens, "max_tokens")
    reread, dry_run = validation.flag(reread, "reread"), validation.flag(dry_run, "dry_run")
    if llm is None and not dry_run:
        raise InvalidInputError("Give an llm, or pass dry_run=True to see what it would be sent.")
    model = None
    if llm is not None:
        model = chat_model(llm, schema=protocol.SCHEMA, max_reply_tokens=protocol.MAX_REPLY_TOKENS)
    core.database.require_writable()
    return _Run(core, session, Asker(model, budget), dry_run, reread).learned(progress)


class _Run:
    def __init__(
        self,
        core: Core,
        session: str,
        asker: Asker,
        dry_run: bool,
        reread: bool,
    ) -> None:
        self._core, self._session, self._asker = core, session, asker
        self._scope, self._dry_run, self._reread = Scope((session,)), dry_run, reread
        self._facts: list[Remembered] = []
        self._refused: list[Refusal] = []
        self._failed: dict[str, bool] = {}
        self._previewed: list[RecordRow] = []
        self._read = 0

    def learned(self, progress: Progress | None) -> Learned:
        if self._reread and not self._dry_run:
            with self._core.changing() as (tx, space):
                sources.mark_unread(tx, self._scope.contains(space, leads=True))
        with self._core.reading() as (tx, space):
            in_scope = self._scope.of_kinds(space, ["message"])
            found = select_values(tx, "r.at, r.version", all_of(in_scope, self._unread(space)))
            is_known = count_sessions(tx, space, self._scope)
        notes = [] if is_known else [f"There is no session under {shown(self._session)}."]
        waiting = deque(version for _, version in sorted(found))
        try:
            while waiting:
                self._learn(self._next_batch(waiting))
                if progress:
                    progress(len(found) - len(waiting), len(found))
        except StopError as stop:
            notes.append(str(stop))
        except ModelError as error:
            if self._read and not self._dry_run:
                error.add_note(f"What was learned from {self._read:,} messages is saved.")
            raise
        if self._previewed:
            self._file(self._previewed, [])
        return Learned(
            facts=self._facts,
            refused=self._refused,
            messages=self._read,
            remaining=len(found) - self._read,
            failed=[id for id, has_failed in self._failed.items() if has_failed],
            tokens=self._asker.tokens,
            notes=[*self._asker.notes, *notes],
            dry_run=self._dry_run,
        )

    def _unread(self, space: Space) -> Sql:
        marks = [] if self._reread and self._dry_run else [sources.UNREAD]
        return all_of(
            Scope().alive(space),
            equals("role", "user"),
            sources.without_facts_in(self._session),
            *marks,
        )

    def _load(self, tx: Transaction, space: Space, versions: Sequence[int]) -> dict[int, RecordRow]:
        return load_versions(tx, versions, self._scope.names(space), self._unread(space))

    def _next_batch(self, waiting: deque[int]) -> list[Reading]:
        versions = list(islice(waiting, _BATCH_MESSAGES))
        with self._core.reading() as (tx, space):
            messages = self._load(tx, space, versions)
            around = neighbouring_versions(tx, messages, (1, 0), Scope().alive(space))
            at_place = {(r.session, r.position): r for r in load_versions(tx, around).values()}
        batch: list[Reading] = []
        room = _BATCH_TOKENS
        for version in versions:
            if message := messages.get(version):
                before = at_place.get((message.session, message.position - 1))
                reading = protocol.reading(message, before)
                if (room := room - estimate_tokens(" ".join(reading.entry.values()))) < 0 and batch:
                    break
                batch.append(reading)
            else:
                self._read += 1  # Another run has read it, or it is gone.
            waiting.popleft()
        return batch

    def _learn(self, batch: list[Reading]) -> None:
        """Ask about a batch or, failing that, its halves, so that no message blocks others."""
        worth_asking = [
            e for e in batch if "text" in e.entry and not is_pleasantry(e.entry["text"])
        ]
        self._finish([each for each in batch if each not in worth_asking], [])
        parts = deque([worth_asking])
        while parts and (part := parts.popleft()):
            with self._core.reading() as (tx, space):
                known = keys.known_facts(tx, space, self._session, part)
            request, proposed = protocol.request([each.entry for each in part], known), None
            if len(part) == 1 or self._asker.can_afford(request, len(part)):
                proposed = self._asker.proposals(request, len(part))
                ids = [each.message.id for each in part]
                self._failed |= dict.fromkeys(ids, proposed is None)
            if proposed is not None:
                self._finish(part, list(self._checked(proposed, part)))
            elif len(part) > 1:
                parts += part[: len(part) // 2], part[len(part) // 2 :]

    def _checked(self, proposed: list[Proposal], batch: list[Reading]) -> Iterator[RecordRow]:
        for fact in proposed:
            try:
                if not 1 <= fact.message <= len(batch):
                    raise UngroundedError("It names no message that the model was shown.")
                yield keys.fact_row(fact, batch[fact.message - 1].message, self._session)
            except UngroundedError as error:
                self._refuse(fact.text, error)

    def _finish(self, batch: list[Reading], rows: list[RecordRow]) -> None:
        rows = sorted(keys.told_apart(rows), key=facts.said)
        if self._dry_run:  # Filed together at the end, since one may replace another.
            self._previewed += rows
        elif batch:
            self._file(rows, [each.message.version for each in batch])
        self._read += len(batch)

    def _file(self, rows: list[RecordRow], versions: list[int]) -> None:
        with suppress(DryRunRollback), self._core.writing() as writer:
            unread = self._load(writer.tx, writer.space, versions)
            sources.mark_read(writer.tx, writer.space, unread)
            ids = {message.id for message in unread.values()}
            for row in rows:
                if self._dry_run or sources.source_ids(row) <= ids:
                    try:
                        memory, outcome = file_fact(writer, row)
                    except ConflictError as error:
                        self._refuse(row.text, error)
                    else:
                        fields = record_fields(memory)
                        self._facts.append(Remembered(**fields, outcome=outcome, similar=[]))
            if self._dry_run:
                raise DryRunRollback

    def _refuse(self, text: str, error: Exception) -> None:
        self._refused.append(Refusal(text=well_formed(text[:_REFUSED_LENGTH]), reason=str(error)))
