"""The HTTP service. Only `serve` imports the `server` extra."""

from collections.abc import Callable
from importlib.util import find_spec

from harkback import Store
from harkback.errors import HarkbackError, how_to_add
from harkback.interfaces.http.settings import Settings

__all__ = ["Settings", "serve"]


def serve(
    open_store: Callable[[str], Store], settings: Settings, on_listening: Callable[[str], object]
) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the requests in flight and return.

    If that outlasts the grace period, or on a second Ctrl-C, the process exits with 0 instead.

    `open_store` opens the store in a given space. `on_listening` is called with the server's URL,
    without a final slash, once connections are accepted. Requests wait until it returns.
    """
    if not all(map(find_spec, ("fastapi", "prometheus_client", "uvicorn"))):
        raise HarkbackError(f"Serving needs the `server` extra: {how_to_add('server')}")
    from harkback.interfaces.http.logs import logging_to_stderr
    from harkback.interfaces.http.server import Server

    with logging_to_stderr(), Server(open_store, settings) as server:
        server.run(on_listening)
