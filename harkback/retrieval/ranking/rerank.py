"""Reorder the best hits with a cross-encoder, at a cost that long records cannot raise."""

import itertools
import os
from collections.abc import Sequence

import numpy as np

from harkback.core.tokens import estimate_tokens, fitted
from harkback.errors import InvalidInputError, shown
from harkback.indexes.keyword.bm25 import Floats
from harkback.indexes.text.passages import passage
from harkback.models import checked
from harkback.models.lazy import Lazy
from harkback.models.loading import load_reranker
from harkback.models.protocols import Reranker
from harkback.models.spec import DEFAULT_RERANKER, ModelSpec
from harkback.retrieval.networks import to_log_odds
from harkback.retrieval.request import Request
from harkback.retrieval.results import Candidate, RankedRecord

DEPTH = 20
# The model's time follows the tokens that it reads, query included, so these bound it.
_TOTAL_TOKENS = 2300
_QUERY_TOKENS = 48
_RECORD_TOKENS = 100
_TURN_BEFORE_TOKENS = 30
_CHARACTERS_PER_TOKEN = 6


def lazy_reranker(given: Reranker | str | os.PathLike[str] | None) -> Lazy[Reranker]:
    """Validate a Store's `reranker` argument. A named model loads at its first use."""
    if given is None or isinstance(given, str | os.PathLike):
        spec = ModelSpec.parse(DEFAULT_RERANKER if given is None else given)
        return Lazy(lambda: load_reranker(spec))
    if not hasattr(given, "score"):
        raise InvalidInputError(
            f"reranker is {shown(given)}. "
            "Pass a model's name, or an object with score(query, passages)."
        )
    return Lazy(lambda: given)


def rerank(
    ranked: Sequence[RankedRecord], request: Request, reranker: Reranker
) -> list[RankedRecord]:
    """Return the same hits in a new order. They swap scores, so the scale stays the same."""
    query, passages = model_input(ranked, request)
    head = ranked[: len(passages)]
    # The ranking so far knows of dates, authors and sessions, which the model cannot see. Its
    # log odds, taken in order, say how sure it is of each place.
    log_odds = np.sort(to_log_odds([hit.candidate.confidence for hit in head]))[::-1]
    blended = log_odds + _standardised(checked.score(reranker, query, passages))
    # The model knows nothing of time, so a hit stays ahead of those that it supersedes.
    for ahead, behind in reversed(list(itertools.combinations(range(len(head)), 2))):
        if _supersedes(head[ahead].candidate, head[behind].candidate):
            blended[ahead] = max(blended[ahead], blended[behind])
    order = [head[number] for number in np.argsort(-blended, kind="stable")]
    moved = [_with_score(hit, slot.score) for hit, slot in zip(order, head, strict=True)]
    return [*moved, *ranked[len(head) :]]


def _standardised(scores: Floats) -> Floats:
    centred: Floats = scores - scores.mean()
    return centred / float(scores.std() or 1)


def _supersedes(ahead: Candidate, behind: Candidate) -> bool:
    return ahead.row in behind.replaced_by or ahead.cluster == behind.cluster != -1


def _with_score(hit: RankedRecord, score: float) -> RankedRecord:
    moved = f"The reranker moved it {'up' if score > hit.score else 'down'}."
    return hit.rescored(score, "rerank", moved if score != hit.score else "")


def model_input(ranked: Sequence[RankedRecord], request: Request) -> tuple[str, list[str]]:
    """Return the query, and a passage for as many of the best hits as the budget allows."""
    query = fitted(
        lambda length: request.query[:length],
        _QUERY_TOKENS * _CHARACTERS_PER_TOKEN,
        lambda text: estimate_tokens(text) <= _QUERY_TOKENS,
    )
    passages, room = [], _TOTAL_TOKENS
    for hit in ranked[:DEPTH]:
        text = _passage(hit)
        room -= estimate_tokens(query) + estimate_tokens(text)
        if room < 0:
            break
        passages.append(text)
    return query, passages


def _passage(hit: RankedRecord) -> str:
    record = hit.record
    heading = (record.author and record.author[:40], record.title and record.title[:80])
    own = fitted(
        lambda length: passage(hit.excerpt(length), *heading),
        _RECORD_TOKENS * _CHARACTERS_PER_TOKEN,
        lambda text: estimate_tokens(text) <= _RECORD_TOKENS,
    )
    room = min(_TURN_BEFORE_TOKENS, _RECORD_TOKENS - estimate_tokens(own))
    if not hit.before or room < 8:
        return own
    # A reply often makes sense only after the end of what it answers.
    before = hit.before[0].text
    lead = fitted(
        lambda length: before if len(before) <= length else before[-length:].partition(" ")[2],
        room * _CHARACTERS_PER_TOKEN,
        lambda text: estimate_tokens(text) <= room,
    )
    return f"{lead}\n{own}"
