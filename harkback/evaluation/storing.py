"""Fill a temporary store: with a scope's turns but none of its labels, or with a user's records."""

import itertools
from collections.abc import Sequence
from tempfile import TemporaryFile

from harkback import Store
from harkback.core.validation import MAX_LIST_LENGTH
from harkback.errors import HarkbackError
from harkback.evaluation.benchmark import MEMORY, Question, Scope, Session
from harkback.evaluation.progress import Progress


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


def copy_records(source: Store, copy: Store, questions: Sequence[Question]) -> None:
    """Copy and embed the sessions that the questions may see. Records keep their ids."""
    with TemporaryFile() as file:
        source.export(file, prefix=_prefixes(questions))
        file.seek(0)
        copy.import_(file, defer=True)
    with Progress("Embedding", copy.stats().pending_vectors, " chunks") as progress:
        copy.optimize(progress=lambda done, _: progress.reach(done))


def _prefixes(questions: Sequence[Question]) -> list[str] | None:
    """Return prefixes that cover all the questions' scopes, or None for the whole space."""
    prefixes: set[str] = set()
    for arguments in (question.arguments for question in questions):
        own = [arguments["session"]] if "session" in arguments else arguments.get("prefix")
        if not own:
            return None
        prefixes.update(own)
    return sorted(prefixes) if len(prefixes) <= MAX_LIST_LENGTH else None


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
