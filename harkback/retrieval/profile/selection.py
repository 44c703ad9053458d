"""Put statements in the order in which a profile takes them, each with what it needs beside it."""

from collections.abc import Iterator, Sequence

from harkback.core.statements import Section
from harkback.retrieval.profile.candidates import Statement
from harkback.retrieval.profile.repeats import without_repeats
from harkback.retrieval.profile.replacements import likely_replacements

# A sentence below these log odds stays out, however much room there is. Someone chose to save a
# note, so it needs less. Two words, such as "Take it", seldom stand alone.
_LEAST_LOG_ODDS, _LEAST_FOR_A_NOTE, _LEAST_FOR_A_FRAGMENT = -1.2, -2.5, 0.3
# From the first chance that it was replaced, a statement is shown only with its replacement. From
# the second it is left out, unless someone saved it.
_PERHAPS, _SURELY = 0.07, 0.9
# The second likeliest replacement is shown too, if it has this share of the first one's chance.
_RIVAL = 0.5


def offers(
    statements: Sequence[Statement], count: int, *, can_probe: bool
) -> Iterator[list[Statement]]:
    """Yield up to `count` groups, best first. A group is shown whole, or not at all."""
    distinct = without_repeats(statements, count)
    # A replacement may itself have been replaced, so more are checked than are offered.
    likely = likely_replacements(distinct, 2 * count, _PERHAPS, can_probe=can_probe)
    for statement in filter(_is_worth_showing, distinct[:count]):
        group, last = [], statement
        while last in likely and last.section != Section.PINNED:
            (later, chance), *others = likely[last].items()
            if chance < _SURELY or last.record.kind == "memory":
                group += [last, *(other for other, its in others[:1] if its >= _RIVAL * chance)]
            last = later
        yield list(dict.fromkeys([*group, last]))


def _is_worth_showing(statement: Statement) -> bool:
    if statement.record.kind == "memory":
        return statement.section != Section.SAID or statement.log_odds >= _LEAST_FOR_A_NOTE
    is_fragment = len(statement.text.split()) <= 2 and not statement.text.lower().startswith("i")
    return statement.log_odds >= (_LEAST_FOR_A_FRAGMENT if is_fragment else _LEAST_LOG_ODDS)
