"""Deduplicate hits: among near-identical ones the newest comes first, and copies rank lower."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.english import NEGATIONS, WITH_NEGATIONS
from harkback.indexes.text.signs import Signs, signs
from harkback.retrieval.results import Candidate

# Shares of their terms that two records have in common (Jaccard).
_VARIANT = 0.6
_NEAR_COPY = 0.8
_DUPLICATE_DISCOUNT = 0.5
_MAX_DISCOUNTS = 4
# "Yes, I did" means whatever came before it, so similar short texts are not its variants.
_MIN_TERMS_OF_A_VARIANT = 4
# Two records stay distinct if the query's vector points this far along their difference.
_ABOUT_THE_DIFFERENCE = 0.08
# Only this near the top can a newer variant take an older one's place.
_SWAP_DEPTH = 20
_OLDEST = (-(2**63), 0)
# From this many copies of a text, all but the best two and the newest leave a leg's top.
_FLOOD = 10
_NEGATIONS = frozenset(index_terms(NEGATIONS))
_POLARITY = _NEGATIONS.union(index_terms(WITH_NEGATIONS))


def flooding_texts(fingerprints: Integers) -> list[int]:
    """Return the fingerprints of the texts that have many copies among these."""
    ordered = np.sort(fingerprints)
    firsts, lasts = ordered[: 1 - _FLOOD], ordered[_FLOOD - 1 :]
    return list(set(firsts[firsts == lasts].tolist()))


def demote_copies(
    scores: Floats, ranked: NDArray[np.bool_], records: NDArray[Any], fingerprint: int
) -> Floats:
    """Move surplus copies of a text to the end, so that they cannot fill a leg's top."""
    rows = np.flatnonzero(ranked & (records["fingerprint"] == fingerprint))
    newest = np.lexsort((records["version"][rows], records["at"][rows]))[-1]
    best = np.argsort(scores[rows], kind="stable")[-2:]
    lowered = scores.copy()
    lowered[np.delete(rows, [newest, *best])] -= np.ptp(scores) + 1
    return lowered


def deduplicate(
    candidates: Iterable[Candidate],
    wanted: int,
    query: str,
    texts_of: Callable[[list[Candidate]], list[str]],
) -> list[tuple[Candidate, float]]:
    """Return candidates with new scores, best first, reading only until `wanted` are distinct.

    `texts_of` reads the candidates' best chunks. It is called only for near-identical ones.
    """
    clusters: list[list[Candidate]] = []
    by_key: dict[Hashable, list[list[Candidate]]] = {}
    for candidate in candidates:
        comparable = by_key.setdefault(candidate.duplicate_key, [])
        may_swap = len(clusters) < _SWAP_DEPTH
        # Far down the list, comparing with every earlier cluster would cost too much.
        cluster = _cluster_of(candidate, comparable[:_SWAP_DEPTH], may_swap) if comparable else None
        if cluster is not None:
            cluster.append(candidate if may_swap else replace(candidate, recency=_OLDEST))
        elif len(clusters) < max(wanted, _SWAP_DEPTH):
            clusters.append([candidate])
            comparable.append(clusters[-1])
        else:
            break
    signs_of: dict[int, Signs] = {}
    asked: set[str] = set()
    if alike := [member for cluster in clusters if len(cluster) > 1 for member in cluster]:
        texts = texts_of(alike)
        by_text = {text: signs(text) for text in {query, *texts}}
        signs_of = {member.row: by_text[text] for member, text in zip(alike, texts, strict=True)}
        asked = {sign for _, sign in by_text[query]}
    rescored = [pair for cluster in clusters for pair in _rescore(cluster, signs_of, asked)]
    return sorted(rescored, key=itemgetter(1), reverse=True)


def are_variants(first: frozenset[str], second: frozenset[str]) -> bool:
    return _overlap(first, second) >= _VARIANT


def _cluster_of(
    candidate: Candidate, comparable: list[list[Candidate]], variants_too: bool
) -> list[Candidate] | None:
    least = _VARIANT if variants_too else _NEAR_COPY
    terms = candidate.terms
    # Neither a variant nor a negation shares fewer terms, and this one test rules out most pairs.
    fewest = min(int(least * len(terms)), len(terms) - len(terms & _POLARITY))
    for cluster in comparable:
        if len(cluster[0].terms & terms) < fewest:
            continue
        if _overlap(cluster[0].terms, terms) >= least and _alike(cluster[0], candidate):
            return cluster
        if variants_too and _negates(cluster[0], candidate):
            return cluster
    return None


def _negates(first: Candidate, other: Candidate) -> bool:
    """Detect a statement and its negation, which may share few terms and have distant vectors."""
    if _NEGATIONS.isdisjoint(first.terms) == _NEGATIONS.isdisjoint(other.terms):
        return False
    claim = first.terms - _POLARITY
    return (
        len(claim) > 1
        and claim == other.terms - _POLARITY
        and _in_order(first.wording, claim) == _in_order(other.wording, claim)
    )


def _alike(first: Candidate, other: Candidate) -> bool:
    """Decide whether two candidates that share most of their terms say the same."""
    if first.wording == other.wording:
        return True
    # "Ann owes Bo" is no variant of "Bo owes Ann".
    if _in_order(first.wording, other.terms) != _in_order(other.wording, first.terms):
        return False
    if first.vector is None or other.vector is None:
        return True
    distance = float(np.linalg.norm(first.vector - other.vector))
    return abs(first.cosine - other.cosine) <= _ABOUT_THE_DIFFERENCE * distance + 1e-6


def _in_order(wording: list[str], shared: frozenset[str]) -> list[str]:
    return [term for term in dict.fromkeys(wording) if term in shared]


def _rescore(
    cluster: Sequence[Candidate], signs_of: dict[int, Signs], asked: set[str]
) -> list[tuple[Candidate, float]]:
    """Reassign a cluster's scores newest first, discounting each member that adds nothing.

    Members with the signs that the query has come before newer ones without them.
    """
    best = cluster[0]
    if len(cluster) == 1:
        best.cluster = best.row
        return [(best, best.score)]
    members = list(cluster)
    if best.holds_query_term or len(best.terms) >= _MIN_TERMS_OF_A_VARIANT:
        members.sort(key=lambda member: member.recency, reverse=True)
    members.sort(key=lambda member: -len(asked & {sign for _, sign in signs_of[member.row]}))
    # A sign or any word, such as "not", can reverse what a text says. Only numbers may differ.
    pattern = {
        member.row: (signs_of[member.row], list(filter(str.isalpha, member.wording)))
        for member in members
    }
    rescored, repeats = [], 0
    confidences = [slot.confidence for slot in cluster]
    for number, (member, slot) in enumerate(zip(members, cluster, strict=True)):
        member.cluster, member.confidence = best.row, confidences[number]
        earlier = members[: min(number, _SWAP_DEPTH)]
        is_repeat = _adds_nothing(
            member, [each for each in earlier if pattern[each.row] == pattern[member.row]]
        )
        repeats += is_repeat
        discount = _DUPLICATE_DISCOUNT ** min(repeats, _MAX_DISCOUNTS) if is_repeat else 1
        member.discount *= discount
        rescored.append((member, slot.score * discount))
    return rescored


def _adds_nothing(member: Candidate, earlier: Sequence[Candidate]) -> bool:
    """Detect an exact copy, or one of many near-copies that differ only in numbers, as in a log."""
    near_copies = [other for other in earlier if _overlap(member.terms, other.terms) >= _NEAR_COPY]
    return len(near_copies) > 2 or any(other.wording == member.wording for other in near_copies)


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0
