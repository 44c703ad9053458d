"""Write conversations a batch at a time, so that memory stays flat and other writers get a turn."""

from collections.abc import Callable
from contextlib import suppress

from harkback.core.state import Core
from harkback.memory.transfer.conversations import Conversation, Part, Turn
from harkback.memory.transfer.importing import DryRun
from harkback.memory.transfer.sync import Mirror, Run

# About half a second under the write lock.
_BATCH_CHARACTERS = 1_000_000
_CHARACTERS_A_TURN_COSTS = 300


class Batches:
    def __init__(self, core: Callable[[], Core], run: Run) -> None:
        self._core, self._run = core, run
        self._mirrors: dict[Conversation, Mirror] = {}
        self._waiting: dict[Mirror, list[Turn]] = {}
        self._size = 0

    def add(self, part: Part) -> None:
        conversation = part.conversation
        mirror = self._mirrors.get(conversation) or Mirror(self._run, conversation)
        if conversation.kept is None and not conversation.opening_id:
            self._mirrors[conversation] = mirror  # A log, whose conversations may alternate.
        elif self._waiting and (last := next(reversed(self._waiting))).conversation is conversation:
            mirror = last
        if not part.turns:  # It may still have been rewound, or given a title.
            self._waiting.setdefault(mirror, [])
        for turn in part.turns:
            if self._size > _BATCH_CHARACTERS:
                self.flush()
            self._waiting.setdefault(mirror, []).append(turn)
            self._size += _CHARACTERS_A_TURN_COSTS + len(turn.text)
            if "tool_calls" in turn.details:
                self._size += len(repr(turn.details))

    def end_file(self) -> None:
        self._mirrors.clear()

    def flush(self) -> None:
        waiting, self._waiting, self._size = self._waiting, {}, 0
        if not waiting:
            return
        with suppress(DryRun), self._core().writing(defer=True) as writer:
            for mirror, turns in waiting.items():
                mirror.write(writer, turns)
            if self._run.dry_run:
                raise DryRun
