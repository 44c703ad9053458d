"""Read mem0's JSON: what `get_all` or `history` returned, or its migration script's export."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harkback.errors import InvalidInputError, shown
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.mem0 import layout, versions
from harkback.transcripts.mem0.collected import Collected
from harkback.transcripts.mem0.history_db import is_event, read_events

_MIGRATION = "mem0_oss_qdrant_export"
_LISTS = ("results", "memories", "records")
_VALUES_SAMPLED = 20
_DEFAULT_LIMITS = (20, 100)
_UNDERSTOOD = {
    *("id", "memory", "metadata", *layout.PROMOTED, *layout.TIMES),
    *("hash", "score", "score_details", "source", "source_payload"),  # Derived from the others.
}

_Remark = Callable[[str], object]


def recognises(document: Document) -> bool:
    for entry in document.first_entries(_VALUES_SAMPLED):
        record = obj(entry.value)
        if record.get("kind") == _MIGRATION or record in ({"results": []}, {"memories": []}):
            return True
        if any(_is_item(obj(one)) or is_event(obj(one)) for one in _unwrapped(entry.value)):
            return True
    return False


def read(document: Document, collected: Collected) -> None:
    events: list[tuple[int | None, Json]] = []
    unknown, count = Counter[str](), 0
    loose = 0
    for line, value, _ in document.entries():
        loose += _is_item(obj(value))  # A list that is the whole file arrives item by item.
        for record in _unwrapped(value, partial(document.skip, line)):
            count += 1
            if is_event(obj(record)):
                events.append((line, record))
                continue
            try:
                unknown.update(_read_item(document, line, record, collected))
            except InvalidInputError as error:
                which = shown(record["id"]) if obj(record).get("id") else f"number {count:,}"
                document.error(line, f"The memory {which} is left out: {error}")
    if loose == count:
        _check_length(count, None, None, partial(document.skip, None))
    read_events(document, events, collected)
    if unknown:
        names = ", ".join(f"{shown(name)} ({n:,})" for name, n in unknown.most_common(5))
        document.skip(None, f"Fields that mem0's library lacks are kept as metadata: {names}.")
    if not (count or document.invalid_lines):
        document.skip(None, "It holds no memories.")


def _is_item(record: Json) -> bool:
    return "id" in record and isinstance(record.get("memory"), str)


def _unwrapped(
    value: object, remark: _Remark = lambda _: None, name: str | None = None
) -> Iterator[Any]:
    """Yield the records in a call's result, a list of those, or a dictionary of them by user.

    `name` is the key that the value is under.
    """
    fields = obj(value)
    if isinstance(value, list):
        yield from _listed(value, None, remark, name)
    elif _is_result(fields):
        yield from _in_result(fields, remark, name)
    elif fields and all(isinstance(each, dict | list) for each in fields.values()):
        for user, each in fields.items():
            yield from _unwrapped(each, remark, user)
    else:
        yield value


def _is_result(fields: Json) -> bool:
    return "memory" not in fields and any(isinstance(fields.get(name), list) for name in _LISTS)


def _in_result(result: Json, remark: _Remark, name: str | None) -> Iterator[Any]:
    """Read every field, since this may be a dictionary by user, one of whom is called `results`."""
    is_migration = result.get("kind") == _MIGRATION
    if is_migration and result.get("version") != 1:
        remark(f"Its version is {shown(result.get('version'))}, and is read as 1.")
    totals = (result.get(field) for field in ("record_count", "count"))
    total = next((each for each in totals if isinstance(each, int)), None)
    for field, value in result.items():
        if field in _LISTS and isinstance(value, list):
            yield from _listed(value, total, remark, name)
        elif any("memory" in obj(one) or is_event(obj(one)) for one in _unwrapped(value)):
            yield from _unwrapped(value, remark, field)
        elif field == "relations" and value:
            remark("The relations of mem0's graph are not imported.")
        elif not is_migration and isinstance(value, dict | list) and any(_unwrapped(value)):
            remark(f"What is under {shown(field)} is not memories, and is left out.")


def _listed(
    records: list[Any], total: int | None, remark: _Remark, name: str | None
) -> Iterator[Any]:
    if total is not None or any(_is_item(obj(one)) for one in records):
        _check_length(len(records), total, name, remark)
    for one in records:
        yield from _unwrapped(one, remark, name)


def _check_length(length: int, total: int | None, name: str | None, remark: _Remark) -> None:
    subject = "It" if name is None else f"The list under {shown(name)}"
    if total is not None and total > length:
        remark(f"{subject} holds {length:,} of {total:,} memories. Import the rest too.")
    elif total is None and length in _DEFAULT_LIMITS:
        remark(
            f"{subject} holds {length} memories, where `get_all` stops by default. "
            "If mem0 has more, save it again with a higher top_k or limit."
        )


def _read_item(document: Document, line: int, item: object, collected: Collected) -> list[str]:
    """Collect one memory, and return the names of its fields that are not mem0's."""
    if not (isinstance(item, dict) and _is_item(item)):
        raise InvalidInputError("It needs an id, and its text under memory.")
    if not isinstance(item.get("metadata"), dict | None):
        raise InvalidInputError("Its metadata is not a JSON object.")
    extra = {n: v for n, v in item.items() if n not in _UNDERSTOOD and v not in (None, [], {})}
    payload = extra | layout.without_identity(obj(item.get("metadata")))
    fields = obj(item.get("source_payload")) | item
    payload |= {n: fields[n] for n in layout.PROMOTED if fields.get(n) not in (None, "")}
    for name in versions.ids_of(payload):
        payload[name] = _scope_id(document, line, name, payload[name])
    if (expiry := payload.pop("expiration_date", None)) is not None:
        try:
            payload["expiration_date"] = str(layout.last_day(expiry))
        except ValueError:
            document.skip(line, f"The expiry {shown(expiry)} is not a date. mem0 ignores it too.")
    created, updated = (
        document.time(item.get(name), line, versions.WITHOUT_A_TIME) for name in layout.TIMES
    )
    row = versions.version(collected.root, item["memory"], payload, created, updated)
    collected.known(item["id"], document.name, line).exported[row.valid_from] = row
    return list(extra)


def _scope_id(document: Document, line: int, name: str, id: object) -> str:
    if type(id) not in (str, int):
        raise InvalidInputError(f"Its {name} is {shown(id)}. Make it a string.")
    if (text := str(id)) != text.strip():
        # Trimming it would give one owner's memories to another.
        document.skip(line, f"The {name} {shown(id)} has space around it, so no search names it.")
    return text
