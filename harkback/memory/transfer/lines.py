"""The export format, with the writer and the reader of each kind of line side by side.

An export is a `header`, each `session` followed by its records, then `audit` and `tombstones`
lines, and an `end` line whose absence reveals a truncated file. A record's line holds its newest
version, with the earlier ones under `history`. A reader refuses a field that it does not know, so
only a change that it would misread needs a new VERSION.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from harkback.core import validation
from harkback.core.kinds import KINDS, checked_details
from harkback.core.rows import common_fields, estimated_tokens, message_details
from harkback.errors import InvalidInputError, shown
from harkback.memory.sessions.handle import SessionDetails, checked_session_details
from harkback.storage import RecordRow
from harkback.storage.tables.audit import AuditRow
from harkback.storage.tables.sessions import DetailsRow, SessionRow

FORMAT = "harkback"
VERSION = 1
HEADER = {"kind": "header", "format": FORMAT, "version": VERSION}
END = {"kind": "end"}

Line = Mapping[str, Any]

_TIMES = {
    *("at", "expires_at", "valid_from", "valid_to"),
    *("forgotten_at", "activated_at", "created_at", "updated_at"),
}
_RECORD_FIELDS = ("kind", "id", "session", "position", "source_id", "forgotten_at")
_VERSION_FIELDS = (
    *("role", "text", "author", "at", "type", "title", "key", "tags", "metadata", "details"),
    *("tokens", "weight", "expires_at", "valid_from", "valid_to"),
)
_APART = (*_VERSION_FIELDS, "forgotten_at")
_SESSION_FIELDS = ("id", "created_at", "updated_at", "forgotten_at")
_DETAILS_TIMES = ("valid_from", "valid_to", "forgotten_at", "activated_at")
_DETAILS_FIELDS = (*SessionDetails.__annotations__, *_DETAILS_TIMES)
_AUDIT_COUNTS = ("records", "versions", "sessions")
_AUDIT_FIELDS = ("id", "action", "at", "criteria", *_AUDIT_COUNTS)


def read_header(line: Line) -> None:
    if line.get("kind") != "header" or line.get("format") != FORMAT:
        raise InvalidInputError(
            "This is not the header of a Harkback export. Give what `harkback export` wrote, "
            "with its first and last lines."
        )
    if validation.count(line.get("version"), "version", 1) > VERSION:
        raise InvalidInputError(
            f"The export has format {line['version']}, and this Harkback reads up to {VERSION}. "
            "Upgrade Harkback to import it."
        )


def record_line(versions: Sequence[RecordRow]) -> Line:
    *earlier, newest = versions
    # A version can be forgotten apart from its record, along with the message that it came from.
    history = [
        _serialised(row, _VERSION_FIELDS if row.forgotten_at == newest.forgotten_at else _APART)
        for row in earlier
    ]
    return {**_serialised(newest, (*_RECORD_FIELDS, *_VERSION_FIELDS)), "history": history}


@validation.already_stored()
def read_record(line: Line) -> list[RecordRow]:
    """Return the record's versions, oldest first."""
    validation.known_fields(line, "A record", (*_RECORD_FIELDS, *_VERSION_FIELDS, "history"))
    shared = {
        "kind": line["kind"],
        "id": validation.label(line.get("id"), "id"),
        "session": validation.session_name(line.get("session")),
        "position": validation.optional_count(line.get("position"), "position") or 0,
        "source_id": validation.optional_label(line.get("source_id"), "source_id"),
    }
    inherited = {"forgotten_at": line.get("forgotten_at")}
    rows = [_version(shared, {**inherited, **given}) for given in [*_history(line, _APART), line]]
    _require_order(rows)
    return rows


def session_line(session: SessionRow, versions: Sequence[DetailsRow]) -> Line:
    return {
        "kind": "session",
        "session": session.name,
        **_serialised(session, _SESSION_FIELDS),
        "details": _serialised(versions[-1], _DETAILS_FIELDS) if versions else None,
        "history": [_serialised(details, _DETAILS_FIELDS) for details in versions[:-1]],
    }


