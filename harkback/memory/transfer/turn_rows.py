"""Convert an imported turn to a validated, redacted row."""

import json
from dataclasses import replace
from typing import Any

from harkback.core import validation
from harkback.core.redaction import Redactor
from harkback.core.rows import TOOL_FIELDS, memory_row, message_row
from harkback.errors import InvalidInputError
from harkback.memory.kinds.delegations import delegation_row
from harkback.memory.transfer.conversations import Turn
from harkback.storage import RecordRow
from harkback.storage.tables.imported import ImportedVersion
from harkback.storage.tables.records import checksum, to_json

_NO_SESSION = "none"


def checked_row(turn: Turn, redact: bool) -> tuple[RecordRow, int]:
    """Return the turn's row, which has no session yet, and how many secrets were removed."""
    redactor = Redactor()
    return turn.checked or (_row(turn, redactor if redact else None), redactor.count)


def _row(turn: Turn, redactor: Redactor | None) -> RecordRow:
    given = {"text": turn.text, "author": turn.author, "at": validation.optional_time(turn.at)}
    if turn.kind == "delegation":  # Redact only the details, from which the text is made.
        details = redactor.value(turn.details) if redactor else turn.details
        return delegation_row(_NO_SESSION, details, given)
    if turn.kind == "memory":
        row = memory_row(
            _NO_SESSION, given | {"type": "note", "title": turn.title, "tags": turn.tags}
        )
    else:
        details = dict(validation.known_fields(turn.details, "A turn", TOOL_FIELDS))
        if "tool_calls" in details:
            calls = validation.items(details["tool_calls"], "tool_calls")
            details["tool_calls"] = [_storable(call) for call in calls]
        row = message_row(_NO_SESSION, given | details | {"role": turn.role})
    if redactor:
        redactor.row(row)
    return row


def is_verbatim(copy: ImportedVersion, turn: Turn) -> bool:
    return copy.checksum == checksum(turn.text) and copy.details == to_json(turn.details)


def has_same_content(copy: ImportedVersion, turn: Turn, redact: bool) -> bool:
    """Return whether a stored copy matches a turn, as it is or after redaction."""
    # Most turns hold no secret, so this first test spares a second import the search for one.
    if is_verbatim(copy, turn):
        return True
    try:
        row, _ = checked_row(turn, redact)
    except InvalidInputError:
        return False
    return copy.checksum == checksum(row.text) and json.loads(copy.details) == row.details


def revised(old: RecordRow, new: RecordRow) -> RecordRow:
    """Return `old` updated from the file. What the user added to it, such as tags, stays."""
    if old.kind == "memory":
        tags = tuple(dict.fromkeys(old.tags + new.tags))
        return replace(old, text=new.text, title=new.title, tags=tags, at=new.at, valid_to=None)
    if old.kind == "delegation":
        # The details are split between the parent's file and the sub-agent's, read in any order.
        known = {name: value for name, value in old.details.items() if value is not None}
        if known["status"] == "running" or (new.details["summary"] and "summary" not in known):
            known["status"] = new.details["status"]
        new = delegation_row(old.session, new.details | known, {})
    return replace(old, text=new.text, details=new.details, tokens=new.tokens, valid_to=None)


def _storable(call: Any) -> Any:
    """Return the call, with its arguments as JSON text if they are too deep or hold a NaN."""
    if not (isinstance(call, dict) and "arguments" in call):
        return call
    try:
        validation.json_value(call["arguments"], "arguments", validation.MAX_TEXT_LENGTH)
    except InvalidInputError:
        if not isinstance(call["arguments"], str):
            return call | {"arguments": to_json(call["arguments"])}
    return call
