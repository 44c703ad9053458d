"""Read the last messages of an agent's log, at a cost that does not follow the file's size."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import tee
from pathlib import Path

from harkback.memory.transfer.conversations import Turn
from harkback.textio import well_formed
from harkback.textio.json_values import Json, obj
from harkback.transcripts.formats import (
    claude_code_records,
    codex_items,
    copilot_events,
    cursor_records,
    gemini_records,
    turns,
)
from harkback.transcripts.formats.gemini_history import History
from harkback.transcripts.own_output import without_blocks
from harkback.transcripts.private import without_private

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


def searchable(text: str) -> str:
    """Gemini CLI's prompt may begin with our briefing. Private text must not reach a server."""
    public = without_private(without_blocks(well_formed(text)), marker=" ")
    return public.replace("\0", " ").strip()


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
    # Newest first, and parsed only as far back as the reader goes.
    sample, records = tee(map(parsed_line, reversed(tail(transcript).split("\n"))))
    readers = (read for one in sample for fits, read in _READERS.items() if fits(one))
    for turn in next(readers, _claude_code)(records):
        if turn.role in ("user", "assistant") and (text := searchable(turn.text)):
            yield turn.role, text


def _claude_code(records: Iterator[Json]) -> Iterator[Turn]:
    own = (record for record in records if not record.get("isSidechain"))
    return _newest_first(own, claude_code_records.record_turns)


def _codex(records: Iterator[Json]) -> Iterator[Turn]:
    """Codex writes a prompt twice in a row, and a rollback counts the prompts that it undoes."""
    undone, later = 0, None
    for record in records:
        payload = obj(record.get("payload"))
        if payload.get("type") == "thread_rolled_back" and type(payload.get("num_turns")) is int:
            undone += payload["num_turns"]
        message = codex_items.message_of(record.get("type"), payload)
        if not message or codex_items.is_summary(record):
            continue
        role, channel, text = message
        if later and later[0] == role and later[1] != channel:
            continue
        later = role, channel
        if undone > 0:
            undone -= role == "user"
        else:
            yield Turn(id="", role=role, text=text)


def _copilot(records: Iterator[Json]) -> Iterator[Turn]:
    own = (event for event in records if not copilot_events.agent_of(event))
    return _newest_first(own, copilot_events.record_turns)


def _cursor(records: Iterator[Json]) -> Iterator[Turn]:
    return _newest_first(records, cursor_records.record_turns)


def _gemini(records: Iterator[Json]) -> Iterator[Turn]:
    history = History()
    for record in reversed([*records]):
        history.apply(0, record)
    messages = (one for _, one in history.live.values())
    made = [turn for one in messages for turn in gemini_records.record_turns(Turn(id=""), one)]
    return reversed(turns.without_commands(made))


def _newest_first(
    records: Iterator[Json], convert: Callable[[Turn, Json], list[Turn]]
) -> Iterator[Turn]:
    for record in records:
        yield from reversed(convert(Turn(id=""), record))


_READERS: dict[Callable[[Json], bool], Callable[[Iterator[Json]], Iterator[Turn]]] = {
    lambda record: "uuid" in record: _claude_code,
    lambda record: "payload" in record: _codex,
    copilot_events.recognises: _copilot,
    cursor_records.recognises: _cursor,
    lambda record: "$set" in record or gemini_records.recognises(record): _gemini,
}


def parsed_line(line: str | bytes) -> Json:
    """Return a log's record, or an empty one for a line that is cut or half written."""
    try:
        return obj(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def _ends(text: str) -> str:
    """Drop the middle of a long paste, which recall would check and then ignore."""
    return text if len(text) <= 2 * _END_LENGTH else f"{text[:_END_LENGTH]} {text[-_END_LENGTH:]}"
