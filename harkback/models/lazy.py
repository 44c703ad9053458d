"""Load a model at its first use, once, however many threads ask."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from harkback.errors import ModelError

# With no network, trying again at every write would make each one wait for a time-out.
RETRY_SECONDS = 60.0

_Model = TypeVar("_Model")


class Lazy(Generic[_Model]):
    def __init__(self, load: Callable[[], _Model]) -> None:
        self._load = load
        self._model: _Model | None = None
        self._failure: tuple[ModelError, float] | None = None
        self._lock = threading.Lock()

    def get(self, *, retry_now: bool = False) -> _Model:
        with self._lock:
            if self._model is not None:
                return self._model
            if self._failure and not retry_now:
                error, when = self._failure
                if time.monotonic() < when + RETRY_SECONDS:
                    raise error.with_traceback(None)
            try:
                self._model = self._load()
            except ModelError as error:
                self._failure = error, time.monotonic()
                raise
            return self._model
