"""Recognise a conversation whose format has no ids, whatever its file is now called.

Its id is a digest of its opening, and a turn's id is that and its place. Where it parts from a
stored conversation with the same opening, it takes a new id, and so a session of its own.
"""

from harkback.core.writer import Writer
from harkback.memory.transfer.conversations import Conversation, Turn, digest
from harkback.memory.transfer.turn_rows import says_the_same
from harkback.storage.tables.imported import copies_of
from harkback.storage.tables.tombstones import Tombstones


def settle_ids(writer: Writer, conversation: Conversation, turns: list[Turn], redact: bool) -> None:
    """Fill in the turns' ids, and change the conversation's if it has to. A `part` is a place."""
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
    return bool(copies) and not any(says_the_same(copy, turn, redact) for copy in copies)
