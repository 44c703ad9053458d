"""A store as a client's configuration and the hooks' log name it."""

import os
import re
from pathlib import Path

from harkback.memory.location import default_location, store_folder
from harkback.transcripts.projects import is_in_repository

PERSONAL = "personal"
_PASSWORD = re.compile(r"^([^:]*://[^:@/]*):(?!\d+/).*(?=@)", re.DOTALL)


def locate(given: str | None) -> Path | str:
    return default_location() if given is None else store_folder(given)


def store_name(location: Path | str) -> str:
    """The same from any folder, and without a password."""
    if isinstance(location, Path):
        return os.path.realpath(location)
    address, _, query = _PASSWORD.sub(r"\1", location).partition("?")
    kept = [pair for pair in query.split("&") if "password" not in pair.partition("=")[0].lower()]
    return f"{address}?{'&'.join(kept)}".removesuffix("?")


def is_inside(location: Path | str, project: Path) -> bool:
    """The home folder holds the user's own store, and is no project."""
    if not isinstance(location, Path) or project.resolve() == Path.home().resolve():
        return False
    return location.resolve().is_relative_to(project.resolve())


def keep_out_of_git(location: Path | str, project: Path) -> None:
    """Of a store that exists. A `.gitignore` that is there already is its owner's choice."""
    if isinstance(location, Path) and (is_inside(location, project) or is_in_repository(location)):
        ignore = location / ".gitignore"
        if not ignore.exists():
            ignore.write_text("# A Harkback store.\n*\n", encoding="utf-8")
