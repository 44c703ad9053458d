"""Leave an embedding server alone for a while after it fails, so that calls do not wait on it."""

import hashlib
import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple

from harkback.models.checked import UnavailableError
from harkback.storage.files import data_folder

SHORTEST_SECONDS = 30.0
LONGEST_SECONDS = 900.0


class Patience(NamedTuple):
    """How long a job waits for a server. The defaults are for a write or a recall."""

    retry_seconds: float = 10.0
    timeout: float = math.inf
    heeds_pause: bool = True
    is_for_backlog: bool = False
    """Whether to spend more time-outs and retries on telling a bad input from a bad server."""


IN_THE_BACKGROUND = Patience(is_for_backlog=True)
FOR_A_BACKLOG = IN_THE_BACKGROUND._replace(retry_seconds=120.0)  # Rate limits go by the minute.
INSISTENT = FOR_A_BACKLOG._replace(heeds_pause=False)

_patience: ContextVar[Patience | None] = ContextVar("patience", default=None)


@contextmanager
def with_patience(patience: Patience) -> Iterator[None]:
    """Apply it to this thread's requests, unless the job is part of one that has its own."""
    token = _patience.set(_patience.get() or patience)
    try:
        yield
    finally:
        _patience.reset(token)


def current_patience() -> Patience:
    return _patience.get() or Patience()


class _Outage(NamedTuple):
    since: float
    paused_until: float
    reason: str


class Pause:
    """A server's pause. It is kept in a file, since every hook and command is a new process."""

    def __init__(self, *identity: str, longest: float = LONGEST_SECONDS) -> None:
        name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
        self._file = data_folder() / "endpoints" / f"{name}.pause"
        self._longest = longest
        self._unsaved: _Outage | None = None

    def current(self) -> _Outage | None:
        outage = self._outage()
        return outage if outage and time.time() < outage.paused_until else None

    def check(self) -> None:
        """Raise UnavailableError during a pause."""
        if outage := self.current():
            raise UnavailableError(
                f"{outage.reason}. It is left alone for now, but `harkback optimize` tries at once"
            )

    def begin(self, error: UnavailableError, seconds: float | None = None) -> None:
        """By default, pause for as long as the server has been failing, or as it asks."""
        now, outage = time.time(), self._outage()
        since = outage.since if outage else now
        seconds = seconds or max(SHORTEST_SECONDS, now - since, error.retry_after)
        outage = _Outage(since, now + min(seconds, self._longest), error.unquoted)
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_bytes(json.dumps(outage).encode())
        except OSError:  # With no folder to write to, each process pauses by itself.
            self._unsaved = outage

    def end(self) -> None:
        self._unsaved = None
        with suppress(OSError):  # Usually there is none, and any other runs out.
            self._file.unlink()

    def _outage(self) -> _Outage | None:
        """Return the failure, unless it is long over, or the clock has been put back since."""
        try:
            outage = self._unsaved or _Outage(*json.loads(self._file.read_bytes()))
            return outage if abs(outage.paused_until - time.time()) <= self._longest else None
        except (OSError, ValueError, TypeError):  # There is none, or it is being written.
            return None
