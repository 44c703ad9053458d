"""Share one loaded copy of each model within a process, for as long as it is referenced."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_Model = TypeVar("_Model")

_loaded: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_loading: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
_lock = threading.Lock()


def shared(key: Hashable, load: Callable[[], _Model]) -> _Model:
    """Return the model for `key`, loading it once. A slow load does not block other keys."""
    with _lock:
        key_lock = _loading.setdefault(key, threading.Lock())
    with key_lock:
        model: _Model | None = _loaded.get(key)
        if model is None:
            model = _loaded[key] = load()
        return model
