"""The files that a tool call reads or changes.

Each agent names its tools and their arguments in its own way, but from the same few words.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from harkback.core.touched.paths import joined
from harkback.core.touched.shell import command_files, patched_files, script_files
from harkback.indexes.text.patterns import lazy_re

_Sort = Literal["file", "shell", "unrelated", "unknown"]

# Words of tools' names. The first set that has one decides, so `search_replace` is an edit.
_SORTS: tuple[tuple[_Sort, str], ...] = (
    ("unrelated", "scratchpad memory dir directory folder lints errors diagnostics"),
    ("file", "replace edit editor multiedit patch applypatch"),
    ("unrelated", "grep glob search find list ls"),
    ("shell", "bash shell terminal exec execute run command commands powershell js"),
    ("file", "read view open cat write create save insert append update diff"),
    ("file", "delete remove move rename file files readfile writefile"),
)
_WORD = lazy_re(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

# Arguments' names, in lower case and without underscores. These are a file whatever the tool.
_FILE_KEYS = {
    *("filepath", "filepaths", "filename", "absolutepath", "targetfile", "relativefilepath"),
    *("notebookpath", "targetnotebook", "fileuri"),
}
# These are one only for a tool that works on files.
_PATH_KEYS = _FILE_KEYS | {
    *("path", "paths", "file", "files", "uri", "include", "relativepath", "relativeworkspacepath"),
    *("source", "destination", "oldpath", "newpath", "fspath"),
}
# These hold objects, each of which may name a file.
_NESTING_KEYS = {"edits", "replacements", "operation", "changes"}
_PATCH_KEYS = {"input", "patch", "patchtext", "diff"}
_COMMAND_KEYS = {"command", "commands", "cmd", "commandline", "script"}
_FOLDER_KEYS = ("workdir", "cwd", "workingdirectory", "dirpath", "directory")

_LINKED = lazy_re(r"\]\(((?:file|vscode-remote):(?:[^\s()]|\([^\s()]*\))+)\)")
_BARE = lazy_re(r"\A\S+\Z")
_TAGGED = lazy_re(r"<path>([^<]+)</path>")
_LITERAL = lazy_re(
    r"""(?:\b(cmd|command|workdir)["']?\s*:\s*)?(?<!\\)(["'`])((?:\\.|(?!\2)[^\\])*+)\2""",
    re.DOTALL,
)
_MAX_NESTING = 4


def files_of(call: Mapping[str, Any], folder: str = "") -> Iterator[str]:
    """Yield the call's files, normalised. A relative one is joined to `folder`, if it is known."""
    sort, arguments = _sort_of(call["name"]), _parsed(call["arguments"])
    if sort == "unrelated":
        return
    if isinstance(arguments, str):
        yield from _in_text(arguments, sort, folder)
        return
    named = _by_key(arguments)
    if workdir := next((named[key] for key in _FOLDER_KEYS if named.get(key)), None):
        folder = joined(folder, _unquoted(str(workdir)))
    keys = _PATH_KEYS | _NESTING_KEYS if sort == "file" else _FILE_KEYS
    for key, value in named.items():
        if key in keys:
            yield from (joined(folder, path) for path in _paths(value, key))
        elif key in _COMMAND_KEYS:
            yield from _in_commands(value, folder, are_many=key == "commands")
        elif key == "input" and isinstance(value, str):
            yield from _in_text(value, sort, folder)
        elif sort == "file" and key in _PATCH_KEYS and isinstance(value, str):
            yield from patched_files(value, folder)
        elif sort == "file" and key == "args" and isinstance(value, str):  # Roo nests XML there.
            yield from (joined(folder, path) for path in _TAGGED.findall(value))


@lru_cache(256)
def _sort_of(name: str) -> _Sort:
    words = {word.lower() for word in _WORD.findall(name.rpartition("__")[2])}
    return next((sort for sort, its in _SORTS if words.intersection(its.split())), "unknown")


def _parsed(arguments: Any) -> Mapping[str, Any] | str:
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):  # A model's JSON may be cut short.
            return dict(json.loads(arguments))
    return arguments if isinstance(arguments, Mapping) else str(arguments)


def _by_key(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {key.lower().replace("_", ""): value for key, value in arguments.items()}


def _unquoted(text: str) -> str:
    """Undo a second encoding as JSON, which Antigravity gives each argument."""
    if text.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    return text


def _paths(value: object, key: str, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        if value and key in _PATH_KEYS:
            yield _unquoted(value)
    elif isinstance(value, list) and depth < _MAX_NESTING:
        for item in value:
            yield from _paths(item, key, depth + 1)
    elif isinstance(value, dict) and depth < _MAX_NESTING:
        for inner, item in _by_key(value).items():
            if inner in _PATH_KEYS:
                yield from _paths(item, inner, depth + 1)


def _in_commands(value: object, folder: str, *, are_many: bool) -> Iterator[str]:
    if isinstance(value, str):
        yield from script_files(_unquoted(value), folder)
    elif isinstance(value, list) and (are_many or len(value) == 1):
        for command in value:
            yield from script_files(str(command), folder)
    elif isinstance(value, list):
        yield from command_files([str(word) for word in value], folder)


def _in_text(text: str, sort: _Sort, folder: str) -> Iterator[str]:
    """Read arguments that are one text: a patch, a script, a path, or VS Code's description."""
    if sort == "file":
        paths = _LINKED.findall(text) or _BARE.findall(text)
        yield from [*patched_files(text, folder)] or (joined(folder, path) for path in paths)
    elif sort == "shell":
        is_code = re.search(r"\btools\.\w+\(", text)
        yield from _in_code(text, folder) if is_code else script_files(text, folder)


def _in_code(code: str, folder: str) -> Iterator[str]:
    """Read the JavaScript from which Codex's `exec` calls its other tools."""
    for part in re.split(r"\btools\.(?=\w+\()", code):
        literals = [(key, _unescaped(text)) for key, _, text in _LITERAL.findall(part)]
        workdir = joined(folder, dict(literals).get("workdir", "."))
        for key, text in literals:
            if key in ("cmd", "command"):
                yield from script_files(text, workdir)
            elif text.lstrip().startswith("*** Begin Patch"):
                yield from patched_files(text, folder)


def _unescaped(literal: str) -> str:
    return re.sub(r"""\\([n\\"'`])""", lambda found: found[1].replace("n", "\n"), literal)
