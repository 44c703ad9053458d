"""What an import needs from a Store. A RemoteStore registers its own version of each function."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, singledispatch

from harkback.core.writer import Drafter, DryRunRollback
from harkback.memory.store import Store, core_of
from harkback.memory.transfer.conversations import Conversation, Part, Turn
from harkback.memory.transfer.lines import Line
from harkback.memory.transfer.restore import embed_imported, restore
from harkback.memory.transfer.sync import ConversationSync, ImportRun

# Well under a second under the write lock.
_BATCH_CHARACTERS = 1_000_000
_OVERHEAD_PER_TURN = 300


class BatchWriter:
    """Writes conversations in batches, to bound memory and to let other writers take the lock."""

    def __init__(self, store: Callable[[], Store], run: ImportRun) -> None:
        self._store, self._run = store, run
        self._syncs: dict[Conversation, ConversationSync] = {}
        self._pending: dict[ConversationSync, list[Turn]] = {}
        self._size = 0

    def add(self, part: Part) -> None:
        conversation = part.conversation
        sync = self._syncs.get(conversation) or ConversationSync(self._run, conversation)
        if conversation.kept is None and not conversation.opening_id:
            self._syncs[conversation] = sync  # A log may interleave conversations.
        elif self._pending and (last := next(reversed(self._pending))).conversation is conversation:
            sync = last
        if not part.turns:  # The conversation may still have been rewound, or given a title.
            self._pending.setdefault(sync, [])
        for turn in part.turns:
            if self._size > _BATCH_CHARACTERS:
                self.flush()
            self._pending.setdefault(sync, []).append(turn)
            self._size += _OVERHEAD_PER_TURN + len(turn.text)
            if "tool_calls" in turn.details:
                self._size += len(repr(turn.details))

    def end_file(self) -> None:
        self._syncs.clear()

    def flush(self) -> None:
        pending, self._pending, self._size = self._pending, {}, 0
        if pending:
            write_turns(self._store(), self._run, pending)


def count_imported(store: Store, parts: Iterable[Part]) -> int:
    """Return how many of these messages were ever imported, even if they were deleted since."""
    run = ImportRun(prefix=None, redact=False, dry_run=True, on_error=_ignore, on_skip=_ignore)
    writer = BatchWriter(lambda: store, run)
    bare = cache(lambda chat: Conversation(source=chat.source, id=chat.id, file=chat.file))
    for chat, turns in parts:
        probes = [Turn(id=turn.id, part=turn.part, role="user", text="?") for turn in turns]
        writer.add(Part(bare(chat), probes))
    writer.flush()
    return sum(run.counts[outcome] for outcome in ("present", "updated", "forgotten", "erased"))


def _ignore(file: str, line: int | None, message: str) -> None:
    """The import that follows a probe meets the same problem, and reports it."""


@singledispatch
def write_turns(store: Store, run: ImportRun, turns: Mapping[ConversationSync, list[Turn]]) -> None:
    """Sync some turns of each conversation in one transaction, and count the outcomes in `run`."""
    core = core_of(store)
    run.redact |= core.redact
    drafter = Drafter(redact=core.redact)
    with core.reading() as (tx, space):
        for sync, own in turns.items():
            sync.prepare(tx, space, drafter, own)
    with suppress(DryRunRollback), core.writing(defer=True, drafter=drafter) as writer:
        for sync, own in turns.items():
            sync.write(writer, own)
        if run.dry_run:
            raise DryRunRollback


@singledispatch
def restore_lines(
    store: Store, lines: Iterable[Line], prefix: str | None, dry_run: bool
) -> dict[str, int]:
    """Restore an export, leaving its vectors pending. Return the counts of `Imported`."""
    return restore(core_of(store), lines, prefix, dry_run)


@singledispatch
def embed(store: Store) -> None:
    """Embed what an import left pending. It has committed, so a model's failure is only logged."""
    embed_imported(core_of(store))
