"""Estimate which later statement replaces each of the best ones, with no query to go by."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.vector.cosine import products
from harkback.retrieval.networks import Array, Inputs, Signals, default_centre, network
from harkback.retrieval.profile.candidates import Statement, Vectors
from harkback.retrieval.ranking.pairs import COMMON_TERMS, class_signals, log_days, nearest

# Each statement is paired with this many of the later ones that are most like it.
_PAIRS = 10
_SHARED_WEIGHT = 0.15
# So that the mean of a few vectors is not taken for the embedder's centre.
_PRIOR_COUNT = 3


class Pairs(NamedTuple):
    earlier: Integers
    later: Integers
    inputs: Inputs


def likely_replacements(
    statements: Sequence[Statement], vectors: Vectors, count: int, least: float, *, can_probe: bool
) -> dict[Statement, dict[Statement, float]]:
    """Map each of the first `count` to the chances, from `least` up, that others replace it.

    The likeliest comes first.
    """
    likely: dict[Statement, dict[Statement, float]] = {}
    if found := pairs(statements, vectors, count, can_probe=can_probe):
        chances = network("profile").chances(found.inputs)
        for pair in np.argsort(-chances, kind="stable")[: np.count_nonzero(chances >= least)]:
            earlier, later = statements[found.earlier[pair]], statements[found.later[pair]]
            likely.setdefault(earlier, {})[later] = chances.item(pair)
    return likely


def pairs(
    statements: Sequence[Statement], stored: Vectors, count: int, *, can_probe: bool
) -> Pairs | None:
    if len(statements) < 2:
        return None
    has_vector = np.array([each in stored for each in statements])
    vectors = _centred(
        [stored[each] for each in statements if each in stored], has_vector, can_probe
    )
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    likeness = products(unit[:count], unit.T)
    shared, rarity, weight = _shared_terms(statements, count)
    distance = -likeness - _SHARED_WEIGHT * np.sqrt(rarity)
    earlier, later, nearness = nearest(distance, _may_replace(statements, count), _PAIRS)
    if not len(earlier):
        return None
    both = np.array([earlier, later])
    at, version = np.array([each.when[:2] for each in statements])[both].transpose(2, 0, 1)
    is_apart = version[0] != version[1]
    # Two sentences of one message have the same vector, which then says nothing.
    has_vectors = has_vector[both].all(axis=0) & is_apart
    sessions = np.unique([each.record.session for each in statements], return_inverse=True)[1]
    signals = class_signals({n: statements[n].terms for n in set(both.ravel().tolist())}, both)
    for name, values in _own_signals(statements).items():
        signals["earlier"][name], signals["later"][name] = np.asarray(values)[both]
    signals["pair"] = {
        "has_vectors": has_vectors,
        "likeness": likeness[earlier, later] * has_vectors,
        **nearness,
        "shared": np.log1p(shared[earlier, later]),
        "rarity": np.log1p(rarity[earlier, later]),
        "overlap": rarity[earlier, later] / np.maximum(weight[both].min(axis=0), 1e-6),
        "days": log_days(at[1] - at[0]),
        "same_session": sessions[earlier] == sessions[later],
        "same_message": ~is_apart,
        "statements": math.log(min(len(statements), 100)),
    }
    probed = {}
    if can_probe and has_vector.any():
        signals["probe"] = {"on": has_vectors}
        probed["old"], probed["new"] = vectors[both] * has_vectors[:, None]
    return Pairs(earlier, later, Inputs(len(later), signals, probed))


def _own_signals(statements: Sequence[Statement]) -> Signals:
    return {
        "lasting": np.clip([each.log_odds for each in statements], -4, 3),
        "memory": [each.record.kind == "memory" for each in statements],
        "length": np.log1p([len(each.terms) for each in statements]),
        "number": [any(term[0].isdigit() for term in each.terms) for each in statements],
    }


def _centred(stored: Sequence[Array], has_vector: NDArray[np.bool_], is_default: bool) -> Array:
    """Return the vectors less the embedder's centre, or zeros for those that are missing."""
    if not has_vector.any():
        return np.zeros((len(has_vector), 1), np.float32)
    found = np.array(stored)
    vectors = np.zeros((len(has_vector), found.shape[1]), np.float32)
    mean = found.sum(axis=0) / (len(found) + _PRIOR_COUNT)
    vectors[has_vector] = found - (default_centre() if is_default else mean)
    return vectors


def _shared_terms(statements: Sequence[Statement], count: int) -> tuple[Array, Array, Array]:
    """Return how many terms each pair shares, their summed rarity, and each statement's own sum."""
    contents = [each.terms - COMMON_TERMS for each in statements]
    holders = Counter(term for terms in contents for term in terms)
    rarity = {term: math.log1p(20 / held) for term, held in holders.items()}
    asked = sorted(term for term in set().union(*contents[:count]) if holders[term] > 1)
    column = {term: number for number, term in enumerate(asked)}
    held = np.zeros((len(statements), len(asked)), np.float32)
    for row, terms in enumerate(contents):
        held[row, [column[term] for term in terms if term in column]] = 1
    weighted = held[:count] * np.array([rarity[term] for term in asked], np.float32)
    sums = np.array([math.fsum(map(rarity.__getitem__, terms)) for terms in contents], np.float32)
    return products(held[:count], held.T), products(weighted, held.T), sums


def _may_replace(statements: Sequence[Statement], count: int) -> NDArray[np.bool_]:
    order = np.argsort(sorted(range(len(statements)), key=lambda n: statements[n].when))
    authors = np.array([each.record.author or "" for each in statements])
    is_keyed = np.array(
        [each.record.kind == "memory" and bool(each.record.key) for each in statements]
    )
    # What one person says of themselves does not replace what another said.
    by_one = (authors == authors[:count, None]) | (authors == "") | (authors[:count, None] == "")
    # Keys say exactly what replaces what.
    may_replace: NDArray[np.bool_] = by_one & ~(is_keyed & is_keyed[:count, None])
    return may_replace & (order > order[:count, None])
