"""Run a hook so that it cannot block its client: it exits in time, and always with status 0."""

import contextlib
import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from harkback.errors import HarkbackError
from harkback.interfaces.hooks import failures

_SECONDS_TO_READ_INPUT = 2.0
_POLL_SECONDS = 0.02
_LONGEST_GRACE_SECONDS = 1.0


class Run:
    """The state that a hook's worker shares with the thread that enforces its deadline."""

    def __init__(self) -> None:
        now, age = time.monotonic(), _age_of_process()
        self.began = now - age
        # After a slow start, a grace period allows the minimum of work, or the wait was wasted.
        # That work takes no longer than starting did, however busy the machine is.
        self._end_of_grace = now + min(age, _LONGEST_GRACE_SECONDS)
        self.patience = 1
        """The multiplier for every time limit."""
        self.event = "unknown event"
        self.agent: str | None = None
        self.store: str | None = None
        self.prefix: str | None = None
        self.is_logged = True
        self.output = ""
        self.deadline, self.if_late = 0.0, ""
        self.allow(_SECONDS_TO_READ_INPUT, "Its input did not end in time.", from_now=True)

    def allow(self, seconds: float, if_late: str, *, from_now: bool = False) -> None:
        """Set the deadline, and the message for missing it. It counts from the process's start."""
        self.if_late = if_late
        due = (time.monotonic() if from_now else self.began) + seconds * self.patience
        self.deadline = max(due, self._end_of_grace)

    @property
    def started_late(self) -> bool:
        """Whether the process started so slowly that only the minimum of work still fits."""
        return self.deadline == self._end_of_grace

    def fail(self, message: str) -> None:
        try:
            if self.is_logged:
                failures.record(self.store, self.event, message, self.agent, self.prefix)
        except OSError as error:
            message += f" It could not be logged: {error}"
        _write(2, f"harkback: {self.event}: {message}\n")


class _AsFailures(logging.Handler):
    def __init__(self, run: Run) -> None:
        super().__init__(logging.WARNING)
        self._run = run

    def emit(self, record: logging.LogRecord) -> None:
        self._run.fail(record.getMessage())


def run_and_exit(work: Callable[[Run], None]) -> NoReturn:
    """Run `work` until its deadline, then exit. A store is safe to abandon at any moment."""
    try:
        run = Run()
        gc.freeze()  # Or a collection would walk through all that was imported.
        logging.getLogger("harkback").addHandler(_AsFailures(run))
        # Whatever a library prints, the client would take for the hook's answer.
        answers = os.dup(1)
        os.dup2(2, 1)
        worker = threading.Thread(target=_reporting, args=(work, run), daemon=True)
        worker.start()
        while worker.is_alive() and (left := run.deadline - time.monotonic()) > 0:
            worker.join(min(left, _POLL_SECONDS))
        if run.output:
            _write(answers, run.output)
        elif worker.is_alive():
            run.fail(run.if_late)
    finally:
        os._exit(0)


def _reporting(work: Callable[[Run], None], run: Run) -> None:
    try:
        work(run)
    except (HarkbackError, OSError) as error:
        run.fail(str(error))
    except BaseException as error:
        run.fail(f"Harkback failed unexpectedly, with {type(error).__name__}: {error}")


def _write(descriptor: int, text: str) -> None:
    with contextlib.suppress(OSError), open(descriptor, "wb", closefd=False) as stream:
        stream.write(text.encode("ascii", "backslashreplace"))  # The client may have gone.


def _age_of_process() -> float:
    """Return the seconds spent on starting Python and importing, which count to the deadline."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError), open("/proc/self/stat", "rb") as status:
            ticks = int(status.read().rpartition(b")")[2].split()[19])
            age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
            # If another program exec'd this one, the process is older than the hook.
            if 0 <= age < 20 * time.thread_time():
                return age
    return time.thread_time()
