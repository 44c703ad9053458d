"""Read Antigravity's transcripts: numbered steps, in which a tool's result names no call."""

import re
from collections import deque
from collections.abc import Iterator
from heapq import heappop, heappush
from pathlib import Path

from harkback.memory.transfer.conversations import Part, Turn
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, folders, message_lists, tags, turns
from harkback.transcripts.formats.copies import passes_over
from harkback.transcripts.formats.fields import digest_of, label, latest, safe_id, string

SOURCE = "antigravity"
_USER, _MODEL = "USER_EXPLICIT", "MODEL"
_NOT_SAID = ("SYSTEM", "USER_IMPLICIT")
_TIMING = re.compile(r"(?:(?:Created|Completed) At: .*\n?)*")


def recognises(record: Json) -> bool:
    is_step = "created_at" in record or "step_index" in record
    has_speaker = "role" in record or message_lists.is_message(record)
    return is_step and record.get("source") in (_USER, _MODEL) and not has_speaker


def read(document: Document) -> Iterator[Part]:
    if passes_over(document):
        return
    steps, path = _live_steps(document), document.source.path
    home = path.parents[2] if path and path.parent.parent.name == ".system_generated" else None
    opening = [(document.time(s.get("created_at"), n), s.get("content")) for _, n, s in steps[:1]]
    id = (home and safe_id(home.name)) or document.guessed(digest_of(opening))
    made: list[Turn] = []
    waiting: deque[str] = deque()
    updated = None
    for number, line, step in steps:
        at = document.time(step.get("created_at"), line)
        updated = latest((updated, at))
        # After a rewind, another step gets the same number.
        base = Turn(id=f"{id}/{number}.{at}", at=at, line=line)
        made += _turns(document, base, number, step, waiting)
    listed = document.once(_listed, home.parent) if home else {}
    folder, title = listed.get(id, (None, None))
    chat = chats.conversation(document, SOURCE, id, folder or _folder_in(document, steps, made))
    chat.title, chat.updated = title, updated
    if home and (parent := document.once(_parents, home.parent).get(id)):
        chats.delegated_by(parent, chat)
    yield from chats.snapshot(document, chat, made)


def _live_steps(document: Document) -> list[tuple[int, int, Json]]:
    steps: dict[int, tuple[int, int, Json]] = {}
    highest_first: list[int] = []
    for position, (line, value, _) in enumerate(document.entries()):
        step = obj(value)
        number = step["step_index"] if type(step.get("step_index")) is int else position
        if step.get("source") not in (_USER, _MODEL, *_NOT_SAID):
            document.unknown(line, step.get("source"))
            continue
        if step["source"] == _USER and number in steps and steps[number][2] != step:
            while highest_first and -highest_first[0] >= number:
                steps.pop(-heappop(highest_first), None)
        heappush(highest_first, -number)
        steps[number] = number, line, step
    return [steps[number] for number in sorted(steps)]


def _turns(
    document: Document, base: Turn, number: int, step: Json, waiting: deque[str]
) -> list[Turn]:
    """`waiting` holds the calls whose results are still to come, in order."""
    text, kind = string(step.get("content")), step.get("type")
    if step["source"] == _USER:
        text = tags.without(text, "ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
        if (typed := tags.unwrapped(text, "USER_REQUEST")) is not None:
            return turns.message(base, "user", typed)
        if kind in (None, "USER_INPUT"):
            return turns.message(base, "user", text)
        document.unknown(base.line, kind)
    if step["source"] != _MODEL:
        return []
    if kind in (None, "PLANNER_RESPONSE") or step.get("tool_calls"):
        calls = [
            turns.call(f"step-{number}.{n}", call.get("name"), _decoded(call.get("args")))
            for n, call in enumerate(objects(step.get("tool_calls")))
        ]
        waiting.clear()
        waiting += [call["id"] for call in calls]
        return turns.message(base, "assistant", text, calls)
    status = "error" if step.get("status") == "ERROR" else "success"
    return [turns.result(base, waiting and waiting.popleft(), _TIMING.sub("", text, 1), status)]


def _decoded(arguments: object) -> object:
    """`transcript.jsonl` writes each argument as JSON once more, and the full one does not."""
    if not any(string(value).startswith('"') for value in obj(arguments).values()):
        return arguments
    parsed = {name: parse_embedded(string(value)) for name, value in obj(arguments).items()}
    return {name: obj(arguments)[name] if new is None else new for name, new in parsed.items()}


def _listed(document: Document, brain: Path) -> dict[str, tuple[object, str | None]]:
    """Return the folder and title that Antigravity's indexes have for each chat."""
    cache = brain.parent / "cache"
    last_chats = obj(document.beside(cache / "last_conversations.json"))
    folder_of = {string(id): folder for folder, id in reversed(last_chats.items())}
    about = obj(obj(document.beside(cache / "conversation_metadata.json")).get("conversations"))
    listed = dict[str, tuple[object, str | None]]()
    for id in about.keys() | folder_of.keys():
        summary = obj(obj(about.get(id)).get("summary"))
        named = summary.get("WorkspaceURIs")
        folder = named[0] if named and isinstance(named, list) else folder_of.get(id)
        listed[id] = folder, label(summary.get("Title"))
    return listed


def _parents(_: Document, brain: Path) -> dict[str, str]:
    links = brain.glob("*/.system_generated/subagents/*.json")
    return {link.stem: safe_id(link.parents[2].name) for link in links}


def _folder_in(document: Document, steps: list[tuple[int, int, Json]], made: list[Turn]) -> object:
    """Return the folder that the first prompt names, or the one project that commands ran in."""
    first = string(steps[0][2].get("content")) if steps else ""
    if named := obj(parse_embedded(tags.inside(first, "ADDITIONAL_METADATA") or "")).get("cwd"):
        return named
    calls = (call for turn in made for call in turn.details.get("tool_calls", ()))
    used = filter(None, (label(obj(call["arguments"]).get("Cwd")) for call in calls))
    by_prefix = {document.prefix_of(one): one for one in used if folders.is_absolute(one)}
    return next(iter(by_prefix.values())) if len(by_prefix) == 1 else None
