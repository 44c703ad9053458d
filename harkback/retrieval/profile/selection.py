"""Put statements in the order in which a profile takes them, each with what it needs beside it."""

import functools
import re
from collections.abc import Mapping, Sequence

from harkback.core.redaction import Redactor
from harkback.core.redaction.rules import MARKER_START
from harkback.core.statements import Section
from harkback.indexes.text import lasting
from harkback.retrieval.profile.candidates import CACHED_TEXTS, Statement, Vectors
from harkback.retrieval.profile.repeats import holds, without_parts, without_repeats
from harkback.retrieval.profile.replacements import likely_replacements

# Below these log odds a statement stays out, however much room there is. Someone chose to save a
# note. A sentence that says nothing of "I" or "we" is more often a one-off order.
_LEAST_FOR_A_NOTE, _LEAST_IF_PERSONAL, _LEAST_OTHERWISE = -2.5, -1.1, -0.6
_FIRST_PERSON = frozenset(["i", "im", "ive", "me", "my", "we", "weve", "us", "our"])
# What is said of one day or week needs these log odds to outlive it.
_LEAST_ONCE_PAST = 1.0
_PASSING = re.compile(r"\b(?:to(?:day|night|morrow)|(?:this|next) (?:week(?:end)?|\w+day))\b", re.I)
_FORTNIGHT = 14 * 86_400 * 10**6

# From the first chance that it was replaced, a statement is shown only with its replacement. From
# the last it is left out, unless someone saved it, or from the second if that cannot be shown.
_PERHAPS, _LIKELY, _SURELY = 0.07, 0.5, 0.9
# The second likeliest replacement is shown too, if it has this share of the first one's chance.
_RIVAL = 0.25


def offers(
    statements: Sequence[Statement], vectors: Vectors, count: int, *, can_probe: bool
) -> list[list[Statement]]:
    """Return up to `count` groups, best first. A group is shown whole, or not at all."""
    # What a memory covers is not shown, but it can still replace something.
    distinct = sorted(without_repeats(statements), key=lambda each: each.is_covered)
    # A replacement may itself have been replaced, so more are checked than are offered.
    likely = likely_replacements(distinct, vectors, 2 * count, _PERHAPS, can_probe=can_probe)
    latest = max((each.record.at for each in distinct), default=0)
    groups = (
        [*filter(_may_be_quoted, _with_replacements(each, likely))]
        for each in distinct[:count]
        if _is_worth_showing(each, latest)
    )
    return without_parts([*filter(None, groups)])


def _with_replacements(
    statement: Statement, likely: Mapping[Statement, Mapping[Statement, float]]
) -> list[Statement]:
    group, last = [], statement
    while last.section != Section.PINNED and (
        changes := [pair for pair in likely.get(last, {}).items() if not holds(pair[0], last)]
    ):
        (later, chance), *others = changes
        if last.record.kind == "memory" or chance < (_LIKELY if later.is_covered else _SURELY):
            group += [last, *(other for other, its in others[:1] if its >= _RIVAL * chance)]
        last = later
    return list(dict.fromkeys([*group, last]))


def _is_worth_showing(statement: Statement, latest: int) -> bool:
    """Age is measured to the `latest` statement, since the clock must not change a profile."""
    if statement.record.kind == "memory":
        return statement.section != Section.SAID or statement.log_odds >= _LEAST_FOR_A_NOTE
    if latest - statement.record.at > _FORTNIGHT and _PASSING.search(statement.text):
        least = _LEAST_ONCE_PAST
    elif _FIRST_PERSON.isdisjoint(lasting.words(statement.text)):
        least = _LEAST_OTHERWISE
    else:
        least = _LEAST_IF_PERSONAL
    return statement.log_odds >= least and not statement.is_covered


def _may_be_quoted(statement: Statement) -> bool:
    return statement.record.kind == "memory" or not (
        statement.is_covered or _has_secret(statement.text)
    )


@functools.lru_cache(CACHED_TEXTS)
def _has_secret(text: str) -> bool:
    """A secret is not for every prompt, and what redaction has left of one says nothing."""
    return MARKER_START in Redactor().text(text)
