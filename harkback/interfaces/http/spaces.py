"""One Store for each space in use, up to a number."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from harkback import Store

Opener = Callable[[str, ExitStack], Store]
"""Opens a space, and leaves on the stack all that must be closed with it."""


@dataclass
class _Held:
    store: Store | None = None
    users: int = 0
    opening: threading.Lock = field(default_factory=threading.Lock)
    closing: ExitStack = field(default_factory=ExitStack)


class Spaces:
    """Past the limit, the space used longest ago is closed. One in use never is."""

    def __init__(self, open_space: Opener, limit: int) -> None:
        self._open_space = open_space
        self._limit = limit
        self._held: OrderedDict[str, _Held] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._held)

    @contextmanager
    def using(self, space: str) -> Iterator[Store]:
        with self._lock:
            held = self._held.get(space) or self._held.setdefault(space, _Held())
            self._held.move_to_end(space)
            held.users += 1
        try:
            with held.opening:  # Not under the lock of all, as opening may wait for the store.
                if held.store is None:
                    held.store = self._open_space(space, held.closing)
            yield held.store
        finally:
            with self._lock:
                held.users -= 1
            self._close_beyond(self._limit)

    def close(self) -> None:
        self._close_beyond(0)

    def _close_beyond(self, limit: int) -> None:
        with self._lock:
            if (excess := len(self._held) - limit) <= 0:
                return
            idle = [space for space, held in self._held.items() if not held.users][:excess]
            going = [self._held.pop(space) for space in idle]
        for held in going:
            held.closing.close()
