"""Build a block for a prompt: recall, drop what is not likely to help, and pack the rest."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from harkback.core import validation
from harkback.core.tokens import estimate_tokens
from harkback.errors import InvalidInputError, ModelError, shown
from harkback.models.protocols import Embedder
from harkback.models.spec import DEFAULT_EMBEDDER
from harkback.retrieval.context import judge
from harkback.retrieval.context.packing import NEIGHBOURS, pack
from harkback.retrieval.context.relevance import relevance, worth_quoting
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query import wording
from harkback.retrieval.request import LoadOptions, Request
from harkback.retrieval.results import RankedRecord, SearchResult

_MAX_TOKENS = 1_000_000
_TOKENS_PER_HIT = 50
_MOST_HITS = 100
_WRONG_LANGUAGE = (
    f"The query does not seem to be in English, the only language that {DEFAULT_EMBEDDER} fits, "
    "so the block may be off the subject. `harkback reindex` changes to a multilingual model."
)


class Context(str):
    """A string of quoted records for a prompt. Empty if nothing is relevant, or nothing fits."""

    ids: list[str]
    """The ids of the records quoted, in order."""
    relevance: float
    """How likely the hits are to help, on the scale of `min_relevance`."""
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
    load_judge: Callable[[], Embedder],
    *,
    max_tokens: int,
    count_tokens: Callable[[str], int] | None = None,
    min_relevance: float = 1.0,
) -> Context:
    budget = validation.whole_number(max_tokens, "max_tokens", 0, _MAX_TOKENS)
    count = estimate_tokens if count_tokens is None else count_tokens
    if not callable(count):
        raise InvalidInputError("count_tokens must be a function from a text to its tokens' count.")
    if not isinstance(min_relevance, int | float) or not min_relevance >= 0:
        raise InvalidInputError(f"min_relevance is {shown(min_relevance)}. Use 0 or more.")
    k = min(max(budget // _TOKENS_PER_HIT, judge.HITS), _MOST_HITS)
    load = LoadOptions(k, neighbours=NEIGHBOURS)
    result = pipeline.search(replace(request, k=k, is_for_context=True), load)
    hits = _without_copies(_judged(result, load_judge))
    relevant = worth_quoting(hits, min_relevance)

    def fits(text: str) -> bool:
        tokens = validation.whole_number(count(text), "The result of count_tokens", 0, 2**62)
        return tokens <= budget

    text, ids = pack(relevant, request.now.tzinfo, fits)
    if relevant and not text:
        result.notes.append(f"Something is relevant, but does not fit in {budget} tokens.")
    block = Context(text)
    block.ids, block.notes = ids, result.notes
    block.relevance = relevance(hits)
    return block


def _judged(result: SearchResult, load_judge: Callable[[], Embedder]) -> list[RankedRecord]:
    """Return the hits with the best estimate of their confidence that there is a model for."""
    request, hits = result.request, result.ranked
    if wording.is_pleasantry(request.query):
        return [hit.with_confidence(0.0) for hit in hits]
    if request.vector is not None and request.centre is None:
        result.notes.append("Relevance is less sure, since the embedder failed on sample texts.")
    if hits and request.has_default_embedder:
        if wording.is_foreign(request.query):
            result.notes.append(_WRONG_LANGUAGE)
            return hits
        try:
            return judge.judged(hits, load_judge)
        except ModelError as error:
            result.notes.append(f"Relevance was judged without the second model. {error}")
    return hits


def _without_copies(hits: list[RankedRecord]) -> list[RankedRecord]:
    """Drop exact copies, except of short replies such as "yes", whose meaning differs each time."""
    first: dict[object, RankedRecord] = {}
    for hit in hits:
        is_copyable = hit.candidate.holds_query_term
        first.setdefault(
            (hit.record.author, hit.record.text) if is_copyable else hit.record.id, hit
        )
    return list(first.values())
