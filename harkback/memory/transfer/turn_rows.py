"""From a turn, as another tool wrote it, to a row that is redacted and checked."""

import json
from dataclasses import replace
from typing import Any

from harkback.core import validation
from harkback.core.redaction import Redactor
from harkback.core.rows import memory_row, message_row
from harkback.errors import InvalidInputError
from harkback.memory.kinds.delegations import delegation_row
from harkback.memory.transfer.conversations import Turn
from harkback.storage.tables.imported import Copy
from harkback.storage.tables.records import RecordRow, checksum, to_json


def turn_row(session: str, turn: Turn, redactor: Redactor | None) -> RecordRow:
    session = validation.session_name(session)
    given = {"text": turn.text, "author": turn.author, "at": validation.optional_time(turn.at)}
    if turn.kind == "delegation":  # Its text quotes its details, and no secret counts twice.
        details = redactor.value(turn.details) if redactor else turn.details
        return delegation_row(session, details, given)
    if turn.kind == "memory":
        row = memory_row(session, given | {"type": "note", "title": turn.title, "tags": turn.tags})
    else:
        details = dict(turn.details)
        if "tool_calls" in details:
            details["tool_calls"] = [_storable(call) for call in details["tool_calls"]]
        row = message_row(session, given | details | {"role": turn.role})
    if redactor:
        redactor.row(row)
    return row


def says_the_same(copy: Copy, turn: Turn, redact: bool) -> bool:
    """Most turns hold no secret, so that a second import need not look for any."""
    if copy.checksum == checksum(turn.text) and copy.details == to_json(turn.details):
        return True
    try:
        row = turn_row("any", turn, Redactor() if redact else None)
    except InvalidInputError:
        return False
    return copy.checksum == checksum(row.text) and json.loads(copy.details) == row.details


def revised(old: RecordRow, new: RecordRow) -> RecordRow:
    """`old` with what the file now says. What was added to it here, such as tags, stays."""
    if old.kind == "memory":
        tags = tuple(dict.fromkeys(old.tags + new.tags))
        return replace(old, text=new.text, title=new.title, tags=tags, at=new.at, valid_to=None)
    if old.kind == "delegation":
        # The parent's file and the sub-agent's each know a part, and may come in either order.
        known = {name: value for name, value in old.details.items() if value is not None}
        if known["status"] == "running" or (new.details["summary"] and "summary" not in known):
            known["status"] = new.details["status"]
        new = delegation_row(old.session, new.details | known, {})
    return replace(old, text=new.text, details=new.details, tokens=new.tokens, valid_to=None)


def _storable(call: dict[str, Any]) -> dict[str, Any]:
    """Arguments that are nested too deep, or hold a NaN, are kept as JSON text."""
    try:
        validation.json_value(call["arguments"], "arguments", validation.MAX_TEXT_LENGTH)
    except InvalidInputError:
        if not isinstance(call["arguments"], str):
            return call | {"arguments": to_json(call["arguments"])}
    return call
