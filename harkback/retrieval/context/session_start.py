"""The briefing for an agent as it starts: the profile, recent chats and the newest memories."""

import itertools
from collections.abc import Iterable, Sequence

from harkback.core import validation
from harkback.core.filters import Filters
from harkback.core.state import Core
from harkback.indexes.text.passages import HAS_TEXT
from harkback.retrieval.context.block import Budget
from harkback.retrieval.context.profile import Profiles
from harkback.retrieval.context.recaps import recent_chats
from harkback.retrieval.context.render import Entry, Quote, name, passage_entries, render_block
from harkback.retrieval.snippets import snippet
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of
from harkback.storage.selection import NEWEST_FIRST
from harkback.storage.tables.records import page_of_records

MAX_TOKENS = 1000
_PROFILE_TOKENS = 560
# The first prefix is the project's, whose profile may take this many times the room of another's.
_PROJECT_WEIGHT = 3
_MEMORIES_PER_PREFIX = 12
_CHATS = 3
# A recap's parts are cut to the first of these lengths that fits.
_LENGTHS_OF_THE_LAST, _LENGTHS_OF_OTHERS = (320, 200, 120, 60), (160, 80)


def briefing(core: Core, prefixes: Sequence[str], chat_id: str) -> str:
    """Return a block like `Store.context`'s, or "" if there is nothing. It needs no model."""
    scope, budget = Scope(validation.prefixes(prefixes)), Budget(MAX_TOKENS)
    entries, shown = _profiles(core, prefixes)
    with core.reading() as (tx, space):
        chats = [
            *itertools.islice(recent_chats(tx, space, scope, scope.alive(space), chat_id), _CHATS)
        ]
        lists = [[r for r in _memories(tx, space, p) if r.id not in shown] for p in prefixes]

    def add_first_that_fits(choices: Iterable[list[Entry]]) -> None:
        entries.extend(next((c for c in choices if budget.fits(render_block(entries + c))), ()))

    for number, chat in enumerate(chats):
        add_first_that_fits(
            map(chat.entries, _LENGTHS_OF_OTHERS if number else _LENGTHS_OF_THE_LAST)
        )
    # Round robin, so that no prefix uses up the room of the others.
    for row in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*lists))):
        add_first_that_fits([passage_entries([[Quote(row, snippet(row.text, (0, 0), ()))]])])
    return render_block(entries)


def _profiles(core: Core, prefixes: Sequence[str]) -> tuple[list[Entry], set[str]]:
    """Return each prefix's profile, and the ids in them. The project gets what others leave."""
    entries: list[Entry] = []
    shown: set[str] = set()
    room = _PROFILE_TOKENS
    for number, prefix in reversed([*enumerate(prefixes)]):
        share = Budget(room // (number + _PROJECT_WEIGHT) if number else room)
        packed = Profiles(core).packed(Scope(validation.prefixes(prefix)), Filters(), share)
        own = [(f"\nUnder {name(prefix)}\n{heading}", lines) for heading, lines in packed.entries]
        room -= sum(share.count("\n".join(entry)) for entry in own)
        entries[:0] = own
        shown.update(packed.ids)
    return entries, shown


def _memories(tx: Transaction, space: Space, prefix: str) -> list[RecordRow]:
    """Return the newest tasks and notes. The profile has chosen among facts and preferences."""
    scope = Scope(validation.prefixes(prefix))
    # An imported note is a document, and its first lines say little.
    is_note = Sql("r.source_id IS NULL AND r.type NOT IN ('fact', 'preference')")
    where = all_of(scope.of_kinds(space, ["memory"]), scope.alive(space), is_note, HAS_TEXT)
    return page_of_records(tx, where, NEWEST_FIRST, _MEMORIES_PER_PREFIX, 0)
