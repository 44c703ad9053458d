"""One loaded copy of each model in a process, kept for as long as anything holds it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_Model = TypeVar("_Model")

_loaded: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_loading: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
_lock = threading.Lock()


def shared(key: Hashable, load: Callable[[], _Model]) -> _Model:
    """Threads that ask for one key wait for one load. A slow load holds up no other key."""
    with _lock:
        turn = _loading.setdefault(key, threading.Lock())
    with turn:
        model: _Model | None = _loaded.get(key)
        if model is None:
            model = _loaded[key] = load()
        return model
