"""Read Antigravity's transcripts: numbered steps, in which a tool's result names no call."""

import re
from collections.abc import Iterator
from pathlib import Path

from harkback.memory.transfer.conversations import Part, Turn
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, folders, tags, turns
from harkback.transcripts.formats.copies import is_lesser_copy
from harkback.transcripts.formats.fields import digest_of, label, latest, safe_id, string

SOURCE = "antigravity"
_USER, _MODEL = "USER_EXPLICIT", "MODEL"
_NOT_SAID = ("SYSTEM", "USER_IMPLICIT")
_TIMING = re.compile(r"(?:(?:Created|Completed) At: .*\n?)*")


def recognises(record: Json) -> bool:
    is_step = "created_at" in record or "step_index" in record
    return is_step and record.get("source") in (_USER, _MODEL) and "role" not in record


def read(document: Document) -> Iterator[Part]:
    if is_lesser_copy(document):
        return
    steps, path = _live_steps(document), document.source.path
    home = path.parents[2] if path and path.parent.parent.name == ".system_generated" else None
    opening = [(document.time(s.get("created_at"), n), s.get("content")) for _, n, s in steps[:1]]
    id = (home and safe_id(home.name)) or digest_of(opening)
    made: list[Turn] = []
    waiting: list[str] = []
    updated = None
    for number, line, step in steps:
        at = document.time(step.get("created_at"), line)
        updated = latest((updated, at))
        # After a rewind, another step gets the same number.
        made += _turns(Turn(id=f"{id}/{number}.{at}", at=at, line=line), number, step, waiting)
    folder, title = _listed(document, home) if home else (None, None)
    chat = chats.conversation(document, SOURCE, id, folder or _folder_in(document, steps, made))
    chat.title, chat.updated = title, updated
    if home and (link := next(home.parent.glob(f"*/.system_generated/subagents/{id}.json"), None)):
        chats.delegated_by(safe_id(link.parents[2].name), chat)
    yield from chats.snapshot(chat, made, is_whole=not document.invalid_lines)


def _live_steps(document: Document) -> list[tuple[int, int, Json]]:
    steps: dict[int, tuple[int, int, Json]] = {}
    for position, (line, value, _) in enumerate(document.entries()):
        step = obj(value)
        number = step["step_index"] if type(step.get("step_index")) is int else position
        if step.get("source") not in (_USER, _MODEL, *_NOT_SAID):
            document.unknown(line, step.get("source"))
            continue
        if step["source"] == _USER and number in steps and steps[number][2] != step:
            steps = {earlier: one for earlier, one in steps.items() if earlier < number}
        steps[number] = number, line, step
    return [steps[number] for number in sorted(steps)]


def _turns(base: Turn, number: int, step: Json, waiting: list[str]) -> list[Turn]:
    """`waiting` holds the calls whose results are still to come, in order."""
    text, kind = string(step.get("content")), step.get("type")
    if step["source"] == _USER and kind in (None, "USER_INPUT"):
        text = tags.without(text, "ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
        typed = tags.inside(text, "USER_REQUEST")
        return turns.message(base, "user", text if typed is None else typed)
    if step["source"] != _MODEL:
        return []
    if kind in (None, "PLANNER_RESPONSE") or step.get("tool_calls"):
        calls = [
            turns.call(f"step-{number}.{n}", call.get("name"), _decoded(call.get("args")))
            for n, call in enumerate(objects(step.get("tool_calls")))
        ]
        waiting[:] = [call["id"] for call in calls]
        return turns.message(base, "assistant", text, calls)
    status = "error" if step.get("status") == "ERROR" else "success"
    return [turns.result(base, waiting and waiting.pop(0), _TIMING.sub("", text, 1), status)]


def _decoded(arguments: object) -> object:
    """`transcript.jsonl` writes each argument as JSON once more, and the full one does not."""
    if not any(string(value).startswith('"') for value in obj(arguments).values()):
        return arguments
    parsed = {name: parse_embedded(string(value)) for name, value in obj(arguments).items()}
    return {name: obj(arguments)[name] if new is None else new for name, new in parsed.items()}


def _listed(document: Document, home: Path) -> tuple[object, str | None]:
    """Return the folder and title that Antigravity's indexes have for a chat."""
    cache = home.parent.parent / "cache"
    listed = obj(obj(document.beside(cache / "conversation_metadata.json")).get("conversations"))
    summary = obj(obj(listed.get(home.name)).get("summary"))
    named = summary.get("WorkspaceURIs")
    if not (named and isinstance(named, list)):
        latest_chats = obj(document.beside(cache / "last_conversations.json"))
        named = [folder for folder, id in latest_chats.items() if id == home.name]
    return next(iter(named), None), label(summary.get("Title"))


def _folder_in(document: Document, steps: list[tuple[int, int, Json]], made: list[Turn]) -> object:
    """Return the folder that the first prompt names, or the one project that commands ran in."""
    first = string(steps[0][2].get("content")) if steps else ""
    if named := obj(parse_embedded(tags.inside(first, "ADDITIONAL_METADATA") or "")).get("cwd"):
        return named
    calls = (call for turn in made for call in turn.details.get("tool_calls", ()))
    used = filter(None, (label(obj(call["arguments"]).get("Cwd")) for call in calls))
    by_prefix = {document.prefix_of(one): one for one in used if folders.is_absolute(one)}
    return next(iter(by_prefix.values())) if len(by_prefix) == 1 else None
