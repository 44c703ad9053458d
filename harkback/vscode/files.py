"""Parse a session's file: recover what is readable, and list what stops VS Code reading it."""

import json
import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from harkback.errors import InvalidInputError
from harkback.textio import decode, encoding_of
from harkback.textio.json_values import Json
from harkback.vscode import sessions
from harkback.vscode.locations import FLAT, LOG
from harkback.vscode.log import INITIAL, PUSH, LogError, replay
from harkback.vscode.problems import Problem
from harkback.vscode.scanner import Piece, Scanner, TooBrokenError

_LINE_OF_SPACES = re.compile(r"\n[ \t\r]+(?:\n|\Z)")
_STRUCTURE = '{}[],:" \t\r\n\0'
_SKELETON_THRESHOLD = 0.8
_MAX_LINES_LISTED = 5


class UnreadableError(InvalidInputError):
    """A session's file could not be opened or parsed at all."""


@dataclass
class SessionFile:
    state: Json
    form: str  # LOG or FLAT, by content.
    entries: int = 0  # The number of complete entries. A flat file has one.
    problems: list[Problem] = field(default_factory=list)
    # Ids of the requests that the log itself removed, which must not be restored from a copy.
    withdrawn: set[str] = field(default_factory=set)
    is_skeleton: bool = False  # The file has lost its text, and is mostly JSON punctuation.


def read(path: Path) -> SessionFile:
    try:
        return parse(path.read_bytes(), path.suffix)
    except OSError as error:
        raise UnreadableError(f"{path} cannot be read: {error.strerror}.") from error
    except TooBrokenError as error:
        raise UnreadableError(f"{path} {error}.") from None
    except RecursionError:
        raise UnreadableError(f"{path} is nested too deeply to read.") from None


def parse(data: bytes, suffix: str) -> SessionFile:
    text, scanner = decode(data), Scanner()
    pieces = list(scanner.pieces(text))
    if any(type(piece.value.get("kind")) is int for piece in pieces):
        file = _from_log(pieces, text)
    else:
        file = _from_flat(pieces)
    if encoding_of(data) != "utf-8":
        file.problems.append(_wrong_form("The file is not plain UTF-8."))
    if scanner.met_constant:
        file.problems.append(_wrong_form("The file holds NaN or Infinity, which are not JSON."))
    if suffix in (LOG, FLAT) and suffix != file.form:
        file.problems.append(_wrong_form(f"The file is named {suffix} but written as {file.form}."))
    if not sessions.has_text(file.state) and (file.problems or not sessions.is_valid(file.state)):
        file.is_skeleton = sum(map(text.count, _STRUCTURE)) >= _SKELETON_THRESHOLD * len(text)
    return file


def serialise(state: Json, form: str) -> bytes:
    value = {"kind": INITIAL, "v": state} if form == LOG else state
    # The editor appends to a log without looking, so the last line must be ended.
    return f"{as_json(value)}\n".encode()


def as_json(value: Any) -> str:
    """Serialise as JavaScript does: compactly, with only lone surrogates escaped."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace").decode()


def _from_flat(pieces: list[Piece]) -> SessionFile:
    states = (piece.value for piece in pieces)
    fullest = max(states, key=lambda state: len(sessions.requests(state)), default={})
    file = SessionFile(fullest, FLAT, entries=int(len(pieces) == 1 and pieces[0].whole))
    if not file.entries:
        found = "The file is cut short or partly overwritten."
        file.problems.append(Problem("torn-tail", found, "Keep every request that is whole."))
    return file


def _from_log(pieces: list[Piece], text: str) -> SessionFile:
    numbered = _entries(pieces)
    entries = [entry for _, entry in numbered]
    added = _request_ids(entries)
    errors: list[LogError] = []
    file = SessionFile(
        replay(entries, errors.append), LOG, entries=sum(piece.whole for piece in pieces)
    )
    file.withdrawn = added - set(sessions.request_ids(file.state.get("requests")))

    lost = sorted({numbered[error.position][0] for error in errors})
    if not pieces[-1].whole:
        lost = [line for line in lost if line != pieces[-1].first_line]
        found = f"Line {pieces[-1].first_line} is half written, so the editor reads nothing."
        file.problems.append(Problem("torn-tail", found, "Keep everything that is whole."))
    elif not text.endswith("\n"):
        found = "The last line has no line end, so the editor's next save would ruin it."
        file.problems.append(Problem("torn-tail", found, "End the line."))
    if lost:
        found = f"The editor cannot apply {_lines(lost)}, and so reads nothing."
        file.problems.append(Problem("damaged-lines", found, "Keep what the other lines say."))
    if joined := sorted({b.first_line for a, b in pairwise(pieces) if a.last_line == b.first_line}):
        found = f"Entries run together on {_lines(joined)}."
        file.problems.append(Problem("concatenated-lines", found, "Split and replay them."))
    spread = any(piece.whole and piece.first_line != piece.last_line for piece in pieces)
    if spread or _LINE_OF_SPACES.search(text) or re.match(r"[ \t\r]+\n", text):
        file.problems.append(_wrong_form("The log does not have one entry on each line."))
    return file


def _entries(pieces: list[Piece]) -> list[tuple[int, Json | None]]:
    """Return the entries to replay with their line numbers, and None for each lost entry."""
    entries: list[tuple[int, Json | None]] = []
    for piece in pieces:
        entry, line = piece.value, piece.first_line
        is_initial = entry.get("kind") == INITIAL and isinstance(entry.get("v"), dict)
        if not entries and not is_initial:
            entries += [(line, {"kind": INITIAL, "v": {"requests": []}}), (line, None)]
        # Replay a torn entry only if it is last: VS Code may have written an earlier one again.
        adds_last_requests = piece is pieces[-1] and _adds_requests(entry)
        if piece.whole or not entries or adds_last_requests:
            entries.append((line, entry))
        if not piece.whole:
            entries.append((line, None))
    return entries


def _adds_requests(entry: Json) -> bool:
    return entry.get("kind") == PUSH and entry.get("k") == ["requests"]


def _request_ids(entries: list[Json | None]) -> set[str]:
    """Return the id of every request that the log has held since its last initial entry."""
    ids: set[str] = set()
    for entry in filter(None, entries):
        if entry.get("kind") == INITIAL and isinstance(entry.get("v"), dict):
            ids = set(sessions.request_ids(entry["v"].get("requests")))
        elif _adds_requests(entry):
            ids.update(sessions.request_ids(entry.get("v")))
    return ids


def _wrong_form(found: str) -> Problem:
    return Problem("wrong-form", found, "Write it as the editor does.")


def _lines(numbers: list[int]) -> str:
    named = ", ".join(map(str, numbers[:_MAX_LINES_LISTED]))
    more = len(numbers) - _MAX_LINES_LISTED
    return f"line{'s' * (len(numbers) > 1)} {named}" + (f" and {more:,} more" if more > 0 else "")
