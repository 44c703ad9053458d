"""Validate, display and find the location of a store."""

import os
import re
from pathlib import Path

from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.storage import backends
from harkback.storage.postgres.urls import SCHEMES, checked_url, without_secrets

PROJECT_FOLDER = ".harkback"
# A Path drops one of the slashes. And libpq's `host=… password=…` must not name a new folder.
_LIKE_A_URL = re.compile(r"://|(^|/)postgres(ql)?:/|(^|\s)(host|dbname|password)\s*=")


def checked_location(location: object) -> Path | str:
    """Return a folder, or a PostgreSQL URL. No error repeats a URL, as it may hold a password."""
    name = os.fspath(location) if isinstance(location, os.PathLike) else location
    if not isinstance(name, str) or not _LIKE_A_URL.search(name):
        return validation.path(location, "The store's location")
    if not name.startswith(SCHEMES):
        raise InvalidInputError(
            "A store is a folder, or a URL that starts with postgresql://. Give one of those, "
            "and pass a URL as a string."
        )
    return checked_url(name)


def shown_location(location: Path | str) -> str:
    """Return the location without any password, for printing and logging."""
    return str(location) if isinstance(location, Path) else without_secrets(location)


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
    from platformdirs import user_data_path

    return user_data_path("harkback", appauthor=False) / "store"
