"""Validate, display and find the location of a store."""

import os
import re
from pathlib import Path

from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.models import endpoint
from harkback.storage import backends
from harkback.storage.files import data_folder as data_folder
from harkback.storage.postgres.urls import SCHEMES, checked_url, without_secrets

PROJECT_FOLDER = ".harkback"
TOKEN_VARIABLE = "HARKBACK_TOKEN"
# A Path drops one of the slashes, and on Windows turns the other round. And libpq's
# `host=… password=…` must not name a new folder.
_LIKE_A_URL = re.compile(r"://|(^|[/\\])postgres(ql)?:[/\\]|(^|\s)(host|dbname|password)\s*=")


def checked_location(location: object) -> Path | str:
    """Return a folder, or a PostgreSQL URL. No error repeats a URL, as it may hold a password."""
    name = os.fspath(location) if isinstance(location, os.PathLike) else location
    if not isinstance(name, str) or not _LIKE_A_URL.search(name):
        return validation.path(location, "The store's location")
    if is_server(name):
        raise InvalidInputError(
            "That is a server's URL, and this needs the store itself: a folder or a postgresql:// "
            "URL. In Python, open a server with RemoteStore."
        )
    if not name.startswith(SCHEMES):
        raise InvalidInputError(
            "A store is a folder, or a URL that starts with postgresql://. Give one of those, "
            "and pass a URL as a string."
        )
    return checked_url(name)


def is_server(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("http://", "https://"))


def checked_server(url: object) -> str:
    """Validate and normalise a server's URL. No error repeats it, as it may hold a token."""
    form = "Give one such as https://memory.example.com."
    return endpoint.checked_url(url, form, TOKEN_VARIABLE, what="The server's URL")


def within(prefix: str | None, name: str) -> str:
    """Return the name if it is at or under `prefix`, or else the name put under it."""
    return name if prefix is None or validation.covers(prefix, name) else f"{prefix}/{name}"


def shown_location(location: Path | str) -> str:
    """Return the location without any password, for printing and logging."""
    is_plain = isinstance(location, Path) or is_server(location)
    return str(location) if is_plain else without_secrets(str(location))


def store_exists(location: object) -> bool:
    return backends.store_exists(checked_location(location))


def chosen_location() -> str | None:
    return os.environ.get("HARKBACK_STORE") or None


def default_location() -> Path | str:
    """Return HARKBACK_STORE, else the nearest `.harkback/` upwards, else the user's data folder."""
    if chosen := chosen_location():
        return checked_location(chosen)
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / PROJECT_FOLDER).is_dir():
            return folder / PROJECT_FOLDER
    return data_folder() / "store"
