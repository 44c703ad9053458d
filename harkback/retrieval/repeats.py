"""Among near-identical hits the newest comes first, and mere repeats make room for others."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

# Shares of their terms that two records have in common (Jaccard).
_VARIANT = 0.6
_REPEAT = 0.8
_SINKING = 0.5
# "Yes, I did" means whatever came before it, so its twins are not versions of it.
_MIN_TERMS_OF_A_VARIANT = 4
# The query is about the difference between two records when it points this much along it.
_ABOUT_THE_DIFFERENCE = 0.08
# Only this near the top can a newer variant take an older one's place.
_SWAP_DEPTH = 20
_OLDEST = (-(2**63), 0)


@dataclass(slots=True)
class Candidate:
    row: int
    chunk: int
    score: float
    age: tuple[int, int]
    """Larger is newer."""
    terms: frozenset[str]
    standing: Hashable
    """All else that the query may care about. Records that differ in it are never alike."""
    vector: NDArray[np.float32] | None
    cosine: float
    family: int = -1
    """Once settled, the same for candidates that are near-identical."""


def settle_repeats(candidates: Iterable[Candidate], wanted: int) -> list[tuple[Candidate, float]]:
    """Candidates with new scores, best first. Reads only until `wanted` distinct ones are seen."""
    families: list[list[Candidate]] = []
    by_standing: dict[Hashable, list[list[Candidate]]] = {}
    for candidate in candidates:
        kin = by_standing.setdefault(candidate.standing, [])
        may_swap = len(families) < _SWAP_DEPTH
        # Far down the list, comparing with every earlier family would cost too much.
        family = next((f for f in kin[:_SWAP_DEPTH] if _alike(f[0], candidate, may_swap)), None)
        if family is not None:
            family.append(candidate if may_swap else replace(candidate, age=_OLDEST))
        elif len(families) < max(wanted, _SWAP_DEPTH):
            families.append([candidate])
            kin.append(families[-1])
        else:
            break
    settled = [pair for family in families for pair in _settle(family)]
    return sorted(settled, key=lambda pair: -pair[1])


def _alike(first: Candidate, other: Candidate, variants_too: bool) -> bool:
    overlap = _overlap(first.terms, other.terms)
    if overlap < (_VARIANT if variants_too else _REPEAT):
        return False
    if overlap == 1 or first.vector is None or other.vector is None:
        return True
    distance = float(np.linalg.norm(first.vector - other.vector))
    return abs(first.cosine - other.cosine) <= _ABOUT_THE_DIFFERENCE * distance + 1e-6


def _settle(family: Sequence[Candidate]) -> list[tuple[Candidate, float]]:
    """Hand out the family's scores newest first, sinking each member that adds nothing."""
    for member in family:
        member.family = family[0].row
    if len(family) == 1:
        return [(family[0], family[0].score)]
    members = list(family)
    if len(family[0].terms) >= _MIN_TERMS_OF_A_VARIANT:
        members.sort(key=lambda member: member.age, reverse=True)
    settled, repeats = [], 0
    for number, (member, slot) in enumerate(zip(members, family, strict=True)):
        earlier = members[: min(number, _SWAP_DEPTH)]
        is_repeat = any(_overlap(member.terms, other.terms) >= _REPEAT for other in earlier)
        repeats += is_repeat
        settled.append((member, slot.score * (_SINKING**repeats if is_repeat else 1)))
    return settled


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0
