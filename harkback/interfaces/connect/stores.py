"""How commands and hooks find and open a store, and how a configuration and the log name it."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from harkback import Store
from harkback.core.location import (
    TOKEN_VARIABLE,
    checked_location,
    checked_server,
    chosen_location,
    default_location,
    is_server,
    shown_location,
)
from harkback.errors import AccessDeniedError, InvalidInputError, shown
from harkback.transcripts.projects import project_folder

PERSONAL = "personal"
PINNED_VARIABLES = ("HARKBACK_MODELS", "XDG_DATA_HOME")
"""Those that a configuration may set."""
_SECRET = re.compile("password|secret|^scram_", re.IGNORECASE)


def locate(given: str | None) -> Path | str:
    """Return a folder, a database's URL or a server's."""
    if is_server(named := chosen_location() if given is None else given):
        return checked_server(named)
    return default_location() if given is None else checked_location(given)


def open_store(location: Path | str, space: str | None, token: str | None, **options: Any) -> Store:
    """Open the store, or connect to its server. `options` are those of `Store`."""
    if not is_server(location):
        return Store(location, space="default" if space is None else space, **options)
    from harkback import RemoteStore  # Its imports would slow every other command.

    if chosen := [name for name in ("embedder", "reranker") if options.get(name) is not None]:
        raise InvalidInputError(f"A server has its own {chosen[0]}. Leave out --{chosen[0]}.")
    try:
        store = RemoteStore(str(location), token=token, redact=options.get("redact", False))
    except AccessDeniedError as error:
        advice = "" if token else f" Put it in ${TOKEN_VARIABLE}."
        raise AccessDeniedError(f"{error}{advice}") from None
    if space not in (None, store.space):
        store.close()
        raise InvalidInputError(f"This token's space is {shown(store.space)}. Leave out --space.")
    return store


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


def file_name(*parts: object) -> str:
    """Return the name of a file in the data folder that is about these things."""
    return hashlib.sha256(os.fsencode("\0".join(map(str, parts)))).hexdigest()[:16]


def chosen_project(given: Path | None = None) -> Path | None:
    """Return the given folder, else the top of this repository, else this folder.

    Returns None for the home folder, whose files are the user's and hold for every project.
    """
    here = Path.cwd().resolve()  # On Windows, that gives one spelling of the drive.
    folders = [given] if given else [project_folder(here), here]
    return next((folder for folder in folders if folder != Path.home().resolve()), None)


def is_inside(location: Path | str, project: Path) -> bool:
    """Return whether the store is inside the project. The home folder is not a project."""
    if not isinstance(location, Path) or project.resolve() == Path.home().resolve():
        return False
    return location.resolve().is_relative_to(project.resolve())
