"""The HTTP service. Only `serve` imports the `server` extra."""

from collections.abc import Callable
from importlib.util import find_spec

from harkback import Store
from harkback.errors import HarkbackError
from harkback.interfaces.http.settings import Settings

__all__ = ["Settings", "serve"]


def serve(
    open_store: Callable[[str], Store], settings: Settings, on_listening: Callable[[str], object]
) -> None:
    """Answer requests until SIGTERM or Ctrl-C, then finish those in flight and return.

    `open_store` opens the store in the space that it is given. `on_listening` gets the server's
    URL, with no final slash, once connections are accepted. Requests wait until it returns.
    """
    if not all(map(find_spec, ("fastapi", "prometheus_client", "uvicorn"))):
        raise HarkbackError("Serving needs the `server` extra: in a clone, pip install '.[server]'")
    from harkback.interfaces.http.logs import logging_to_stderr
    from harkback.interfaces.http.server import Server

    with logging_to_stderr(), Server(open_store, settings) as server:
        server.run(on_listening)
