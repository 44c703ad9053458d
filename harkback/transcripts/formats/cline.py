"""Read the sessions of Cline's command line and SDK: `ID.messages.json`, beside `ID.json`."""

from collections.abc import Iterator
from pathlib import Path

from harkback.memory.transfer.conversations import Part, Turn
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, tags, turns
from harkback.transcripts.formats.fields import digest_of, first_of, label, safe_id, string, turn_id

SOURCE = "cline"
_SUFFIX = ".messages.json"
_AGENTS = ("lead", "subagent", "teammate")
_NOTICES = ("[SYSTEM]", "[TASK RESUMPTION]", "The user approved switching to act mode.")


def recognises(document: Document, record: Json) -> bool:
    """Other programs save lists of messages too, so this takes a sign that only Cline gives."""
    if not isinstance(record.get("messages"), list):
        return False
    if record.get("agent") in _AGENTS and {"sessionId", "updated_at"} <= record.keys():
        return True
    if not ((path := document.source.path) and path.name.endswith(_SUFFIX)):
        return False
    return bool(_id_in(path)) or b"<user_input mode=" in document.source.head()


def _id_in(path: Path | None) -> str:
    return safe_id(path.parent.name) if path and path.name == path.parent.name + _SUFFIX else ""


def read(document: Document) -> Iterator[Part]:
    about, messages = document.heading(), list[tuple[int, Json]]()
    for line, value, _ in document.entries():
        if "role" in (record := obj(value)):  # A large file comes message by message.
            messages.append((line, record))
        else:
            about |= record
            messages += [(line, message) for message in objects(record.get("messages"))]
    path, opening = document.source.path, [one for _, one in messages[:1]]
    id = safe_id(about.get("sessionId")) or _id_in(path) or document.guessed(digest_of(opening))
    parent = safe_id(obj(about.get("origin")).get("parentThreadId"))
    if not parent and about.get("agent") in ("subagent", "teammate") and path:
        parent = safe_id(path.parent.name)
    manifest = obj(document.beside(path.parent / f"{parent or id}.json")) if path else {}
    chat = chats.conversation(document, SOURCE, id, first_of(manifest, "cwd", "workspace_root"))
    chat.updated = document.time(about.get("updated_at"), None)
    if parent:
        chats.delegated_by(parent, chat, id.removeprefix(f"{parent}__").removeprefix("agent_"))
    else:
        chat.title = label(obj(manifest.get("metadata")).get("title"))
        chat.began = document.time(manifest.get("started_at"), None)
    made: list[Turn] = []
    has_gaps = False
    for number, (line, message) in enumerate(messages):
        at, own = document.time(message.get("ts"), line), safe_id(message.get("id"))
        # A restored checkpoint is a new session, whose copies keep their ids and times.
        base = Turn(
            id=f"{own}.{at}" if own and at else turn_id(id, own or number), at=at, line=line
        )
        if message.get("role") in ("user", "assistant"):
            chats.count_unknown(document, line, message.get("content"))
            made += turns.numbered(_turns(base, message))
        else:
            document.unknown(line, message.get("role"))
        chat.model = label(obj(message.get("modelInfo")).get("id")) or chat.model
        has_gaps |= string(obj(message.get("metadata")).get("kind")).startswith("compaction")
    return chats.snapshot(document, chat, made, has_gaps=has_gaps)


def _turns(base: Turn, message: Json) -> list[Turn]:
    metadata, content = obj(message.get("metadata")), message.get("content")
    if metadata.get("displayRole") or metadata.get("kind") == "compaction_summary":
        return []
    content = list(map(_with_plain_result, content)) if isinstance(content, list) else content
    made = list(turns.block_turns(base, message["role"], content))
    if message["role"] == "assistant":
        # An unattended run gives its answer as the argument of its last call.
        calls = (call for call in objects(content) if call.get("name") == "submit_and_exit")
        answers = [string(obj(call.get("input")).get("summary")) for call in calls]
        return turns.message(base, "assistant", "\n\n".join(answers)) + made
    texts = map(_typed_text, turns.text_blocks(content) if metadata.get("userRunSpan") != 0 else [])
    results = [turn for turn in made if turn.role == "tool"]
    return results + turns.message(base, "user", "\n\n".join(filter(None, texts)))


def _typed_text(text: str) -> str:
    text = tags.without(text, "mode_notice", "environment_details", "hook_context")
    text = tags.unwrapped(text, "user_input", "user_command") or text
    return "" if text.startswith(_NOTICES) else text


def _with_plain_result(block: object) -> object:
    """A tool that takes several files or commands returns an entry for each."""
    entries = [entry for entry in objects(obj(block).get("content")) if "query" in entry]
    if not entries:
        return block
    texts = [turns.text_of(first_of(entry, "result", "error")) for entry in entries]
    failed = any(entry.get("success") is False for entry in entries)
    return obj(block) | {"content": texts, "is_error": failed}
