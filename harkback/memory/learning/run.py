"""Show a model a prefix's new messages in batches, and have what it proposes filed."""

from collections import deque
from collections.abc import Callable
from itertools import islice

from harkback.core import validation
from harkback.core.embedding import Progress
from harkback.core.tokens import estimate_tokens
from harkback.errors import InvalidInputError, ModelError
from harkback.memory.learning import protocol
from harkback.memory.learning.asking import Asker, StopError
from harkback.memory.learning.protocol import Proposal
from harkback.memory.learning.reading_list import Entry, Filed, ReadingList, id_in
from harkback.memory.learning.report import Learned
from harkback.models.chat import chat_model
from harkback.retrieval.query.wording import is_pleasantry

# Small models lose track of longer batches.
_BATCH_MESSAGES = 12
_BATCH_TOKENS = 1200


def learn(
    reading_list: Callable[[str, bool, bool], ReadingList],
    prefix: object,
    llm: object,
    max_tokens: object,
    *,
    reread: bool,
    dry_run: bool,
    progress: Progress | None,
) -> Learned:
    """`reading_list` is given the prefix, `reread` and `dry_run`."""
    (session,) = validation.prefixes(validation.label(prefix, "prefix"))
    budget = validation.count(max_tokens, "max_tokens")
    reread, dry_run = validation.flag(reread, "reread"), validation.flag(dry_run, "dry_run")
    if llm is None and not dry_run:
        raise InvalidInputError("Give an llm, or pass dry_run=True to see what it would be sent.")
    model = None
    if llm is not None:
        model = chat_model(llm, schema=protocol.SCHEMA, max_reply_tokens=protocol.MAX_REPLY_TOKENS)
    run = _Run(reading_list(session, reread, dry_run), Asker(model, budget), dry_run)
    return run.learned(progress)


class _Run:
    def __init__(self, messages: ReadingList, asker: Asker, dry_run: bool) -> None:
        self._messages, self._asker, self._dry_run = messages, asker, dry_run
        self._filed = Filed()
        self._failed: dict[str, bool] = {}
        self._previewed: list[str] = []
        self._previews: list[Proposal] = []
        self._read = 0

    def learned(self, progress: Progress | None) -> Learned:
        unread = self._messages.unread()
        waiting, total, notes = deque(unread.references), len(unread.references), unread.notes
        try:
            while waiting:
                self._learn(self._next_batch(waiting))
                if progress:
                    progress(total - len(waiting), total)
        except StopError as stop:
            notes.append(str(stop))
        except ModelError as error:
            if self._read and not self._dry_run:
                error.add_note(f"What was learned from {self._read:,} messages is saved.")
            raise
        if self._previews:
            self._file(self._previewed, self._previews)
        return Learned(
            facts=self._filed.facts,
            refused=self._filed.refused,
            messages=self._read,
            remaining=total - self._read,
            failed=[id for id, has_failed in self._failed.items() if has_failed],
            tokens=self._asker.tokens,
            notes=[*self._asker.notes, *notes],
            dry_run=self._dry_run,
        )

    def _next_batch(self, waiting: deque[str]) -> dict[str, Entry]:
        references = list(islice(waiting, _BATCH_MESSAGES))
        entries, room = self._messages.entries(references), _BATCH_TOKENS
        batch: dict[str, Entry] = {}
        for reference in references:
            if (entry := entries.get(reference)) is None:
                self._read += 1  # Another run has read it, or it is gone.
            elif (room := room - estimate_tokens(" ".join(entry.values()))) < 0 and batch:
                break
            else:
                batch[reference] = entry
            waiting.popleft()
        return batch

    def _learn(self, batch: dict[str, Entry]) -> None:
        """Ask about a batch or, failing that, its halves, so that no message blocks others."""
        worth_asking = [r for r, e in batch.items() if "text" in e and not is_pleasantry(e["text"])]
        self._finish([reference for reference in batch if reference not in worth_asking], [])
        parts = deque([worth_asking])
        while parts and (part := parts.popleft()):
            entries, proposed = [batch[reference] for reference in part], None
            request = protocol.request(entries, self._messages.known(part))
            if len(part) == 1 or self._asker.can_afford(request, len(part)):
                proposed = self._asker.proposals(request, len(part))
                self._failed |= dict.fromkeys(map(id_in, part), proposed is None)
            if proposed is not None:
                self._finish(part, proposed)
            elif len(part) > 1:
                parts += part[: len(part) // 2], part[len(part) // 2 :]

    def _finish(self, references: list[str], proposed: list[Proposal]) -> None:
        if not self._dry_run and references:
            self._file(references, proposed)
        elif proposed:  # A dry run's are filed together at the end, since one may replace another.
            for fact in proposed:
                is_shown = fact.message <= len(references)
                place = len(self._previewed) + fact.message if is_shown else 0
                self._previews.append(fact._replace(message=place))
            self._previewed += references
        self._read += len(references)

    def _file(self, references: list[str], proposed: list[Proposal]) -> None:
        filed = self._messages.file(references, proposed)
        self._filed.facts += filed.facts
        self._filed.refused += filed.refused
