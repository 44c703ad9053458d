"""Validate a PostgreSQL URL, and remove its password before it is shown."""

import re
from urllib.parse import unquote

from harkback.errors import InvalidInputError

SCHEMES = ("postgresql://", "postgres://")
UNREADABLE = (
    "The store's URL cannot be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "and percent-encode any @ : / ? & % or space within a part: @ is %40."
)

# Only one @ is allowed, or part of a password could be mistaken for a host or database and shown.
_URL = re.compile(
    r"(?P<scheme>\w+://)(?:(?P<user>[^:@/?]*)(?::[^@/?]*)?@)?"
    r"(?P<place>(?:(?:\[[^]@]*\]|[^:@/?,]*)(?::\d*)?,?)(?:(?<=,)[^@/?]*)?(?:/[^@?]*)?)"
    r"(?:\?(?P<options>[^@]*))?"
)
_SHOWN_OPTIONS = ("host", "hostaddr", "port", "dbname", "user")


def checked_url(url: str) -> str:
    url = url.strip()
    if not url.isprintable() or not _URL.fullmatch(url):
        raise InvalidInputError(UNREADABLE)
    return url


def without_secrets(url: str) -> str:
    """Return only the parts of the URL that identify the database."""
    if not (parts := _URL.fullmatch(url)):
        return f"{SCHEMES[0]}…"
    options = (parts["options"] or "").split("&")
    kept = "&".join(each for each in options if unquote(each.partition("=")[0]) in _SHOWN_OPTIONS)
    user = f"{parts['user']}@" if parts["user"] else ""
    return f"{parts['scheme']}{user}{parts['place']}{'?' if kept else ''}{kept}"
