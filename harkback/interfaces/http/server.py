"""The server's life cycle: listen, serve, drain and close."""

import ipaddress
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from types import FrameType
from typing import Self

import uvicorn

from harkback import Store
from harkback.core import validation
from harkback.errors import InvalidInputError, ModelError, StoreError, shown
from harkback.interfaces.http.access import Authenticator
from harkback.interfaces.http.app import build_app
from harkback.interfaces.http.errors import RETRY_SOON, HttpError
from harkback.interfaces.http.executor import Workers
from harkback.interfaces.http.guards import Hosts
from harkback.interfaces.http.settings import Settings
from harkback.interfaces.http.spaces import Spaces
from harkback.memory.access_tokens import Tokens
from harkback.memory.maintenance.embed_pending import embedding_in_background, is_model_loading

# Must be longer than storage's WRITE_WAIT_SECONDS: at shutdown, a write in flight may still wait
# that long for the store's lock, and then run.
_DRAIN_SECONDS = 90
# Longer than load balancers keep an idle connection, or they would reuse one as it closes.
_KEEP_ALIVE_SECONDS = 75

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
            self._socket.listen()
            self._closing = stack.pop_all()
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        self._uvicorn = _Uvicorn(
            uvicorn.Config(
                self.app,
                log_config=None,
                access_log=False,  # It would show query strings.
                server_header=False,
                proxy_headers=False,
                http="h11",  # httptools, the alternative, accepts headers of any size.
                ws="none",
                lifespan="on",
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_DRAIN_SECONDS,
            )
        )

    def run(self, on_listening: Callable[[str], object]) -> None:
        self._uvicorn.on_started = lambda: on_listening(self.url)
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        """Make `run` return, as SIGTERM does. Any thread may call this."""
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
        self._closing.close()


class _Uvicorn(uvicorn.Server):
    on_started: Callable[[], object]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.on_started()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Begin the shutdown. uvicorn's own handler re-raises the signal before stores close."""
        self.force_exit, self.should_exit = self.should_exit and sig == signal.SIGINT, True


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
