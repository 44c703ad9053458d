"""Read a prefix's new messages in batches. Each batch's facts commit with its marks as read.

No lock is held while the model runs. So the commit checks again that each message is still there
and unread, and a forget or a second run in between leaves nothing wrong behind.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from harkback.core import facts, validation
from harkback.core.embedding import Progress
from harkback.core.kinds import Remembered
from harkback.core.results import record_fields
from harkback.core.state import Core
from harkback.core.tokens import estimate_tokens
from harkback.errors import InvalidInputError, ModelError
from harkback.memory.learning import filing, protocol
from harkback.memory.learning.grounding import RefusedError
from harkback.memory.learning.protocol import MalformedReplyError, Proposal, Reading
from harkback.memory.learning.report import Learned, Refusal
from harkback.memory.transfer.restore import DryRunRollback
from harkback.models.chat import ChatModel, chat_model
from harkback.retrieval.query.wording import is_pleasantry
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals
from harkback.storage.tables import sources
from harkback.storage.tables.ranking import neighbouring_versions
from harkback.storage.tables.records import load_versions, select_values
from harkback.textio import well_formed

# Small models lose track of longer batches.
_BATCH_MESSAGES = 12
_BATCH_TOKENS = 1200
# The budget must leave about one fact's worth for the reply to each message.
_REPLY_TOKENS = 120
# A model that starts with this many malformed replies is not going to manage.
_HOPELESS = 10
_REFUSED_LENGTH = 300
_MALFORMED = "The model gave a malformed reply, and was asked again: {}. Times: {}."


class _StopError(Exception):
    """The run ends early, for the reason given."""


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
    return _Run(core, session, model, budget, dry_run, reread).learned(progress)


class _Run:
    def __init__(
        self,
        core: Core,
        session: str,
        model: ChatModel | None,
        budget: int,
        dry_run: bool,
        reread: bool,
    ) -> None:
        self._core, self._session, self._model = core, session, model
        self._budget, self._dry_run, self._reread = budget, dry_run, reread
        self._facts: list[Remembered] = []
        self._refused: list[Refusal] = []
        self._failed: list[str] = []
        self._malformed = Counter[str]()
        self._previewed: list[RecordRow] = []
        self._read = self._tokens = self._good_replies = 0

    def learned(self, progress: Progress | None) -> Learned:
        if self._reread and not self._dry_run:
            with self._core.changing() as (tx, space):
                sources.mark_unread(tx, Scope((self._session,)).contains(space, leads=True))
        with self._core.reading() as (tx, space):
            in_scope = Scope((self._session,)).of_kinds(space, ["message"])
            found = select_values(tx, "r.at, r.version", all_of(in_scope, self._unread(space)))
        waiting, notes = deque(version for _, version in sorted(found)), []
        try:
            while waiting:
                self._learn(self._next_batch(waiting))
                if progress:
                    progress(len(found) - len(waiting), len(found))
        except _StopError as stop:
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
            failed=self._failed,
            tokens=self._tokens,
            notes=[*(_MALFORMED.format(*each) for each in self._malformed.items()), *notes],
            dry_run=self._dry_run,
        )

    def _unread(self, space: Space) -> Sql:
        marks = [] if self._reread and self._dry_run else [sources.UNREAD]
        return all_of(Scope().alive(space), equals("role", "user"), sources.WITHOUT_FACTS, *marks)

    def _load(self, tx: Transaction, space: Space, versions: Sequence[int]) -> dict[int, RecordRow]:
        return load_versions(
            tx, versions, Scope((self._session,)).names(space), self._unread(space)
        )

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
        worth_asking = [each for each in batch if not is_pleasantry(each.entry.get("text", "ok"))]
        self._finish([each for each in batch if each not in worth_asking], [])
        parts = deque([worth_asking])
        while parts and (part := parts.popleft()):
            proposed = self._ask(part)
            if proposed is not None:
                self._finish(part, list(self._checked(proposed, part)))
            elif len(part) > 1:
                parts += part[: len(part) // 2], part[len(part) // 2 :]

    def _ask(self, batch: list[Reading]) -> list[Proposal] | None:
        """Return None if the batch does not fit the budget, or gets two malformed replies."""
        with self._core.reading() as (tx, space):
            known = filing.known_facts(tx, space, self._session, batch)
        asked = first = protocol.request(batch, known)
        for _ in range(2):
            cost = sum(estimate_tokens(message["content"]) for message in asked)
            if self._tokens + cost + _REPLY_TOKENS * (len(batch) + 1) > self._budget:
                if len(batch) > 1:
                    return None
                raise _StopError(f"The budget of {self._budget:,} tokens is spent.")
            self._tokens += cost
            if self._model is None:
                return []
            self._tokens += estimate_tokens(reply := self._model(asked))
            try:
                proposed = protocol.proposals(reply)
            except MalformedReplyError as error:
                self._malformed[str(error)] += 1
                asked = protocol.corrected(first, error)
            else:
                self._good_replies += 1
                return proposed
        is_hopeless = not self._good_replies and self._malformed.total() >= _HOPELESS
        if len(batch) == 1 or is_hopeless:
            self._failed += [each.message.id for each in batch]
        if is_hopeless:
            raise _StopError("The model has given no usable reply. Try another.")
        return None

    def _checked(self, proposed: list[Proposal], batch: list[Reading]) -> Iterator[RecordRow]:
        for fact in proposed:
            try:
                if not 1 <= fact.message <= len(batch):
                    raise RefusedError("It names no message that the model was shown.")
                yield filing.fact_row(fact, batch[fact.message - 1].message, self._session)
            except RefusedError as error:
                self._refuse(fact.text, error)

    def _finish(self, batch: list[Reading], rows: list[RecordRow]) -> None:
        rows = sorted(filing.told_apart(rows), key=facts.said_at)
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
                        memory, outcome = filing.file_fact(writer, row)
                    except RefusedError as error:
                        self._refuse(row.text, error)
                    else:
                        fields = record_fields(memory)
                        self._facts.append(Remembered(**fields, outcome=outcome, similar=[]))
            if self._dry_run:
                raise DryRunRollback

    def _refuse(self, text: str, error: RefusedError) -> None:
        self._refused.append(Refusal(text=well_formed(text[:_REFUSED_LENGTH]), reason=str(error)))
