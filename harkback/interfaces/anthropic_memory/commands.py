"""The memory tool's commands. Their results use the wording that Claude is trained to expect."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from harkback.core import validation
from harkback.errors import ConflictError, InvalidInputError, shown
from harkback.interfaces.anthropic_memory.scratchpad import ROOT, Scratchpad

_LEVELS_LISTED = 2
_LINES_AROUND = 2
_MAX_OCCURRENCES_LISTED = 20
# Claude is told that a longer file is cut, and then asks for the rest by `view_range`.
_MAX_VIEW_LENGTH = 16_000
_ROOM_FOR_A_REMARK = 250


def view(pad: Scratchpad, command: object) -> str:
    given, path = _text(command, "path"), _path(command, "path", may_be_root=True)
    texts = pad.texts(path)
    if path not in texts:
        heading = f"Here're the files and directories up to {_LEVELS_LISTED} levels deep in {given}"
        listed = [f"{heading}, excluding hidden items:", *_listing(given, path, texts)]
        if len(whole := "\n".join(listed)) <= _MAX_VIEW_LENGTH:
            return whole
        left_out = len(listed) - len(kept := _first_that_fit(listed))
        return "\n".join([*kept, f"[Truncated: {left_out} more entries. View a folder inside.]"])
    lines = texts[path].split("\n")
    first, last = _range(getattr(command, "view_range", None), len(lines))
    return _excerpt(f"Here's the content of {given} with line numbers:", lines, first, last)


def create(pad: Scratchpad, command: object) -> str:
    pad.create(_path(command, "path"), _text(command, "file_text"))
    return f"File created successfully at: {_text(command, 'path')}"


def str_replace(pad: Scratchpad, command: object) -> str:
    path, old = _path(command, "path"), _text(command, "old_str")
    new = "" if getattr(command, "new_str", None) is None else _text(command, "new_str")

    def edit(text: str) -> str:
        _require_once(text, old, f"{ROOT}/{path}")
        return text.replace(old, new)

    before, after = pad.change(path, edit)
    line = before.count("\n", 0, before.find(old)) + 1
    heading = (
        "The memory file has been edited. "
        "Here is the snippet showing the change (with line numbers):"
    )
    return _excerpt(heading, after.split("\n"), max(line - _LINES_AROUND, 1), line + _LINES_AROUND)


def insert(pad: Scratchpad, command: object) -> str:
    path, added = _path(command, "path"), _text(command, "insert_text").rstrip("\n")

    def edit(text: str) -> str:
        lines = text.removesuffix("\n").split("\n") if text else []
        after = validation.whole_number(
            getattr(command, "insert_line", None), "insert_line", 0, len(lines)
        )
        edited = "\n".join([*lines[:after], added, *lines[after:]])
        return edited.removesuffix("\n") + "\n"

    pad.change(path, edit)
    return f"The file {_text(command, 'path')} has been edited."


def delete(pad: Scratchpad, command: object) -> str:
    pad.forget(_path(command, "path"))
    return f"Successfully deleted {_text(command, 'path')}"


def rename(pad: Scratchpad, command: object) -> str:
    pad.move(_path(command, "old_path"), _path(command, "new_path"))
    return f"Successfully renamed {_text(command, 'old_path')} to {_text(command, 'new_path')}"


def clear(pad: Scratchpad, command: object) -> str:
    pad.forget("")
    return "All memory cleared"


def _text(command: object, field: str) -> str:
    """Return a text field of the command, validated: the SDK passes on whatever the model wrote."""
    return validation.text(getattr(command, field, None), field, blank=True)


def _path(command: object, field: str, *, may_be_root: bool = False) -> str:
    given = _text(command, field)
    if not f"{given}/".startswith(f"{ROOT}/"):
        raise InvalidInputError(f"{field} is {shown(given)}. Start it with {ROOT}/.")
    path = "/".join(name for name in given.removeprefix(ROOT).split("/") if name not in ("", "."))
    if not (path or may_be_root):
        raise InvalidInputError(f"{field} is {ROOT} itself. Name a file or folder inside it.")
    return path and validation.file_path(path, field)


def _range(given: Any, count: int) -> tuple[int, int]:
    if given is None or given == []:
        return 1, count
    if not (isinstance(given, list) and len(given) == 2 and all(type(n) is int for n in given)):
        raise InvalidInputError("view_range must be a first and a last line, such as [1, -1].")
    first, last = max(given[0], 1), count if given[1] == -1 else given[1]
    if first > min(last, count):
        raise InvalidInputError(f"view_range {given} covers no line. The file has {count}.")
    return first, last


def _excerpt(heading: str, lines: list[str], first: int, last: int) -> str:
    """Number a range of lines. Of a long file, show what fits, and say how to see the rest."""
    chosen = lines[first - 1 : last][:_MAX_VIEW_LENGTH]  # More could not fit, even if blank.
    numbered = [heading, *(f"{n:6}\t{line}" for n, line in enumerate(chosen, first))]
    if len(whole := "\n".join(numbered)) <= _MAX_VIEW_LENGTH:
        return whole
    kept = _first_that_fit(numbered)
    remarks, last = [f"Truncated: the file has {len(lines)} lines."], min(last, len(lines))
    if len(kept) == 1:  # Not even one line fits beside the heading.
        room = max(_MAX_VIEW_LENGTH - _ROOM_FOR_A_REMARK - len(heading), 0)
        kept.append(f"{first:6}\t{chosen[0][:room]}")
        remarks.append(
            f"Line {first} has {len(chosen[0])} characters. Break it with str_replace to see all."
        )
    if (following := first + len(kept) - 1) <= last:
        remarks.append(f"For the rest, use view_range [{following}, {last}].")
    return "\n".join([*kept, f"[{' '.join(remarks)}]"])


def _first_that_fit(lines: Iterable[str]) -> list[str]:
    """Return the first line, and as many more as leave room for a remark."""
    kept: list[str] = []
    room = _MAX_VIEW_LENGTH - _ROOM_FOR_A_REMARK
    for line in lines:
        if (room := room - len(line) - 1) < 0 and kept:
            break
        kept.append(line)
    return kept


def _require_once(text: str, old: str, file: str) -> None:
    offsets = [text.find(old)]
    # Not `count`, which misses occurrences that overlap.
    while offsets[-1] >= 0 and len(offsets) <= _MAX_OCCURRENCES_LISTED:
        offsets.append(text.find(old, offsets[-1] + 1))
    if len(lines := [text.count("\n", 0, offset) + 1 for offset in offsets if offset >= 0]) == 1:
        return
    problem = (
        f"occurs more than once in {file}, on lines {', '.join(map(str, lines))}. Quote more"
        if lines
        else f"does not occur in {file}. View the file, and quote it exactly"
    )
    raise ConflictError(f"No replacement was performed: old_str {shown(old)} {problem}.")


def _listing(given: str, folder: str, texts: dict[str, str]) -> list[str]:
    """Return the lines that list a folder. A folder's size is the total of its files."""
    sizes: Counter[str] = Counter()
    start, total = f"{folder}/" if folder else "", 0
    for path, text in texts.items():
        names, size = path.removeprefix(start).split("/"), len(text.encode())
        for depth, name in enumerate(names[:_LEVELS_LISTED], 1):
            if name.startswith("."):
                break
            sizes["/".join(names[:depth]) + ("/" if depth < len(names) else "")] += size
        total += size
    entries = sorted(sizes, key=lambda entry: entry.split("/"))
    listed = (f"{_size(sizes[entry])}\t{ROOT}/{start}{entry}" for entry in entries)
    return [f"{_size(total)}\t{given}", *listed]


def _size(count: float) -> str:
    for unit in "BKM":
        if count < 1024 or unit == "M":
            break
        count /= 1024
    return f"{count:.0f}{unit}" if count == int(count) else f"{count:.1f}{unit}"
