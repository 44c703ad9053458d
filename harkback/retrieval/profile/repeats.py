"""Merge statements that say the same."""

import re
from collections.abc import Sequence
from dataclasses import replace

from harkback.core.statements import Section
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.english import NEGATIONS, STOP_WORDS
from harkback.retrieval.profile.candidates import Statement

# A statement with one of these words more can say the opposite.
_TURNING = frozenset(
    index_terms(
        f"{NEGATIONS} quit stopped used was were gave left sold ex former anymore longer less if "
        "except unless before until maybe"
    )
)
_FILLER = (
    frozenset(
        index_terms(
            " ".join(STOP_WORDS)
            + " i'm we're i've btw fyi remember reminder mentioned said told know "
            "like really actually please ok oh note mind user"
        )
    )
    - _TURNING
)
# "I'm vegan" is no repeat of "my sister is vegan".
_WHOSE = re.compile(r"\b(?:my|our|his|her|their) (\w+)|\b(he|she|they)\b", re.IGNORECASE)


def without_repeats(statements: Sequence[Statement], count: int) -> list[Statement]:
    """Let the fullest wording of each of the first `count` stand in the place of its repeats.

    What a memory covers is dropped, along with its earlier repeats.
    """
    claims = {each: each.terms - _FILLER for each in statements}
    merged: list[Statement] = []
    used: set[Statement] = set()
    for statement in statements:
        if statement in used:
            continue
        group = [statement]
        if len(merged) < count and (claim := claims[statement]):
            alike = (o for o, c in claims.items() if c and (c <= claim or c >= claim))
            group += [other for other in alike if other not in used and _repeats(statement, other)]
        # Of several fuller ones, each may add something else.
        fullest = max(group, key=lambda each: (each.section, len(claims[each]), each.when))
        group = [each for each in group if claims[each] <= claims[fullest] or each is statement]
        used.update(group)
        latest = max(group, key=lambda each: each.when)
        if statement.section != Section.SAID:
            merged.append(fullest)
        elif not (latest.is_covered or fullest.is_covered):
            merged.append(replace(fullest, log_odds=statement.log_odds, when=latest.when))
        elif not statement.is_covered and statement.when >= latest.when:
            merged.append(statement)
    return merged


def _repeats(first: Statement, second: Statement) -> bool:
    return (
        first is not second
        and second.section != Section.PINNED
        and first.record.author == second.record.author
        and first.terms & _TURNING == second.terms & _TURNING
        and set(_WHOSE.findall(first.text.lower())) == set(_WHOSE.findall(second.text.lower()))
    )
