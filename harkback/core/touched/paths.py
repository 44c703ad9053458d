"""Paths as text, in one spelling. They may be another machine's, so no disk is consulted."""

import posixpath
import re
from urllib.parse import unquote

from harkback.indexes.text import unicode
from harkback.indexes.text.patterns import lazy_re

_URI = lazy_re(r"(?:file:(?://([^/]*))?|vscode-remote://[^/]*)(/[^#]*)(?:#.*)?", re.IGNORECASE)
_DRIVE = lazy_re(r"(?://\?/|/{0,2})([A-Za-z]:)(?=/|$)")
# macOS has these folders under both names.
_PRIVATE = lazy_re(r"^/private(?=/(?:tmp|var|etc)(?:/|$))")
_NESTED_WORKTREE = lazy_re(r"(?:^|/)\.(?:claude/)?worktrees/[^/]+")


def normalised(path: str) -> str:
    """Return a path or a file's URI with forward slashes, and as in the main worktree."""
    path = path.replace("\\", "/")
    if uri := _URI.fullmatch(path):
        host = "" if uri[1] in (None, "", "localhost") else f"//{uri[1]}"
        path = unquote(host + uri[2])
    if drive := _DRIVE.match(path):
        path = drive[1].lower() + path[drive.end() :]
    path = _PRIVATE.sub("", posixpath.normpath(unicode.normalised("NFC", path)))
    if worktree := _NESTED_WORKTREE.search(path):
        rest = path[worktree.end() :]
        return path[: worktree.start()] + rest if worktree[0][0] == "/" else rest[1:]
    return path


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_on_windows(path)


def is_on_windows(path: str) -> bool:
    return path.startswith("//") or bool(_DRIVE.match(path))


def joined(folder: str, path: str) -> str:
    """Return `path` as seen from `folder`, which is normalised, or "" if it is not known."""
    path = normalised(path)
    is_complete = is_absolute(path) or f"{path}/".startswith("~/")
    return path if is_complete or not folder else normalised(f"{folder}/{path}")


def known_end(path: str) -> str:
    """Drop the `~` or `..` at the start of a path, which could stand for any folder."""
    return re.sub(r"^(?:~/|(?:\.\./)+)", "", path)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def ends_with(path: str, end: str) -> bool:
    return path == end or path.endswith(f"/{end}")


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
