"""Accept connections, and close those whose clients keep the server waiting.

uvicorn times only the pause between requests, and asyncio accepts until the process has no file
descriptors left, not even for the store.
"""

import asyncio
import logging
import math
import socket
import sys
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

_TICK_SECONDS = 0.25
_BODY_STEP_BYTES = 1000  # Less than this does not count as progress.
_MAX_CONNECTIONS = 10_000

_log = logging.getLogger("harkback.http")


class _Seconds(NamedTuple):
    usual: float
    when_full: float
    when_stopping: float


class Wait(Enum):
    """What the server can wait for from a client, and for how long."""

    HEADERS = _Seconds(10, 1, 0)
    # Longer than load balancers keep an idle connection, or they would reuse one as it closes.
    NEXT_REQUEST = _Seconds(75, 1, 0)
    MORE_BODY = _Seconds(math.inf, 2, 5)  # Usually the gate's job, as it can answer 408.
    END_OF_REFUSED_BODY = _Seconds(30, 1, 0)
    READING = _Seconds(60, 2, 5)


class Connection(H11Protocol):
    """uvicorn's h11 protocol. Its alternative, httptools, accepts headers of any size."""

    _received = 0
    _waited = 0.0
    _state: object = None

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def tick(self, situation: str) -> None:
        """Close the connection if its client has made no progress for too long.

        Time is counted in ticks, so that a client is not blamed while the event loop is held up.
        """
        wait, progress = self._waiting_for()
        state = wait, progress, self.cycle
        self._waited = self._waited + _TICK_SECONDS if state == self._state else 0
        self._state = state
        if wait and self._waited >= getattr(wait.value, situation):
            self.transport.abort()  # `close` would wait for the client to read what is unsent.

    def _waiting_for(self) -> tuple[Wait | None, int]:
        """Return what the client has to do, and a number that changes as it does so."""
        if unsent := self.transport.get_write_buffer_size():
            return Wait.READING, unsent
        if self.conn.their_state is h11.IDLE:
            has_begun = self.cycle is None or self.conn.trailing_data[0]
            return Wait.HEADERS if has_begun else Wait.NEXT_REQUEST, 0
        if self.conn.their_state is h11.SEND_BODY:
            if self.cycle.response_complete:
                return Wait.END_OF_REFUSED_BODY, 0
            if not (self.flow.read_paused or self.conn.they_are_waiting_for_100_continue):
                return Wait.MORE_BODY, self._received // _BODY_STEP_BYTES
        return None, 0


class Connections:
    """A listening socket's connections. Beyond the limit, new ones wait in the system's queue."""

    def __init__(self, listener: socket.socket, new_connection: Callable[[], Connection]) -> None:
        self._listener = listener
        self._new_connection = new_connection
        self._loop = asyncio.get_running_loop()
        self._limit = _connection_limit()
        self._open: dict[socket.socket, Connection] = {}
        self._opening: set[asyncio.Task[object]] = set()  # The loop holds tasks only weakly.
        self._is_full = self._is_stopping = False
        listener.setblocking(False)
        self._tick()

    def stop_accepting(self) -> None:
        self._is_stopping = True
        self._loop.remove_reader(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        if len(self._open) >= self._limit:
            self._forget_closed()
        if len(self._open) >= self._limit:
            self._pause(f"All {self._limit:,} connections are in use")
        while len(self._open) < self._limit:
            try:
                accepted, _ = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError as error:
                self._pause(f"Cannot accept a connection ({error.strerror})")
                return
            self._serve(accepted)

    def _serve(self, accepted: socket.socket) -> None:
        connection = self._open[accepted] = self._new_connection()
        task = self._loop.create_task(
            self._loop.connect_accepted_socket(lambda: connection, accepted)
        )
        self._opening.add(task)
        task.add_done_callback(self._opening.discard)

    def _pause(self, reason: str) -> None:
        """Accept nothing until the next tick, which makes room."""
        _log.warning("%s, so idle ones are closed early. See `ulimit -n`.", reason)
        self._loop.remove_reader(self._listener)
        self._is_full = True

    def _tick(self) -> None:
        self._loop.call_later(_TICK_SECONDS, self._tick)
        self._forget_closed()
        situation = (
            "when_stopping" if self._is_stopping else "when_full" if self._is_full else "usual"
        )
        for connection in self._open.values():
            if connection.transport is not None:
                if self._is_full:  # Or busy clients could keep their places for ever.
                    connection.retire(within=0)
                connection.tick(situation)
        if not self._is_stopping:
            self._is_full = False
            self._loop.add_reader(self._listener, self._accept)

    def _forget_closed(self) -> None:
        self._open = {each: its for each, its in self._open.items() if each.fileno() >= 0}


def _connection_limit() -> int:
    """Return half of the files that the process may open. Stores and exports need the rest."""
    if sys.platform == "win32":
        return 500  # `select` takes 512 sockets.
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _MAX_CONNECTIONS if files < 0 else min(files // 2, _MAX_CONNECTIONS)
