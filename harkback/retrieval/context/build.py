"""Build a block for a prompt: recall, drop what is not relevant, and pack the rest."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from harkback.core import validation
from harkback.core.tokens import estimate_tokens
from harkback.errors import InvalidInputError, ModelError, shown
from harkback.retrieval.context.packing import NEIGHBOURS, pack
from harkback.retrieval.context.relevance import relevance
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query.cues import without_names
from harkback.retrieval.request import LoadOptions, Request
from harkback.retrieval.results import RankedRecord, SearchResult

_MAX_TOKENS = 1_000_000
_TOKENS_PER_HIT = 50
_FEWEST_HITS, _MOST_HITS = 10, 100
# Once one hit has passed the threshold, the others need only reach this share of it.
_RELAXED_SHARE = 0.85


class Context(str):
    """A string of quoted records for a prompt. Empty if nothing is relevant, or nothing fits."""

    ids: list[str]
    """The ids of the records quoted, in order."""
    relevance: float
    """The relevance of the best hit, on the scale of `min_relevance`."""
    notes: list[str]
    """Reasons why the block may be incomplete."""

    def to_dict(self) -> dict[str, Any]:
        """Return the text and the attributes as plain JSON values."""
        return {
            "text": str(self),
            "ids": self.ids,
            "relevance": self.relevance,
            "notes": self.notes,
        }


def build_context(
    pipeline: Pipeline,
    request: Request,
    *,
    max_tokens: int,
    count_tokens: Callable[[str], int] | None = None,
    min_relevance: float = 1.0,
    discount: Callable[[RankedRecord], float] = lambda _: 1.0,
) -> Context:
    """Build the block. `discount` divides a hit's relevance, unless the query is only cues."""
    budget = validation.whole_number(max_tokens, "max_tokens", 0, _MAX_TOKENS)
    count = estimate_tokens if count_tokens is None else count_tokens
    if not callable(count):
        raise InvalidInputError("count_tokens must be a function from a text to its tokens' count.")
    if not isinstance(min_relevance, int | float) or not min_relevance >= 0:
        raise InvalidInputError(f"min_relevance is {shown(min_relevance)}. Use 0 or more.")
    k = min(max(budget // _TOKENS_PER_HIT, _FEWEST_HITS), _MOST_HITS)
    request = replace(request, k=k)
    result = pipeline.search(request, LoadOptions(k, neighbours=NEIGHBOURS, explain=True))
    scores = _relevances(pipeline, result)
    if not result.cues.is_author_or_date_only:
        scores = [score / discount(hit) for hit, score in zip(result.ranked, scores, strict=True)]
    best = max(scores, default=0.0)
    threshold = min_relevance * (_RELAXED_SHARE if best >= min_relevance else 1)
    relevant = [hit for hit, score in zip(result.ranked, scores, strict=True) if score >= threshold]

    def fits(text: str) -> bool:
        tokens = validation.whole_number(count(text), "The result of count_tokens", 0, 2**62)
        return tokens <= budget

    text, ids = pack(_without_copies(relevant), result.request, fits)
    if relevant and not text:
        result.notes.append(f"Something is relevant, but does not fit in {budget} tokens.")
    block = Context(text)
    block.ids, block.relevance, block.notes = ids, best, result.notes
    return block


def _relevances(pipeline: Pipeline, result: SearchResult) -> list[float]:
    request, centres = result.request, None
    query = request.vector
    try:
        if query is not None and result.ranked:
            centres = pipeline.embedder.centres(request.generation)
            if authors := result.cues.authors:
                query, generation = pipeline.core.embedding.embed_query(
                    without_names(request.query, authors)
                )
                query = query if generation == request.generation else request.vector
    except ModelError as error:
        centres = None
        result.notes.append(f"Relevance was judged by keywords only. {error}")
    return [relevance(hit, result, query, centres) for hit in result.ranked]


def _without_copies(hits: list[RankedRecord]) -> list[RankedRecord]:
    """Drop exact copies, except of short replies such as "yes", whose meaning differs each time."""
    first: dict[object, RankedRecord] = {}
    for hit in hits:
        is_copyable = hit.candidate.holds_query_term
        first.setdefault(
            (hit.record.author, hit.record.text) if is_copyable else hit.record.id, hit
        )
    return list(first.values())
