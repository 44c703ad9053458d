"""Put statements in the order in which a profile takes them, each with what it needs beside it."""

from collections.abc import Iterator, Sequence

from harkback.core.redaction import Redactor
from harkback.core.redaction.rules import MARKER_START
from harkback.core.statements import Section
from harkback.retrieval.profile.candidates import Statement
from harkback.retrieval.profile.repeats import without_repeats
from harkback.retrieval.profile.replacements import likely_replacements
from harkback.retrieval.query import wording

# A sentence below these log odds stays out, however much room there is. Someone chose to save a
# note, so it needs less. A few words, such as "Take it", seldom stand alone.
_LEAST_LOG_ODDS, _LEAST_FOR_A_NOTE, _LEAST_FOR_A_FRAGMENT = -1.0, -2.5, -0.2
# From the first chance that it was replaced, a statement is shown only with its replacement. From
# the last it is left out, unless someone saved it, or from the second if that cannot be shown.
_PERHAPS, _LIKELY, _SURELY = 0.07, 0.5, 0.9
# The second likeliest replacement is shown too, if it has this share of the first one's chance.
_RIVAL = 0.5


def offers(
    statements: Sequence[Statement], count: int, *, can_probe: bool
) -> Iterator[list[Statement]]:
    """Yield up to `count` groups, best first. A group is shown whole, or not at all."""
    # What a memory covers is not shown, but it can still replace something.
    distinct = sorted(without_repeats(statements), key=lambda each: each.is_covered)
    # A replacement may itself have been replaced, so more are checked than are offered.
    likely = likely_replacements(distinct, 2 * count, _PERHAPS, can_probe=can_probe)
    for statement in filter(_is_worth_showing, distinct[:count]):
        group, last = [], statement
        while last in likely and last.section != Section.PINNED:
            (later, chance), *others = likely[last].items()
            if last.record.kind == "memory" or chance < (_LIKELY if later.is_covered else _SURELY):
                group += [last, *(other for other, its in others[:1] if its >= _RIVAL * chance)]
            last = later
        if shown := [*filter(_may_be_quoted, dict.fromkeys([*group, last]))]:
            yield shown


def _is_worth_showing(statement: Statement) -> bool:
    if statement.is_covered:
        return False
    if statement.record.kind == "memory":
        return statement.section != Section.SAID or statement.log_odds >= _LEAST_FOR_A_NOTE
    said = wording.words(statement.text)
    is_fragment = len(said) <= 3 and {"i", "im", "my"}.isdisjoint(said)
    return statement.log_odds >= (_LEAST_FOR_A_FRAGMENT if is_fragment else _LEAST_LOG_ODDS)


def _may_be_quoted(statement: Statement) -> bool:
    """A secret is not for every prompt, and what redaction has left of one says nothing."""
    if statement.record.kind == "memory":
        return True
    return not statement.is_covered and MARKER_START not in Redactor().text(statement.text)
