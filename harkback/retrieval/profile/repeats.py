"""Find statements that say the same: one repeats another if it equals that, or a clause of it."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

from harkback.core.statements import LONGEST_NOTE, Section
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.signs import signs
from harkback.retrieval.profile.candidates import CACHED_TEXTS, Statement
from harkback.storage import RecordRow

# Shorter than the stop words: "not", "was" and "she" change what is claimed.
_FILLER = frozenset(
    index_terms(
        "i i'm i've my we we're our user user's the a an am is are have has been got to that as "
        "since also just very really severely actually still always again please ok oh btw fyi "
        "remember reminder note mentioned said told you know"
    )
)
_ASIDE = re.compile(
    r"\b(?:like i said|by the way|(?:keep|bear) in mind|don['’]?t forget|for (?:years|ages))\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;] | [-–—] | (?:so|and|but|because|which) ", re.IGNORECASE)
# No clause of "in the old repo, never use yarn" holds by itself.
_QUALIFIED = re.compile(
    r"\s*(?:in|on|at|for|if|when|while|during|with|unless|until|except)\b", re.I
)

Claim = tuple[str | None, ...]
"""An author and a title, and the terms of what was said."""


def claims(record: RecordRow, text: str) -> list[Claim]:
    """Return the claim of a passage of a record, and then those of its clauses."""
    if len(text) > LONGEST_NOTE:
        return [(record.author, record.title, text)]
    return [(record.author, record.title, *terms) for terms in _claimed(text)]


@functools.lru_cache(CACHED_TEXTS)
def _claimed(text: str) -> list[list[str]]:
    clauses = _CLAUSE_END.split(_ASIDE.sub("", text))
    # Terms leave out signs such as "<", which can reverse a claim.
    terms = [
        [*(term for term in index_terms(each) if term not in _FILLER), *(s for _, s in signs(each))]
        for each in clauses
    ]
    whole = [*itertools.chain(*terms)] or [text]
    return [whole] if any(map(_QUALIFIED.match, clauses)) else [whole, *filter(None, terms)]


def holds(fuller: Statement, part: Statement) -> bool:
    return claims(part.record, part.text)[0] in claims(fuller.record, fuller.text)


def without_repeats(statements: Sequence[Statement]) -> list[Statement]:
    """Keep one of each claim, in the place of the first: a saved one, or else the latest."""
    alike = defaultdict[object, list[Statement]](list)
    for each in statements:
        alike[claims(each.record, each.text)[0]].append(each)
    kept = []
    for group in alike.values():
        pinned = [each for each in group if each.section == Section.PINNED]
        kept += pinned or [max(group, key=lambda each: (each.section, each.when))]
    return kept


def without_parts(groups: Sequence[list[Statement]]) -> list[list[Statement]]:
    """Where a statement is a clause of another, and neither is replaced, offer only the fuller."""
    alone = [first for first, *others in groups if not others]
    said = {each: claims(each.record, each.text) for each in alone}
    fuller = {
        part: each for each in reversed(alone) for part in said[each] if part != said[each][0]
    }
    kept: list[list[Statement]] = []
    for first, *others in groups:
        full = None if others or first.section == Section.PINNED else fuller.get(said[first][0])
        group = [full] if full and full.section >= first.section else [first, *others]
        if group not in kept:
            kept.append(group)
    return kept
