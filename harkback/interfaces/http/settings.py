"""How a server is set up."""

from dataclasses import dataclass, field

MEGABYTE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8765
    """0 takes any free one."""
    space: str = "default"
    """That of a request without a token, and of `launch_token`."""
    allowed_hosts: tuple[str, ...] = ()
    max_body_bytes: int = 16 * MEGABYTE
    rate_limit: int = 1000
    """Requests a second for each token, or 0 for no limit."""
    open_spaces: int = 16
    access_log: bool = True
    launch_token: str | None = field(default=None, repr=False)
    """A secret that may read and write in `space`, known to this server alone and never stored.

    It lets in whoever started the server, even if the store has tokens. When it is set, no
    request does without a token.
    """
