"""A least-recently-used cache of open Stores, one for each space."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from harkback import Store

Opener = Callable[[str, ExitStack], Store]
"""A function that opens a space, and pushes its clean-up onto the stack."""


@dataclass
class _Entry:
    store: Store | None = None
    users: int = 0
    opening: threading.Lock = field(default_factory=threading.Lock)
    closing: ExitStack = field(default_factory=ExitStack)


class Spaces:
    """The open spaces. Over the limit, the least recently used idle space is closed."""

    def __init__(self, open_space: Opener, limit: int) -> None:
        self._open_space = open_space
        self._limit = limit
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    @contextmanager
    def using(self, space: str) -> Iterator[Store]:
        with self._lock:
            entry = self._entries.get(space) or self._entries.setdefault(space, _Entry())
            self._entries.move_to_end(space)
            entry.users += 1
        try:
            with entry.opening:  # Its own lock, because opening may wait for the store.
                if entry.store is None:
                    entry.store = self._open_space(space, entry.closing)
            yield entry.store
        finally:
            with self._lock:
                entry.users -= 1
            self._evict_beyond(self._limit)

    def close(self) -> None:
        self._evict_beyond(0)

    def _evict_beyond(self, limit: int) -> None:
        with self._lock:
            if (excess := len(self._entries) - limit) <= 0:
                return
            idle = [space for space, entry in self._entries.items() if not entry.users][:excess]
            evicted = [self._entries.pop(space) for space in idle]
        for entry in evicted:
            entry.closing.close()
