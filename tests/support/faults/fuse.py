"""End a process, or interrupt it, at a seeded point inside one of its calls."""

import os
import signal
from contextlib import contextmanager

import apsw

_MEAN_DELAY_SECONDS = 0.01


class Fuse:
    """Send a signal after a random number of SQL statements. Create it before opening the store.

    Half the time the signal is delayed a moment, to land inside a commit, a model or LanceDB.
    """

    def __init__(self, rng, signal_number):
        self._rng = rng
        self._signal = signal_number
        self._statements = 0
        self._goes_off_at = None
        self._lengths = {}
        # Left to itself, the timer's signal ends a process as abruptly as SIGKILL does.
        if signal_number == signal.SIGINT:
            for number in (signal.SIGINT, signal.SIGALRM):
                signal.signal(number, signal.default_int_handler)
        apsw.connection_hooks.append(lambda connection: connection.set_exec_trace(self._step))

    def has_measured(self, job):
        return job in self._lengths

    @contextmanager
    def measuring(self, job):
        start = self._statements
        yield
        self._lengths[job] = self._statements - start

    @contextmanager
    def lit(self, job, statements=None):
        """Send the signal during the block, or at its end if the job is shorter than measured."""
        self._goes_off_at = self._statements + self._rng.randint(
            1, statements or self._lengths[job]
        )
        try:
            yield
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._go_off()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._goes_off_at = None

    def _step(self, *_):
        self._statements += 1
        if self._statements == self._goes_off_at:
            if self._rng.random() < 0.5:
                self._go_off()
            delay = self._rng.expovariate(1 / _MEAN_DELAY_SECONDS) * self._rng.random()
            signal.setitimer(signal.ITIMER_REAL, delay + 1e-6)
        return True

    def _go_off(self):
        os.kill(os.getpid(), self._signal)
