"""Merge statements that say the same. One repeats another if it equals that, or a clause of it."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harkback.core.statements import LONGEST_NOTE, Section
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.signs import signs
from harkback.retrieval.profile.candidates import Statement

# Shorter than the stop words: "not", "was" and "she" change what is claimed.
_FILLER = frozenset(
    index_terms(
        "i i'm i've my we we're our user user's the a an am is are have has got to that as also "
        "just very really severely actually still always again please ok oh btw fyi remember "
        "reminder note mentioned said told you know"
    )
)
_CLAUSE_END = re.compile(r"[,;:] | [-–—] | (?:so|and|but|because|which) ", re.IGNORECASE)
_ASIDE = re.compile(r"\b(?:like i said|by the way|(?:keep|bear) in mind|don['’]?t forget)\b", re.I)

Claim = tuple[str | None, ...]
"""An author, and the terms of what they said."""


def without_repeats(statements: Sequence[Statement]) -> list[Statement]:
    """Let the fullest wording of each statement stand in the place of its first repeat.

    If a memory covers the latest of them, it covers them all.
    """
    claims = {each: _claims(each) for each in statements}
    saying, holding = defaultdict(list), defaultdict(list)
    for each, (whole, *clauses) in claims.items():
        saying[whole].append(each)
        for claim in {whole, *clauses}:
            holding[claim].append(each)
    merged: list[Statement] = []
    used: set[Statement] = set()
    for statement in itertools.filterfalse(used.__contains__, statements):
        fuller = (each for each in holding[claims[statement][0]] if each not in used)
        fullest = max(fuller, key=lambda each: (each.section, len(claims[each][0]), each.when))
        if statement.section == Section.PINNED:
            fullest = statement
        group = {each for claim in claims[fullest] for each in saying[claim]} - used
        used |= {each for each in group if each.section != Section.PINNED} | {statement}
        latest = max(group, key=lambda each: each.when)
        if statement.section != Section.SAID:
            merged.append(fullest)
        elif latest.is_covered or fullest.is_covered:
            merged.append(latest)
        else:
            merged.append(replace(fullest, log_odds=statement.log_odds, when=latest.when))
    return merged


def _claims(statement: Statement) -> list[Claim]:
    """Return the claim of the whole statement, and then those of its clauses."""
    record, text = statement.record, statement.text
    clauses = [
        [term for term in index_terms(clause) if term not in _FILLER]
        for clause in _CLAUSE_END.split(_ASIDE.sub("", text[:LONGEST_NOTE]))
    ]
    whole = [*itertools.chain(*clauses)]
    # Terms leave out signs such as "<", which can reverse a claim.
    who = record.author, record.title, *(sign for _, sign in signs(text[:LONGEST_NOTE]))
    if not whole or len(text) > LONGEST_NOTE:
        return [(*who, text)]
    return [(*who, *terms) for terms in (whole, *filter(None, clauses))]
