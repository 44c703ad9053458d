"""Run a Store's calls on worker threads, so that they do not block the event loop."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

from harkback.errors import StoreError
from harkback.memory.store import Store

_Result = TypeVar("_Result")

_log = logging.getLogger("harkback")


class AbandonedError(Exception):
    """Raised to stop a long call whose caller was cancelled."""


class Worker:
    """Opens a Store on first use, and runs its calls on `executor` or the loop's default one."""

    def __init__(self, open: Callable[[], Store], executor: Executor | None = None) -> None:
        self.opened: Store | None = None
        self._open = open
        self._executor = executor
        self._opening = threading.Lock()
        self._closing = False
        self._closed = False

    def store(self) -> Store:
        """Return the store, opening it if necessary. This blocks: keep it off the event loop."""
        with self._opening:
            _raise_if(self._closed)
            if self.opened is None:
                self.opened = self._open()
            return self.opened

    async def run(
        self, call: Callable[[Store], _Result], abandoned: threading.Event | None = None
    ) -> _Result:
        """Run `call` on a thread. Cancelling drops it if not started, and sets `abandoned`."""
        abandoned = abandoned or threading.Event()

        def work() -> _Result:
            try:
                return call(self.store())
            except Exception as error:
                if abandoned.is_set() and not isinstance(error, AbandonedError):
                    _log.warning("A call failed after its caller was cancelled: %s", error)
                if isinstance(error, StopIteration):
                    # A future cannot carry StopIteration, so the caller would hang.
                    raise RuntimeError("A callback raised StopIteration.") from error
                raise

        _raise_if(self._closing)
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        try:
            return await loop.run_in_executor(self._executor, context.run, work)
        except asyncio.CancelledError:
            abandoned.set()
            raise

    def close(self) -> asyncio.Future[None]:
        """Reject new calls, and close once the others finish, even if this is not awaited."""
        self._closing = True
        return asyncio.shield(asyncio.get_running_loop().run_in_executor(None, self._close))

    def _close(self) -> None:
        if self._executor:
            self._executor.shutdown()
        with self._opening:
            self._closed = True
            if self.opened is not None:
                self.opened.close()


def _raise_if(closed: bool) -> None:
    if closed:
        raise StoreError("This store is closed. Open a new AsyncStore.")
