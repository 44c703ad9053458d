"""Find the folder of a chat whose agent records only a hash or a lossy spelling of it."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_values import obj

_ABSOLUTE = re.compile(r"(?:/|[A-Za-z]:[\\/])[^\n\0]{1,1000}")
_SEPARATOR = re.compile(r"[\\/]|$")
_NOT_KEPT = re.compile(r"[^a-z0-9]+")


def is_absolute(path: str) -> bool:
    """Return whether a path is absolute on any OS."""
    return _ABSOLUTE.fullmatch(path) is not None


def among_arguments(made: Iterable[Turn], fits: Callable[[str], bool]) -> set[str]:
    """Return the folders that fit, of those on the paths that the chat's tools were given."""
    paths = {
        value
        for turn in made
        for call in turn.details.get("tool_calls", ())
        for value in obj(call["arguments"]).values()
        if isinstance(value, str) and is_absolute(value)
    }
    folders = {path[: end.start()] for path in paths for end in _SEPARATOR.finditer(path)}
    return {folder for folder in folders if not folder.endswith(("/", "\\")) and fits(folder)}


def slug(path: str) -> str:
    """Spell a path as Cursor does, with a hyphen for each run of other signs, in lower case."""
    return _NOT_KEPT.sub("-", path.lower()).strip("-")


def on_disk(wanted: str) -> set[str]:
    """Return every folder on this machine that has this slug."""
    drive, _, rest = wanted.partition("-")
    root, rest = (f"{drive}:\\", rest) if os.name == "nt" else ("/", wanted)
    found, waiting = set(), [(Path(root), f"{rest}-")]
    while waiting:
        folder, rest = waiting.pop()
        if not rest:
            found.add(str(folder))
        with suppress(OSError):  # Nobody worked in a folder that they cannot list.
            for name in os.listdir(folder):
                # A name in another script leaves no trace, so any such folder fits.
                start = f"{slug(name)}-".lstrip("-")
                may_fit = rest.startswith(start) and (start or not os.path.islink(folder / name))
                if may_fit and os.path.isdir(folder / name):
                    waiting.append((folder / name, rest[len(start) :]))
    return found
