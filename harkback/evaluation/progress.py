"""Progress on standard error: a bar on a terminal, and otherwise an occasional log line."""

import sys
import time
from typing import Self

from tqdm import tqdm

_LOG_SECONDS = 30


class Progress:
    def __init__(self, label: str, total: int, unit: str) -> None:
        self._label, self._total, self._unit = label, total, unit
        self._done = 0
        self._logged = time.monotonic()
        # No smoothing: loading and asking alternate, so a recent rate would be misleading.
        self._bar = tqdm(desc=label, total=total, unit=unit, smoothing=0, leave=False, disable=None)

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        self._bar.update(steps)
        if self._bar.disable and time.monotonic() - self._logged >= _LOG_SECONDS:
            self._logged = time.monotonic()
            print(f"{self._label}: {self._done:,} of {self._total:,}{self._unit}", file=sys.stderr)

    def reach(self, done: int) -> None:
        self.advance(done - self._done)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
