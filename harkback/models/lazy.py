"""Load a model once, on first use, however many threads or Stores ask for it."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from harkback.errors import ModelError

# Remember a failure this long. Otherwise, with no network, every write would wait for a timeout.
RETRY_SECONDS = 60.0
# Long enough to load a model from disk, and well under the tool timeout of an agent's client.
PATIENCE_SECONDS = 5.0

_Model = TypeVar("_Model")

_loaded: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_loading: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
_lock = threading.Lock()


class StillLoadingError(ModelError):
    """The model has not finished loading, so a later attempt may succeed."""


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


class BackgroundLoader(Generic[_Model]):
    """Loads a model on a thread. Callers wait only during the first `PATIENCE_SECONDS`."""

    def __init__(self) -> None:
        self._attempt: tuple[object, Future[_Model], float] | None = None
        self._lock = threading.Lock()

    def get(self, which: object, load: Callable[[], _Model]) -> _Model:
        with self._lock:
            if not (self._attempt and self._attempt[0] is which and _may_succeed(self._attempt[1])):
                self._attempt = which, started(load), time.monotonic() + PATIENCE_SECONDS
            _, outcome, deadline = self._attempt
        return result_by(outcome, deadline, "The embedding model is still loading.")


def result_by(
    outcome: Future[_Model], deadline: float, late: str = "The model did not load in time."
) -> _Model:
    """Wait for a result until `deadline`, on the clock `time.monotonic`."""
    try:
        return outcome.result(max(deadline - time.monotonic(), 0))
    except TimeoutError:
        raise StillLoadingError(late) from None


def _may_succeed(outcome: Future[_Model]) -> bool:
    return not outcome.done() or outcome.exception() is None


def started(load: Callable[[], _Model]) -> Future[_Model]:
    """Begin to load on another thread."""
    outcome: Future[_Model] = Future()

    def run() -> None:
        try:
            outcome.set_result(load())
        except BaseException as error:
            outcome.set_exception(error)

    # A daemon, since a download cannot be interrupted, and must not keep the process alive.
    threading.Thread(target=run, name="harkback-load", daemon=True).start()
    return outcome


def shared(key: Hashable, load: Callable[[], _Model]) -> _Model:
    """Return the process's one copy of a model, which is kept for as long as it is referenced.

    A slow load does not block other keys.
    """
    with _lock:
        key_lock = _loading.setdefault(key, threading.Lock())
    with key_lock:
        model: _Model | None = _loaded.get(key)
        if model is None:
            model = _loaded[key] = load()
        return model
