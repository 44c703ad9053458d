"""Put a scope's turns into a store, without any of its labels."""

import itertools

from harkback import Store
from harkback.errors import HarkbackError
from harkback.evaluation.benchmark import MEMORY, Scope, Session


def store_scope(store: Store, scope: Scope) -> list[str]:
    """Store and index the scope, and return the record's id for each of `scope.turns`.

    A memory that its session already has is stored once, so its id comes twice.
    """
    ids = []
    for number, session in enumerate(scope.sessions):
        # Numbered, because a data set's own ids can leak the answer.
        name = f"s{number:07}"
        try:
            ids += _store_session(store, name, session)
        except HarkbackError as error:
            raise HarkbackError(f"Cannot store {session.id!r}: {error}") from error
    store.optimize()
    return ids


def _store_session(store: Store, name: str, session: Session) -> list[str]:
    ids = []
    for are_memories, turns in itertools.groupby(session.turns, lambda turn: turn.role == MEMORY):
        if are_memories:
            for turn in turns:
                at = turn.at or session.at
                saved = store.remember(
                    turn.text, session=name, author=turn.author, at=at, defer=True
                )
                ids.append(saved.id)
        else:
            messages = [
                {"text": t.text, "role": t.role, "author": t.author, "at": t.at or session.at}
                for t in turns
            ]
            ids += [message.id for message in store.session(name).add_many(messages, defer=True)]
    return ids
