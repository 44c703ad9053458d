"""How a store is named in a client's configuration and in the hooks' log."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from harkback.core.location import checked_location, default_location, shown_location

PERSONAL = "personal"
_SECRET = re.compile("password|secret|^scram_", re.IGNORECASE)


def locate(given: str | None) -> Path | str:
    return default_location() if given is None else checked_location(given)


def store_name(location: Path | str) -> str:
    """Return the store's name in the log, which is the same from any working directory."""
    return os.path.realpath(location) if isinstance(location, Path) else shown_location(location)


def store_argument(location: Path | str) -> str:
    """Return the `--store` value that opens the store, without any secrets."""
    address = store_name(location)
    if isinstance(location, Path):
        return address
    options = location.partition("?")[2].split("&")
    kept = [each for each in options if not _SECRET.search(unquote(each.partition("=")[0]))]
    return f"{address.partition('?')[0]}?{'&'.join(kept)}".removesuffix("?")


def is_inside(location: Path | str, project: Path) -> bool:
    """Return whether the store is inside the project. The home folder is not a project."""
    if not isinstance(location, Path) or project.resolve() == Path.home().resolve():
        return False
    return location.resolve().is_relative_to(project.resolve())
