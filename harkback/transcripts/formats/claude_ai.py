"""Read a conversation from a Claude.ai export."""

import re
from collections.abc import Iterator
from itertools import pairwise

from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_values import Json, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import trees, turns
from harkback.transcripts.formats.fields import first_of, label, latest, safe_id, string

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_THINKING = re.compile(r"<antThinking>[^<]*(?:<(?!/?antThinking>)[^<]*)*</antThinking>\s*")
_UNSUPPORTED = "```\nThis block is not supported on your current device yet.\n```"


def recognises(record: Json) -> bool:
    return isinstance(record.get("chat_messages"), list)


def read(document: Document, line: int, record: Json) -> Iterator[Part]:
    messages = {
        safe_id(message.get("uuid")) or str(number): message
        for number, message in enumerate(objects(record["chat_messages"]))
    }
    times = {id: document.time(one.get("created_at"), line) for id, one in messages.items()}
    began = document.time(record.get("created_at"), line)
    id = safe_id(first_of(record, "uuid", "id")) or digest(repr(record["chat_messages"][:1]))
    path = _live_branch(record, messages, times)
    made = [
        turn
        for one in path
        for base in [Turn(id=f"{id}/{one}", at=times[one], line=line)]
        for turn in turns.numbered(list(_turns(document, base, messages[one])))
    ]
    conversation = Conversation(
        source="claude-ai",
        id=id,
        file=document.name,
        title=label(record.get("name")),
        model=label(record.get("model")),
        began=began,
        updated=latest([*times.values(), began]),
        kept={f"{id}/{one}" for one in path} if made else None,
    )
    yield Part(conversation, made)


def _live_branch(
    record: Json, messages: dict[str, Json], times: dict[str, int | None]
) -> list[str]:
    parents = {id: safe_id(one.get("parent_message_uuid")) for id, one in messages.items()}
    if not any(parent in messages for parent in parents.values()):
        return list(messages)
    leaf = safe_id(record.get("current_leaf_message_uuid"))
    if leaf not in messages:
        leaf = trees.newest_leaf(parents, times) or max(messages, key=lambda id: times[id] or 0)
    # A message without a link, or with one to a message that is gone, follows the one before it.
    for before, id in pairwise(messages):
        link = messages[id].get("parent_message_uuid", "missing")
        is_root = link is None or parents[id].startswith("00000000-")
        if not is_root and parents[id] not in messages:
            parents[id] = before
    return trees.branch(parents, leaf)


def _turns(document: Document, base: Turn, message: Json) -> Iterator[Turn]:
    sender = string(first_of(message, "sender", "role"))
    if (role := _ROLES.get(sender.lower())) is None:
        document.unknown(base.line, sender or None)
        return
    made = list(turns.block_turns(base, role, message.get("content")))
    has_thinking = any(block.get("type") == "thinking" for block in objects(message.get("content")))
    # The plain text repeats the blocks, thinking included.
    if not made and not has_thinking:
        made = turns.message(base, role, string(message.get("text")).replace(_UNSUPPORTED, ""))
    for turn in made:
        if turn.role == "assistant":
            turn.text = _THINKING.sub("", turn.text).strip()
        if turn.text or turn.details:
            yield turn
    # A pasted document should be searchable, but the user did not type it, so its role is tool.
    for attachment in objects(message.get("attachments")):
        if content := string(attachment.get("extracted_content")).strip():
            name = string(attachment.get("file_name"))
            yield from turns.message(base, "tool", f"{name}\n{content}".strip())
