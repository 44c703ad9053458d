"""Tie each turn that earlier releases skipped to the next one that they stored.

A chat that was deleted back then left no mark of the skipped turn. But if the next one is deleted,
the skipped one was in the file by then, whatever its time says.
"""

from collections.abc import Iterable, Iterator

from harkback.memory.transfer.conversations import Conversation, Part, Turn


def tied_to_next(parts: Iterable[Part]) -> Iterator[Part]:
    waiting: dict[Conversation, list[Turn]] = {}
    for conversation, turns in parts:
        ready, held = [], waiting.pop(conversation, [])
        for turn in turns:
            if turn.was_skipped or (held and turn.kind != "message"):
                held.append(turn)
                continue
            for one in held:
                one.tied_to += (turn.key,) * one.was_skipped
            ready += [*held, turn]
            held = []
        if conversation.kept is not None:  # A snapshot has no further part.
            ready += held
        elif held:
            waiting[conversation] = held
        yield Part(conversation, ready)
    yield from (Part(conversation, held) for conversation, held in waiting.items())
