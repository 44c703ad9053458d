"""Refine the best hits' confidence with a second embedder, at a bounded cost.

The default embedder ranks well, but its cosines hardly tell an unrelated prompt from a related
one. This model ranks worse and tells them apart better. It keeps no vectors.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from harkback.core.embedding import Embedding
from harkback.core.tokens import estimate_tokens
from harkback.indexes.vector.cosine import cosines
from harkback.models import checked
from harkback.models.lazy import BackgroundLoader, Lazy
from harkback.models.loading import load_embedder
from harkback.models.protocols import Embedder
from harkback.models.spec import JUDGE, ModelSpec
from harkback.retrieval.networks import Inputs, Signals, network, to_log_odds
from harkback.retrieval.query.wording import asks_for_several
from harkback.retrieval.ranking.signals import query_signals
from harkback.retrieval.request import Request
from harkback.retrieval.results import RankedRecord

MODEL = ModelSpec(JUDGE)
HITS = 16
# The model's time follows the tokens that it reads, so these bound it.
_TOTAL_TOKENS = 320
_EXCERPT_LENGTH = 240
_QUERY_LENGTH = 400
_TOKENS_PER_TEXT = 6
_SHORTEST_SENTENCE = 25
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
# No second opinion could make a block of hits that are all below this confidence.
_HOPELESS = 0.005


def judge_loader(embedding: Embedding) -> Callable[[], Embedder]:
    """Return a function that loads the model once, as patiently as the store's own is loaded."""
    model, loader = Lazy(lambda: load_embedder(MODEL)), BackgroundLoader[Embedder]()
    return lambda: loader.get(model, model.get) if embedding.loads_in_background else model.get()


def judged(hits: Sequence[RankedRecord], load: Callable[[], Embedder]) -> list[RankedRecord]:
    """Return the hits with new confidences, most confident first."""
    confidences = [hit.candidate.confidence for hit in hits]
    if max(confidences) < _HOPELESS:
        return list(hits)
    revised = network("judge").chances(judge_inputs(hits, load())).tolist()
    # A hit that the query singled out by a code or a date need not be like it in meaning.
    judged = [
        hit if hit.candidate.is_singled_out else hit.with_confidence(confidence)
        for hit, confidence in zip(hits, revised, strict=True)
    ]
    request = hits[0].request
    # These orders rest on more than confidence.
    if request.rerank or not request.ranking.fitted or asks_for_several(request.own_query):
        return judged
    return sorted(judged, key=lambda hit: -hit.candidate.confidence * hit.candidate.discount)


def judge_inputs(hits: Sequence[RankedRecord], embedder: Embedder) -> Inputs:
    read = _sentences_within_budget(hits)
    asked = [_query(hit.request) for hit in hits[: len(read)]]
    queries = list(dict.fromkeys(asked))
    texts = [*queries, *(sentence for sentences in read for sentence in sentences)]
    # The model has no prefix for queries, so they can share the batch and its cores.
    vectors, start = checked.embed_documents(embedder, texts), len(queries)
    likest, whole = np.zeros((2, len(hits)))
    for number, sentences in enumerate(read):
        query = vectors[queries.index(asked[number])]
        own, start = vectors[start : start + len(sentences)], start + len(sentences)
        total = own.sum(axis=0)
        likest[number] = cosines(own, query).max()
        whole[number] = total @ query / max(float(np.linalg.norm(total)), 1e-6)
    log_odds = to_log_odds([hit.candidate.confidence for hit in hits]).clip(-10, 5)
    signals: dict[str, Signals] = {
        "query": query_signals(hits[0].request),
        "judge": {
            "read": np.arange(len(hits)) < len(read),
            "sentence": likest,
            "best_sentence": likest.max(),
            "mean_sentence": likest[: len(read)].mean(),
            "whole": whole,
            "best_whole": whole.max(),
        },
        "hit": {
            "log_odds": log_odds,
            "best_log_odds": log_odds.max(),
            "rank": np.log1p(np.arange(len(hits)).clip(max=HITS)),
            "machine": [hit.record.role not in ("user", None) for hit in hits],
            "has_query_term": [hit.candidate.holds_query_term for hit in hits],
            "with_recent": [hit.request.is_follow_up for hit in hits],
        },
    }
    return Inputs(len(hits), signals)


def _query(request: Request) -> str:
    query = request.query[-_QUERY_LENGTH:]
    for correction in request.corrections:
        query = re.sub(
            rf"\b{re.escape(correction.word)}\b", correction.corrected, query, flags=re.IGNORECASE
        )
    return query


def _sentences_within_budget(hits: Sequence[RankedRecord]) -> list[list[str]]:
    """Split the best hits into sentences, since a fact is often an aside in a longer message."""
    read: list[list[str]] = []
    room = _TOTAL_TOKENS
    for hit in hits:
        sentences: list[str] = []
        for piece in _SENTENCE_END.split(hit.excerpt(_EXCERPT_LENGTH).strip()):
            if sentences and min(len(piece), len(sentences[-1])) < _SHORTEST_SENTENCE:
                sentences[-1] += f" {piece}"
            else:
                sentences.append(piece)
        room -= sum(estimate_tokens(sentence) + _TOKENS_PER_TEXT for sentence in sentences)
        if room < 0 and read:
            break
        read.append(sentences)
    return read
