"""Identify conversations by their content, for formats that have no ids.

A conversation's id is a digest of its first exchange, and a turn's is that plus its position. If
it diverges from a stored conversation that starts the same way, it gets a new id and so a new
session.
"""

from harkback.core.redaction import could_be_redacted
from harkback.core.writer import Writer
from harkback.memory.transfer.conversations import Conversation, Turn, digest
from harkback.memory.transfer.turn_rows import has_same_content
from harkback.storage import all_of
from harkback.storage.tables.imported import copies_of
from harkback.storage.tables.records import load_versions, to_json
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
    if not copies or any(has_same_content(copy, turn, redact) for copy in copies):
        return False
    # Another release may have drawn its markers around other parts of the same turn.
    rows = load_versions(writer.tx, [copy.version for copy in copies], all_of()).values()
    return not any(
        could_be_redacted(row.text, turn.text)
        and could_be_redacted(to_json(row.details), to_json(turn.details))
        for row in rows
    )
