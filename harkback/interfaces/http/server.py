"""The server's life cycle: listen, serve, drain and close."""

import asyncio
import ipaddress
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import NoReturn, Self

import uvicorn

from harkback import Store
from harkback.core import validation
from harkback.errors import InvalidInputError, ModelError, StoreError, shown
from harkback.interfaces.http.access import Authenticator
from harkback.interfaces.http.app import build_app
from harkback.interfaces.http.connections import Connection, Connections, Wait
from harkback.interfaces.http.errors import RETRY_SOON, HttpError
from harkback.interfaces.http.executor import Workers
from harkback.interfaces.http.guards import Hosts
from harkback.interfaces.http.settings import Settings
from harkback.interfaces.http.spaces import Spaces
from harkback.memory.access_tokens import Tokens
from harkback.memory.deleting.background import scrubbing_in_background
from harkback.memory.maintenance.embed_pending import embedding_in_background, is_model_loading

# Shorter than the 30 seconds after which Kubernetes kills a process.
_GRACE_SECONDS = 20
_BACKLOG = 2048
_UNSENT_BYTES = 128 * 1024
# `socket` lacks the name in a Python that was built against old headers, as conda's is.
_TCP_NOTSENT_LOWAT = {"linux": 25, "darwin": 0x201}.get(sys.platform)

_log = logging.getLogger("harkback.http")


class Server:
    """An HTTP server. Creating one opens the store and binds the port. Close it after `run`."""

    def __init__(self, open_store: Callable[[str], Store], settings: Settings) -> None:
        self._open_store = open_store
        self._model_settled = False
        with ExitStack() as stack:
            self._socket = _bound_socket(settings.host, settings.port, stack)
            address, port = self._socket.getsockname()[:2]
            loopback = ipaddress.ip_address(address).is_loopback
            hosts = Hosts(settings.host, settings.allowed_hosts, loopback=loopback)
            spaces = Spaces(self._open_space, settings.open_spaces)
            stack.callback(spaces.close)
            # This space stays open, because the tokens are read through it.
            self._home = stack.enter_context(spaces.using(settings.space))
            self._tokens = Tokens(self._home)
            local = loopback and not settings.allowed_hosts
            if not local:
                _require_token(self._tokens)
            authenticator = Authenticator(self._tokens, settings, local=local)
            is_remote = not isinstance(self._home.location, Path)
            workers = stack.enter_context(closing(Workers(store_is_remote=is_remote)))
            self.app = build_app(
                settings, spaces, workers, hosts, authenticator, self._require_ready
            )
            self._socket.listen(_BACKLOG)
            if settings.rewrite_interval is not None:
                stack.enter_context(scrubbing_in_background(self._home, settings.rewrite_interval))
            self._closing = stack.pop_all()
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        self._uvicorn = _Uvicorn(
            uvicorn.Config(
                self.app,
                log_config=None,
                access_log=False,  # It would show query strings.
                server_header=False,
                proxy_headers=False,
                ws="none",
                lifespan="on",
                http=Connection,
                timeout_keep_alive=int(Wait.NEXT_REQUEST.value.usual),
            ),
            self._socket,
        )

    def run(self, on_listening: Callable[[str], object]) -> None:
        self._uvicorn.on_started = lambda: on_listening(self.url)
        # Windows' default loop cannot watch a listening socket.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self._uvicorn.serve())

    def stop(self) -> None:
        """Make `run` return, as SIGTERM does but with no deadline. Any thread may call this."""
        self._uvicorn.should_exit = True

    def _open_space(self, space: str, stack: ExitStack) -> Store:
        store = stack.enter_context(self._open_store(space))
        stack.enter_context(embedding_in_background(store))
        return store

    def _require_ready(self) -> None:
        try:
            self._tokens.any_created()
            if not self._model_settled and is_model_loading(self._home):
                raise HttpError(503, "The model is loading.", RETRY_SOON)
        except ModelError:
            pass  # It is already logged, and recall falls back to keywords.
        except StoreError as error:
            _log.error("%s", error)
            raise HttpError(503, "The store cannot be read.", RETRY_SOON) from error
        self._model_settled = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._closing.close()
        finally:
            self._uvicorn.deadline.cancel()


class _Uvicorn(uvicorn.Server):
    on_started: Callable[[], object]

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._is_signalled = False
        # A thread, since it must also end a wait for the store after the event loop has stopped.
        self.deadline = threading.Timer(_GRACE_SECONDS, self._exit_now)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])  # No sockets, because `Connections` does the accepting.
        new_connection = partial(Connection, self.config, self.server_state, self.lifespan.state)
        self._connections = Connections(self._listener, new_connection)
        self.on_started()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Begin the shutdown. uvicorn's own handler re-raises the signal before stores close."""
        self.force_exit, self.should_exit = self.should_exit and sig == signal.SIGINT, True
        self._is_signalled = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._is_signalled:
            self.deadline.start()
        self._connections.stop_accepting()
        await super().shutdown()
        if self.force_exit:
            self._exit_now()

    def _exit_now(self) -> NoReturn:
        """End the process, as threads cannot be cancelled. Acknowledged writes are on disk."""
        _log.warning("Stopped with %d request(s) unfinished.", len(self.server_state.tasks))
        os._exit(0)


def _bound_socket(host: str, port: int, stack: ExitStack) -> socket.socket:
    """Return a bound socket that is not listening yet, and that `stack` closes.

    It is created with its protocol number, without which asyncio leaves Nagle's algorithm on.
    """
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            validation.label(host, "host"), port, type=socket.SOCK_STREAM
        )[0]
        bound = stack.enter_context(socket.socket(family, kind, protocol))
        if os.name == "posix":  # On Windows it would let another program share the port.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if _TCP_NOTSENT_LOWAT:
            # With megabytes queued in the kernel, a slow reader would look like one that stopped.
            with suppress(OSError):
                bound.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise InvalidInputError(
            f"Cannot listen on {shown(host)}, port {port}: "
            f"{getattr(error, 'strerror', error)}. Choose another --host or --port."
        ) from error
    return bound


def _require_token(tokens: Tokens) -> None:
    if all(token.revoked_at for token in tokens.list()):
        raise InvalidInputError(
            "Other machines could reach this server, and the store has no token. "
            "Make one with `harkback token create`, or leave out --host and --allow-host."
        )
