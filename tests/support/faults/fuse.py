"""End a process, or interrupt it, at a seeded point inside one of its calls."""

import os
import signal
import threading
from collections import Counter
from contextlib import contextmanager

import apsw

STATEMENT = "statement"
_MEAN_DELAY_SECONDS = 0.01


class Fuse:
    """Send a signal after a random number of steps. Create it before opening the store.

    After an SQL statement, the signal is delayed a moment half the time, to land inside a commit,
    a model or LanceDB. Other kinds of step are reported to `step`, and aim at an exact place.
    """

    def __init__(self, rng, signal_number):
        self._rng = rng
        self._signal = signal_number
        self._steps = Counter()
        self._goes_off_at = None
        self.lengths = {}
        if signal_number == signal.SIGINT:
            for number in (signal.SIGINT, signal.SIGALRM):
                signal.signal(number, signal.default_int_handler)
        apsw.connection_hooks.append(
            lambda connection: connection.set_exec_trace(lambda *_: self.step(STATEMENT))
        )

    @contextmanager
    def measuring(self, job):
        start = self._steps[STATEMENT]
        yield
        self.lengths[job] = self._steps[STATEMENT] - start

    @contextmanager
    def lit(self, steps, kind=STATEMENT):
        """Send the signal within this many steps, or at the block's end if it has fewer."""
        self._goes_off_at = kind, self._steps[kind] + self._rng.randint(1, steps)
        try:
            yield
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._go_off()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._goes_off_at = None

    def step(self, kind):
        self._steps[kind] = count = self._steps[kind] + 1
        if (kind, count) == self._goes_off_at:
            if kind != STATEMENT or self._rng.random() < 0.5:
                self._go_off()
            self._go_off_in(self._rng.expovariate(1 / _MEAN_DELAY_SECONDS) * self._rng.random())
        return True

    def _go_off_in(self, seconds):
        if self._signal == signal.SIGINT:
            signal.setitimer(signal.ITIMER_REAL, seconds + 1e-6)
        else:
            threading.Timer(seconds, self._go_off).start()

    def _go_off(self):
        os.kill(os.getpid(), self._signal)
