"""The server's settings."""

from dataclasses import dataclass, field

MEGABYTE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8765
    """The port to listen on, or 0 for any free port."""
    space: str = "default"
    """The space for requests that have no token, or that use `launch_token`."""
    allowed_hosts: tuple[str, ...] = ()
    max_body_bytes: int = 16 * MEGABYTE
    rate_limit: int = 1000
    """Requests a second for each token, or 0 for no limit."""
    open_spaces: int = 16
    rewrite_interval: float | None = 3600.0
    """The seconds after which a deferred erasure is finished, or None to leave it to others."""
    access_log: bool = True
    launch_token: str | None = field(default=None, repr=False)
    """A secret that may read and write in `space`, known to this server alone and never stored.

    It lets in whoever started the server, even if the store has tokens. When it is set, every
    request needs a token.
    """
