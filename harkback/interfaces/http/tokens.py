"""What a bearer token's rights allow on the HTTP service."""

from harkback.memory.access_tokens import Rights, Token

# A write responds with what it changed, so the right to write includes the right to read.
GRANTS: dict[Rights, tuple[Rights, ...]] = {
    "read": ("read",),
    "write": ("read", "write"),
    "erase": ("read", "write", "erase"),
    "metrics": ("metrics",),
}


def allowed_actions(token: Token) -> str:
    """Return a phrase such as "read, write under 'alice' in the space 'acme'"."""
    if token.rights == "metrics":
        return "read /metrics"
    under = "" if token.prefix is None else f" under {token.prefix!r}"
    return f"{', '.join(GRANTS[token.rights])}{under} in the space {token.space!r}"
