"""Read mem0's JSON: what `get_all` or `history` returned, or its migration script's export."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from harkback.errors import InvalidInputError, shown
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats.fields import first_of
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
    for line, value, _ in document.entries():
        _check_wrapper(document, line, obj(value))
        for record in _unwrapped(value):
            count += 1
            if is_event(obj(record)):
                events.append((line, record))
                continue
            try:
                unknown.update(_read_item(document, line, record, collected))
            except InvalidInputError as error:
                which = shown(record["id"]) if obj(record).get("id") else f"number {count:,}"
                document.error(line, f"The memory {which} is left out: {error}")
    read_events(document, events, collected)
    if unknown:
        names = ", ".join(f"{shown(name)} ({n:,})" for name, n in unknown.most_common(5))
        document.skip(None, f"Fields that mem0's library lacks are kept as metadata: {names}.")
    if not (count or document.invalid_lines):
        document.skip(None, "It holds no memories.")


def _is_item(record: Json) -> bool:
    return "id" in record and isinstance(record.get("memory"), str)


def _list_in(record: Json) -> list[Any] | None:
    lists = (record[name] for name in _LISTS if isinstance(record.get(name), list))
    return None if "memory" in record else next(lists, None)


def _unwrapped(value: object) -> Iterator[Any]:
    """Yield the records in a call's result, a list of those, or a dictionary of them by user."""
    inner = _list_in(value) if isinstance(value, dict) else value
    if (
        inner is None
        and obj(value)
        and all(isinstance(v, dict | list) for v in obj(value).values())
    ):
        inner = list(obj(value).values())
    if not isinstance(inner, list):
        yield value
        return
    for one in inner:
        yield from _unwrapped(one)


def _check_wrapper(document: Document, line: int, wrapper: Json) -> None:
    if (records := _list_in(wrapper)) is None:
        return
    total = first_of(wrapper, "record_count", "count")
    if wrapper.get("kind") == _MIGRATION and wrapper.get("version") != 1:
        document.skip(line, f"Its version is {shown(wrapper.get('version'))}, and is read as 1.")
    if isinstance(total, int) and total > len(records):
        document.skip(
            line, f"It holds {len(records):,} of {total:,} memories. Import the rest too."
        )
    elif total is None and len(records) in _DEFAULT_LIMITS:
        document.skip(
            line,
            f"It holds {len(records)} memories, where `get_all` stops by default. "
            "If mem0 has more, save it again with a higher top_k or limit.",
        )
    if wrapper.get("relations"):
        document.skip(line, "The relations of mem0's graph are not imported.")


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
    created, updated = (document.time(item.get(name), line) for name in layout.TIMES)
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
