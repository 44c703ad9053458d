"""The threads that do requests' blocking work, about as many tasks at once as there are cores.

More threads would contend for the GIL and get less done. A running task therefore holds one of a
fixed number of turns (time slices). A thread that finishes a task takes the next one itself, which
is cheaper than waking another thread. A task that outlasts its turn is slow or blocked, so it
continues without a turn, and a spare thread starts the next task.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from harkback.models.cores import usable_cores

_Result = TypeVar("_Result")

_TURN_SECONDS = 0.025
_MIN_THREADS = 8
# Each kind of job has its own share of the threads, so that writers waiting for the store's lock do
# not block other jobs.
_JOBS = ("read", "write", "erase", "admin")


class Workers:
    def __init__(self, *, store_is_remote: bool) -> None:
        self._store_is_remote = store_is_remote
        cores = usable_cores()
        share = max(cores, _MIN_THREADS)
        self._shares = {job: asyncio.Semaphore(share) for job in _JOBS}
        self._for_jobs = CoreLimitedExecutor(
            threads=share * len(_JOBS), turns=cores, turn_seconds=_TURN_SECONDS
        )
        self._for_lookups = ThreadPoolExecutor(share, "harkback-lookup")

    async def run(self, job: str, work: Callable[[], _Result]) -> _Result:
        async with self._shares[job]:
            return await asyncio.wrap_future(self._for_jobs.submit(work))

    async def look_up(self, work: Callable[[], _Result]) -> _Result:
        """Run a one-row read. With SQLite it runs inline, as it never waits for a writer."""
        if self._store_is_remote:
            return await asyncio.wrap_future(self._for_lookups.submit(work))
        return work()

    def close(self) -> None:
        """Wait for the running work, and stop the threads."""
        self._for_lookups.shutdown(cancel_futures=True)
        self._for_jobs.close()


class _Task(NamedTuple):
    work: Callable[[], Any]
    future: Future[Any]

    def run(self) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                self.future.set_result(self.work())
            except BaseException as error:
                self.future.set_exception(error)


class CoreLimitedExecutor:
    def __init__(self, *, threads: int, turns: int, turn_seconds: float) -> None:
        self._turns = turns
        self._turn_seconds = turn_seconds
        self._tasks: deque[_Task] = deque()
        self._turn_ends: dict[int, float] = {}
        self._is_closed = False
        self._changed = threading.Condition()
        self._standby = threading.Lock()  # Only one idle thread waits on the timer.
        self._threads = [
            threading.Thread(target=self._serve, name="harkback-work", daemon=True)
            for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, work: Callable[[], _Result]) -> Future[_Result]:
        task = _Task(work, Future())
        with self._changed:
            self._tasks.append(task)
            if len(self._tasks) == 1:  # Otherwise the standby thread already has a timeout.
                self._changed.notify()
        return task.future

    def close(self) -> None:
        """Wait for the running tasks, and cancel the queued ones."""
        with self._changed:
            self._is_closed = True
            while self._tasks:
                self._tasks.pop().future.cancel()
            self._changed.notify()
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        while task := self._next_task():
            task.run()
            del task  # Otherwise an idle thread would keep its last result in memory.

    def _next_task(self) -> _Task | None:
        with self._changed:
            self._turn_ends.pop(threading.get_ident(), None)
            if self._seconds_to_wait() == 0:
                return self._take_turn()
        with self._standby, self._changed:
            while (seconds := self._seconds_to_wait()) != 0:
                if self._is_closed:
                    return None
                self._changed.wait(seconds)
            return self._take_turn()

    def _seconds_to_wait(self) -> float | None:
        """Return the time until the next task can start, or None if no task is queued."""
        if not self._tasks:
            return None
        now = time.monotonic()
        left = [end - now for end in self._turn_ends.values() if end > now]
        return min(left) if len(left) >= self._turns else 0

    def _take_turn(self) -> _Task:
        self._turn_ends[threading.get_ident()] = time.monotonic() + self._turn_seconds
        return self._tasks.popleft()
