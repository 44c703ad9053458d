"""Read a conversation from a ChatGPT export: a tree whose edits and regenerations are siblings."""

import re
from collections.abc import Iterator

from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats import trees, turns
from harkback.transcripts.formats.fields import first_of, label, latest, safe_id, string

_NOISE = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")
# Lenticular brackets are also Chinese and Japanese punctuation, so only a dagger makes a citation.
_CITATION = re.compile(r" ?【[^【】†]{1,40}†[^【】]{0,500}】")
_MARKER = re.compile("\ue200(\\w*+)\ue202?([^\ue200\ue201]*)\ue201|[\ue203\ue204\ue206]")


def recognises(record: Json) -> bool:
    return isinstance(record.get("mapping"), dict) and (
        "current_node" in record or any("message" in obj(n) for n in record["mapping"].values())
    )


def read(document: Document, line: int, record: Json) -> Iterator[Part]:
    nodes = {id: obj(node) for id, node in record["mapping"].items()}
    times = {
        id: document.time(obj(node.get("message")).get("create_time"), line)
        for id, node in nodes.items()
    }
    parents = {id: string(node.get("parent")) for id, node in nodes.items()}
    current = string(record.get("current_node"))
    path = trees.branch(parents, current if current in nodes else trees.newest_leaf(parents, times))
    began = document.time(record.get("create_time"), line)
    id = safe_id(first_of(record, "conversation_id", "id")) or digest(*path[:3], repr(began))
    made: list[Turn] = []
    call_id, model = None, record.get("default_model_slug")
    for node_id in path:
        message = obj(nodes[node_id].get("message"))
        base = Turn(id=f"{id}/{safe_id(node_id)}", at=times[node_id], line=line)
        for turn in _turns(base, message, safe_id(node_id), call_id):
            made.append(turn)
            if turn.role != "tool":
                call_id = safe_id(node_id) if turn.details else None
        model = obj(message.get("metadata")).get("model_slug") or model
    conversation = Conversation(
        source="chatgpt",
        id=id,
        file=document.name,
        title=label(record.get("title")),
        model=label(model),
        began=began,
        updated=latest([*times.values(), began, document.time(record.get("update_time"), line)]),
        kept={f"{id}/{safe_id(node_id)}" for node_id in path} if made else None,
    )
    yield Part(conversation, made)


def _turns(base: Turn, message: Json, id: str, call_id: str | None) -> list[Turn]:
    content, metadata = obj(message.get("content")), obj(message.get("metadata"))
    role, recipient = obj(message.get("author")).get("role"), message.get("recipient") or "all"
    is_hidden = metadata.get("is_visually_hidden_from_conversation")
    # Reasoning models of 2024 wrote their thinking as a tool's message, under a caption.
    is_thinking = role == "tool" and call_id is None and "finished_text" in metadata
    if is_hidden or is_thinking or content.get("content_type") in _NOISE:
        return []
    text = _text(content)
    if role == "tool" and text:
        failed = content.get("content_type") == "system_error"
        return [turns.result(base, call_id or id, text, "error" if failed else "success")]
    if role == "assistant" and recipient != "all":
        return turns.message(base, role, "", [turns.call(id, recipient, text)])
    if role == "assistant":
        return turns.message(base, role, _without_citations(text))
    is_typed = role == "user" and not metadata.get("is_user_system_message")
    return turns.message(base, "user", text) if is_typed else []


def _text(content: Json) -> str:
    parts = content.get("parts")
    if not isinstance(parts, list):
        parts = [content.get(name) for name in ("title", "url", "text", "result")]
    # An object among the parts is a picture, or a transcription of speech.
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str) and text.strip())


def _without_citations(text: str) -> str:
    text = _CITATION.sub("", text) if "†" in text else text
    return _MARKER.sub(_marker_text, text) if "\ue200" in text or "\ue203" in text else text


def _marker_text(marker: re.Match[str]) -> str:
    """Return the name for an entity's marker. Other markers are citations, and are dropped."""
    entity = parse_embedded(marker[2]) if marker[1] == "entity" else None
    return string(entity[1]) if isinstance(entity, list) and len(entity) > 1 else ""
