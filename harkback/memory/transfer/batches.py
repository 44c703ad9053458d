"""Write conversations in batches, to bound memory and to let other writers take the lock."""

from collections.abc import Callable
from contextlib import suppress

from harkback.core.state import Core
from harkback.memory.transfer.conversations import Conversation, Part, Turn
from harkback.memory.transfer.restore import DryRunRollback
from harkback.memory.transfer.sync import ConversationSync, ImportRun

# About half a second under the write lock.
_BATCH_CHARACTERS = 1_000_000
_OVERHEAD_PER_TURN = 300


class BatchWriter:
    def __init__(self, core: Callable[[], Core], run: ImportRun) -> None:
        self._core, self._run = core, run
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
        if not pending:
            return
        with suppress(DryRunRollback), self._core().writing(defer=True) as writer:
            for sync, turns in pending.items():
                sync.write(writer, turns)
            if self._run.dry_run:
                raise DryRunRollback
