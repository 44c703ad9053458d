"""The briefing for an agent as it starts: the newest memories, and the last chats."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from harkback.core import validation
from harkback.core.state import Core
from harkback.core.tokens import estimate_tokens
from harkback.retrieval.context.prompt_hook import WORTH_SHOWING
from harkback.retrieval.context.render import Quote, render_passages
from harkback.retrieval.snippets import snippet
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals, in_session
from harkback.storage.selection import NEWEST_FIRST
from harkback.storage.tables.records import first_record, page_of_records
from harkback.storage.tables.sessions import list_sessions

MAX_TOKENS = 1000
_MEMORIES_PER_PREFIX = 12
_CHATS = 3
_SESSIONS_LOOKED_AT = 100


def briefing(core: Core, prefixes: Sequence[str], chat_id: str) -> str:
    """Return a block like `Store.context`'s, or "" if there is nothing. It needs no model."""
    scope = Scope(validation.prefixes(prefixes))
    with core.reading() as (tx, space):
        lists = [_memories(tx, space, prefix) for prefix in scope.prefixes]
        lists.append(_last_chats(tx, space, scope, chat_id))
    rows = list(itertools.chain.from_iterable(lists))
    chosen: set[str] = set()
    block = ""
    # Round robin, so that no list uses up the budget of the others.
    for offered in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*lists))):
        longer = _render([row for row in rows if row.id in chosen or row is offered])
        if estimate_tokens(longer) <= MAX_TOKENS:
            chosen.add(offered.id)
            block = longer
    return block


def _memories(tx: Transaction, space: Space, prefix: str) -> list[RecordRow]:
    """Return the newest memories, with preferences first, since no prompt will ask for those."""
    scope = Scope((prefix,))
    # An imported note is a document, and its first lines say little.
    is_own = Sql("r.source_id IS NULL")
    where = all_of(scope.of_kinds(space, ["memory"]), scope.alive(space), is_own)
    order = f"CASE WHEN r.type = 'preference' THEN 0 ELSE 1 END, {NEWEST_FIRST}"
    return page_of_records(tx, where, order, _MEMORIES_PER_PREFIX, 0)


def _last_chats(tx: Transaction, space: Space, scope: Scope, chat_id: str) -> list[RecordRow]:
    """Return the first and last message of each recent chat, under its title."""
    chats = []
    for session, details in list_sessions(tx, space, scope, page=(_SESSIONS_LOOKED_AT, 0)):
        said = all_of(in_session(space, session.name, "message"), scope.alive(space))
        asked = first_record(tx, all_of(said, equals("role", "user")), "r.position")
        if asked and details.chat_id != chat_id:  # Nobody types in a sub-agent's session.
            last = first_record(tx, all_of(said, WORTH_SHOWING), "r.position DESC")
            ending = [last] if last and last.id != asked.id else []
            chats.append([replace(asked, title=details.title), *ending])
    # By when they took place, which after an import is not the order of writing.
    chats.sort(key=lambda chat: chat[-1].at, reverse=True)
    return [row for chat in chats[:_CHATS] for row in chat]


def _render(rows: Sequence[RecordRow]) -> str:
    return render_passages(
        (Quote(row, snippet(row.text, (0, 0), ())) for row in its_rows)
        for _, its_rows in itertools.groupby(rows, lambda row: row.session)
    )
