"""Where a store is."""

import os
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.memory import checks

PROJECT_FOLDER = ".harkback"


def store_folder(location: object) -> Path:
    folder = checks.path(location, "The store's location")
    if isinstance(location, str | os.PathLike) and "://" in os.fspath(location):
        # The URL is not repeated, as it may hold a password.
        raise InvalidInputError(
            "This Harkback keeps stores in folders, not at URLs. Give a folder."
        )
    return folder


def chosen_location() -> str | None:
    return os.environ.get("HARKBACK_STORE") or None


def default_location() -> Path:
    """HARKBACK_STORE, else the nearest `.harkback/` from here up, else the user's data folder."""
    if chosen := chosen_location():
        return store_folder(chosen)
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / PROJECT_FOLDER).is_dir():
            return folder / PROJECT_FOLDER
    from platformdirs import user_data_path

    return user_data_path("harkback", appauthor=False) / "store"
