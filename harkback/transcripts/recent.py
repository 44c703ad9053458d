"""Read the last messages of a Claude Code chat, at a cost that does not follow the file's size."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harkback.memory.transfer.conversations import Turn
from harkback.textio import well_formed
from harkback.textio.json_values import Json, obj
from harkback.transcripts.formats.claude_code_records import record_turns
from harkback.transcripts.own_output import without_blocks

_TAIL_BYTES = 1_000_000
_MESSAGES = 4
_END_LENGTH = 1000


def tail(transcript: Path) -> str:
    """Return the end of a file, or "" if there is no such file or it cannot be read."""
    with suppress(OSError, ValueError):
        if transcript.is_file():  # Opening a pipe could block.
            with transcript.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
                return file.read(_TAIL_BYTES).decode(errors="replace")
    return ""


def last_messages(transcript: Path) -> list[dict[str, str]]:
    """Return the last few prompts and final replies, oldest first, in the form of `add_many`."""
    messages: list[dict[str, str]] = []
    for role, text in _said_newest_first(transcript):
        # What an agent says between its tool calls would crowd out the prompt that it answers.
        if not (messages and role == messages[0]["role"] == "assistant"):
            messages.insert(0, {"role": role, "text": _ends(text)})
        if len(messages) == _MESSAGES:
            break
    return messages


def _said_newest_first(transcript: Path) -> Iterator[tuple[str, str]]:
    for record in map(_parsed, reversed(tail(transcript).split("\n"))):
        if record.get("isSidechain"):
            continue
        for turn in reversed(record_turns(Turn(id=""), record)):
            if turn.role in ("user", "assistant") and (text := without_blocks(turn.text).strip()):
                yield turn.role, well_formed(text)


def _parsed(line: str) -> Json:
    """The tail's first line is usually cut, and its last may be half written."""
    try:
        return obj(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def _ends(text: str) -> str:
    """Drop the middle of a long paste, which recall would check and then ignore."""
    return text if len(text) <= 2 * _END_LENGTH else f"{text[:_END_LENGTH]} {text[-_END_LENGTH:]}"
