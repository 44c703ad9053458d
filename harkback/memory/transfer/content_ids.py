"""Identify conversations by their content, for formats that have no ids.

A conversation's id is a digest of its first exchange, and a turn's is that plus its position. If
it diverges from a stored conversation that starts the same way, it gets a new id and so a new
session.
"""

from harkback.core.writer import Writer
from harkback.memory.transfer.conversations import Conversation, Turn, digest
from harkback.memory.transfer.turn_rows import has_same_content
from harkback.storage.tables.imported import copies_of
from harkback.storage.tables.tombstones import Tombstones


def assign_ids(writer: Writer, conversation: Conversation, turns: list[Turn], redact: bool) -> None:
    """Set each turn's id, and change the conversation's where it diverges from the store."""
    tombstones = Tombstones(writer.tx, writer.space)

    def was_imported(turn: Turn, id: str) -> bool:
        turn.id = id
        source_id = conversation.source_id(turn)
        copies = copies_of(writer.tx, writer.space, [source_id])
        return bool(copies) or tombstones.has("source", source_id)

    for turn in turns:
        opening = conversation.opening_id or conversation.id
        is_first = turn.part == "0"
        if is_first and not was_imported(turn, conversation.id) and was_imported(turn, opening):
            conversation.id = opening
        fork = digest(conversation.id, turn.part, turn.text, repr(turn.details))
        if was_imported(turn, fork) or _contradicts(writer, conversation, turn, redact):
            conversation.id = fork
        turn.id = conversation.id


def _contradicts(writer: Writer, conversation: Conversation, turn: Turn, redact: bool) -> bool:
    turn.id = conversation.id
    source_id = conversation.source_id(turn)
    copies = copies_of(writer.tx, writer.space, [source_id])[source_id]
    return bool(copies) and not any(has_same_content(copy, turn, redact) for copy in copies)
