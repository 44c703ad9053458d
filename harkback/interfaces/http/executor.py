"""An executor that keeps as many threads busy as there are cores, and no more.

More would fight over the interpreter's lock and get less done. So each task has a turn, and a
thread that ends one takes the next task itself, which is cheaper than waking another. A task that
outlasts its turn is slow or waiting, and goes on without one while a spare thread steps in.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

_Result = TypeVar("_Result")


class _Task(NamedTuple):
    work: Callable[[], Any]
    outcome: Future[Any]

    def run(self) -> None:
        if self.outcome.set_running_or_notify_cancel():
            try:
                self.outcome.set_result(self.work())
            except BaseException as error:
                self.outcome.set_exception(error)


class CoreLimitedExecutor:
    def __init__(self, *, threads: int, turns: int, turn_seconds: float) -> None:
        self._turns = turns
        self._turn_seconds = turn_seconds
        self._tasks: deque[_Task] = deque()
        self._turn_ends: dict[int, float] = {}
        self._is_closed = False
        self._changed = threading.Condition()
        self._standing_by = threading.Lock()  # One idle thread watches the clock for them all.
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
            if len(self._tasks) == 1:  # Otherwise the one that stands by has a time to wake.
                self._changed.notify()
        return task.outcome

    def close(self) -> None:
        """Waits for the tasks that have begun, and cancels the rest."""
        with self._changed:
            self._is_closed = True
            while self._tasks:
                self._tasks.pop().outcome.cancel()
            self._changed.notify()
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        while task := self._next_task():
            task.run()
            del task  # Or an idle thread would keep its last answer in memory.

    def _next_task(self) -> _Task | None:
        with self._changed:
            self._turn_ends.pop(threading.get_ident(), None)
            if self._seconds_to_wait() == 0:
                return self._take_turn()
        with self._standing_by, self._changed:
            while (seconds := self._seconds_to_wait()) != 0:
                if self._is_closed:
                    return None
                self._changed.wait(seconds)
            return self._take_turn()

    def _seconds_to_wait(self) -> float | None:
        """Until a task can begin. None if there is no task."""
        if not self._tasks:
            return None
        now = time.monotonic()
        left = [end - now for end in self._turn_ends.values() if end > now]
        return min(left) if len(left) >= self._turns else 0

    def _take_turn(self) -> _Task:
        self._turn_ends[threading.get_ident()] = time.monotonic() + self._turn_seconds
        return self._tasks.popleft()
