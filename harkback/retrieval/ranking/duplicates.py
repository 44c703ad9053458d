"""Among near-identical hits the newest comes first, and mere repeats make room for others."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers

# Shares of their terms that two records have in common (Jaccard).
_VARIANT = 0.6
_NEAR_COPY = 0.8
_SINKING = 0.5
_MAX_SINKINGS = 4
# "Yes, I did" means whatever came before it, so its twins are not versions of it.
_MIN_TERMS_OF_A_VARIANT = 4
# The query is about the difference between two records when it points this much along it.
_ABOUT_THE_DIFFERENCE = 0.08
# Only this near the top can a newer variant take an older one's place.
_SWAP_DEPTH = 20
_OLDEST = (-(2**63), 0)
# From this many copies of a text, all but the best two and the newest leave a leg's top.
_CROWD = 10


@dataclass(slots=True)
class Candidate:
    row: int
    chunk: int
    version: int
    score: float
    age: tuple[int, int]
    """Larger is newer."""
    wording: list[str]
    terms: frozenset[str]
    holds_query_term: bool
    standing: Hashable
    """All else that the query may care about. Records that differ in it are never alike."""
    vector: NDArray[np.float32] | None
    cosine: float
    family: int = -1
    """Once settled, the same for candidates that are near-identical."""


def crowds(fingerprints: Integers) -> list[int]:
    """The fingerprints of the texts that have many copies among these."""
    ordered = np.sort(fingerprints)
    firsts, lasts = ordered[: 1 - _CROWD], ordered[_CROWD - 1 :]
    return list(set(firsts[firsts == lasts].tolist()))


def without_crowd(
    scores: Floats, ranked: NDArray[np.bool_], records: NDArray[Any], fingerprint: int
) -> Floats:
    """Send surplus copies to the end, or hundreds of them would be all that fusion ever saw."""
    rows = np.flatnonzero(ranked & (records["fingerprint"] == fingerprint))
    newest = np.lexsort((records["version"][rows], records["at"][rows]))[-1]
    best = np.argsort(scores[rows], kind="stable")[-2:]
    lowered = scores.copy()
    lowered[np.delete(rows, [newest, *best])] -= np.ptp(scores) + 1
    return lowered


def settle_repeats(candidates: Iterable[Candidate], wanted: int) -> list[tuple[Candidate, float]]:
    """Candidates with new scores, best first. Reads only until `wanted` distinct ones are seen."""
    families: list[list[Candidate]] = []
    by_standing: dict[Hashable, list[list[Candidate]]] = {}
    for candidate in candidates:
        kin = by_standing.setdefault(candidate.standing, [])
        may_swap = len(families) < _SWAP_DEPTH
        # Far down the list, comparing with every earlier family would cost too much.
        family = _family_of(candidate, kin[:_SWAP_DEPTH], may_swap) if kin else None
        if family is not None:
            family.append(candidate if may_swap else replace(candidate, age=_OLDEST))
        elif len(families) < max(wanted, _SWAP_DEPTH):
            families.append([candidate])
            kin.append(families[-1])
        else:
            break
    settled = [pair for family in families for pair in _settle(family)]
    return sorted(settled, key=lambda pair: -pair[1])


def _family_of(
    candidate: Candidate, kin: list[list[Candidate]], variants_too: bool
) -> list[Candidate] | None:
    least = _VARIANT if variants_too else _NEAR_COPY
    for family in kin:
        if _overlap(family[0].terms, candidate.terms) >= least and _alike(family[0], candidate):
            return family
    return None


def _alike(first: Candidate, other: Candidate) -> bool:
    """For two that share most of their terms."""
    if first.wording == other.wording:
        return True
    # "Ann owes Bo" is no version of "Bo owes Ann".
    if _in_order(first.wording, other.terms) != _in_order(other.wording, first.terms):
        return False
    if first.vector is None or other.vector is None:
        return True
    distance = float(np.linalg.norm(first.vector - other.vector))
    return abs(first.cosine - other.cosine) <= _ABOUT_THE_DIFFERENCE * distance + 1e-6


def _in_order(wording: list[str], shared: frozenset[str]) -> list[str]:
    return [term for term in dict.fromkeys(wording) if term in shared]


def _settle(family: Sequence[Candidate]) -> list[tuple[Candidate, float]]:
    """Hand out the family's scores newest first, sinking each member that adds nothing."""
    members, best = list(family), family[0]
    if len(members) == 1:
        best.family = best.row
        return [(best, best.score)]
    if best.holds_query_term or len(best.terms) >= _MIN_TERMS_OF_A_VARIANT:
        members.sort(key=lambda member: member.age, reverse=True)
    settled, repeats = [], 0
    for number, (member, slot) in enumerate(zip(members, family, strict=True)):
        member.family = best.row
        is_repeat = _adds_nothing(member, members[: min(number, _SWAP_DEPTH)])
        repeats += is_repeat
        settled.append(
            (member, slot.score * (_SINKING ** min(repeats, _MAX_SINKINGS) if is_repeat else 1))
        )
    return settled


def _adds_nothing(member: Candidate, earlier: Sequence[Candidate]) -> bool:
    """A few near-copies may be as many facts. More, that differ only in numbers, are a log."""
    near_copies = [other for other in earlier if _overlap(member.terms, other.terms) >= _NEAR_COPY]
    if any(other.wording == member.wording for other in near_copies):
        return True
    new_terms = member.terms.difference(*(other.terms for other in near_copies))
    return len(near_copies) > 2 and not any(term.isalpha() for term in new_terms)


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0
