"""Read one OpenCode chat, in the shape of `opencode export`. Its other stores are given it too."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from harkback.memory.transfer.conversations import Part, Turn, digest
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, turns
from harkback.transcripts.formats.fields import digest_of, first_of, label, latest, safe_id, string

SOURCE = "opencode"
_PARTS = (
    *("text", "tool", "reasoning", "step-start", "step-finish", "snapshot", "patch", "file"),
    *("agent", "subtask", "compaction", "retry"),
)
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")


def recognises(record: Json) -> bool:
    messages = record.get("messages")
    has_parts = all("info" in message for message in objects(messages)[:1])
    return "id" in obj(record.get("info")) and isinstance(messages, list) and has_parts


def read(document: Document, line: int | None, record: Json) -> Iterator[Part]:
    return read_chat(document, line, record["info"], objects(record["messages"]))


def read_chat(
    document: Document, line: int | None, about: Json, messages: Iterable[Json]
) -> Iterator[Part]:
    id = safe_id(about.get("id")) or document.guessed(digest_of(about))
    chat = chats.conversation(document, SOURCE, id, about.get("directory"))
    chat.title = None if _UNTITLED.match(string(about.get("title"))) else label(about.get("title"))
    chat.began = document.time(obj(about.get("time")).get("created"), line)
    chat.updated = document.time(obj(about.get("time")).get("updated"), line)
    if parent := safe_id(about.get("parentID")):
        chats.delegated_by(parent, chat)
    made: list[Turn] = []
    exchange, number = id, 0
    for info, parts in _until_reverted(messages, obj(about.get("revert"))):
        at = document.time(obj(info.get("time")).get("created"), line)
        chat.updated, chat.model = (
            latest((chat.updated, at)),
            label(info.get("modelID")) or chat.model,
        )
        for kind in (part.get("type") for part in parts if part.get("type") not in _PARTS):
            document.unknown(line, kind)
        number += 1
        if info.get("role") == "user":
            text = "\n\n".join(filter(None, map(_text, parts)))
            # A fork gives new ids to the messages that it copies, but keeps their times.
            origin = str(at) if at else f"{id}/{info.get('id')}"
            exchange, number = digest(origin, text), 0
            # A command that runs in a sub-agent has what was typed after it only in its task.
            tasks = [part.get("prompt") for part in parts if part.get("type") == "subtask"]
            base = Turn(id=exchange, at=at, line=line)
            made += turns.message(base, "user", text or turns.text_of(tasks))
        elif info.get("role") != "assistant":
            document.unknown(line, info.get("role"))
        elif info.get("summary") is not True:
            made += _reply(Turn(id=f"{exchange}.{number}", at=at, line=line), parts)
    return chats.snapshot(document, chat, made)


def _until_reverted(messages: Iterable[Json], revert: Json) -> Iterator[tuple[Json, list[Json]]]:
    """An undo only marks a place. What follows it is deleted at the next prompt."""
    for message in messages:
        info, parts = obj(message.get("info")), objects(message.get("parts"))
        if revert.get("messageID") and info.get("id") == revert["messageID"]:
            if revert.get("partID"):
                yield info, list(takewhile(lambda part: part.get("id") != revert["partID"], parts))
            return
        yield info, parts


def _reply(base: Turn, parts: list[Json]) -> list[Turn]:
    made: list[Turn] = []
    for number, part in enumerate(parts):
        own, kind = replace(base, id=f"{base.id}.{number}"), part.get("type")
        if kind == "text":
            made += turns.message(own, "assistant", _text(part))
        elif kind == "tool":
            made += _tool_turns(own, part)
    return made


def _tool_turns(base: Turn, part: Json) -> list[Turn]:
    state = obj(part.get("state"))
    call = turns.call(part.get("callID"), part.get("tool"), state.get("input"))
    made = turns.message(base, "assistant", "", [call])
    if state.get("status") in ("completed", "error"):
        status = "error" if state["status"] == "error" else "success"
        made.append(turns.result(base, call["id"], first_of(state, "output", "error"), status))
    return turns.numbered(made)


def _text(part: Json) -> str:
    is_said = part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    return string(part.get("text")) if is_said else ""