@validation.already_stored()
def read_session(line: Line) -> tuple[SessionRow, list[DetailsRow]]:
    validation.known_fields(
        line, "A session", ("kind", "session", *_SESSION_FIELDS, "details", "history")
    )
    session = SessionRow(
        key=0,
        name=validation.session_name(line.get("session")),
        id=validation.label(line.get("id"), "id"),
        created_at=_required_time(line, "created_at"),
        updated_at=_required_time(line, "updated_at"),
        forgotten_at=_time(line, "forgotten_at"),
    )
    given = _history(line, _DETAILS_FIELDS)
    if line.get("details") is not None:
        given.append(validation.known_fields(line["details"], "details", _DETAILS_FIELDS))
    versions = [
        DetailsRow(
            **checked_session_details(
                {name: one.get(name) for name in SessionDetails.__annotations__}
            ),
            valid_from=_required_time(one, "valid_from"),
            valid_to=_time(one, "valid_to"),
            forgotten_at=_time(one, "forgotten_at"),
            activated_at=_time(one, "activated_at"),
        )
        for one in given
    ]
    _require_order(versions)
    return session, versions


def audit_line(entry: AuditRow) -> Line:
    return {
        "kind": "audit",
        **_serialised(entry, _AUDIT_FIELDS),
        "criteria": entry.criteria.split(),
    }


def read_audit(line: Line) -> AuditRow:
    validation.known_fields(line, "An audit entry", ("kind", *_AUDIT_FIELDS))
    return AuditRow(
        validation.label(line.get("id"), "id"),
        validation.choice(line.get("action"), "action", ("forget", "restore", "erase")),
        _required_time(line, "at"),
        " ".join(validation.labels(line.get("criteria"), "criteria")),
        *(validation.count(line.get(name), name) for name in _AUDIT_COUNTS),
    )


def tombstones_line(salt: str, digests: Sequence[str]) -> Line:
    return {"kind": "tombstones", "salt": salt, "digests": digests}


def read_tombstones(line: Line) -> tuple[str, list[str]]:
    validation.known_fields(line, "A line of tombstones", ("kind", "salt", "digests"))
    digests = validation.items(line.get("digests"), "digests")
    return validation.label(line.get("salt"), "salt"), [
        validation.label(d, "digests") for d in digests
    ]


def _version(shared: dict[str, Any], given: Line) -> RecordRow:
    kind, weight = shared["kind"], 1.0 if given.get("weight") is None else given["weight"]
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight <= 1:
        raise InvalidInputError(f"weight is {shown(weight)}. Use a number above 0, up to 1.")
    own: dict[str, Any] = {"details": checked_details(kind, given.get("details"))}
    if kind == "message":
        own["role"] = validation.choice(given.get("role"), "role", validation.ROLES)
        own["details"] = message_details(own["role"], given.get("details"))
        own["tokens"] = validation.optional_count(given.get("tokens"), "tokens")
    elif kind == "memory":
        own["type"] = validation.label(given.get("type"), "type").lower()
    if kind in ("message", "memory"):
        own["expires_at"] = _time(given, "expires_at")
    for name in ("role", "tokens", "type", "expires_at"):
        if name not in own and given.get(name) is not None:
            raise InvalidInputError(f"A record of kind {kind} has no {name}. Set it to null.")
    check_key = validation.file_path if kind == "file" else validation.optional_label
    blank = KINDS[kind].may_be_blank or (kind == "message" and bool(own["details"]))
    row = RecordRow(
        text=validation.text(given.get("text"), blank=blank),
        title=validation.optional_label(given.get("title"), "title"),
        key=check_key(given.get("key"), "key"),
        weight=float(weight),
        valid_from=_required_time(given, "valid_from"),
        valid_to=_time(given, "valid_to"),
        forgotten_at=_time(given, "forgotten_at"),
        **(shared | own | common_fields(given)),
    )
    row.at = _required_time(given, "at")
    if kind == "message" and row.tokens is None:
        row.tokens = estimated_tokens(row)
    return row


def _history(line: Line, known: Sequence[str]) -> list[Line]:
    given = [] if line.get("history") is None else line["history"]
    return [
        validation.known_fields(one, "A version", known)
        for one in validation.items(given, "history")
    ]


def _require_order(versions: Sequence[RecordRow | DetailsRow]) -> None:
    empty = any(one.valid_to is not None and one.valid_to <= one.valid_from for one in versions)
    if empty or any(
        earlier.valid_to is None or earlier.valid_to > later.valid_from
        for earlier, later in itertools.pairwise(versions)
    ):
        raise InvalidInputError(
            "Its versions overlap. Each needs a valid_to after its valid_from, and no later than "
            "the valid_from of the next."
        )


def _serialised(row: object, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in names}
    for name in _TIMES.intersection(names):
        if values[name] is not None:
            values[name] = validation.from_stored_time(values[name]).isoformat()
    return values


def _time(line: Line, name: str) -> int | None:
    return validation.stored_time(line.get(name), name)


def _required_time(line: Line, name: str) -> int:
    if (time := _time(line, name)) is None:
        raise InvalidInputError(f"{name} is missing. Give it as ISO 8601 text.")
    return time
