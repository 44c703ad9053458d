"""Where a store is."""

import os
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.memory import checks

PROJECT_FOLDER = ".harkback"


def store_folder(location: object) -> Path:
    path = os.fspath(location) if isinstance(location, os.PathLike) else location
    if not isinstance(path, str) or not path.strip() or "\0" in path:
        raise InvalidInputError(f"The store's location is {checks.shown(path)}. Give a folder.")
    if "://" in path:
        # The URL is not repeated, as it may hold a password.
        raise InvalidInputError(
            "This Harkback keeps stores in folders, not at URLs. Give a folder."
        )
    return Path(os.path.expanduser(checks.text(path, "The store's location"))).absolute()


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
