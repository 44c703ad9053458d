"""A block of recalled records for a prompt."""

from collections.abc import Callable
from typing import Any

from harkback.errors import InvalidInputError, ModelError
from harkback.memory import checks
from harkback.memory.recalling import Recaller
from harkback.memory.requests import RecallOptions, recall_request
from harkback.retrieval.packing import pack
from harkback.retrieval.relevance import Centres, relevance
from harkback.retrieval.retriever import Answer, Needs
from harkback.retrieval.tokens import estimate_tokens

_MAX_TOKENS = 1_000_000
_TOKENS_PER_HIT = 50
_FEWEST_HITS, _MOST_HITS = 10, 100
# Once one hit has cleared the bar, the others need only come near it.
_FOLLOWERS_SHARE_OF_BAR = 0.7


class Context(str):
    """The block itself, as a string. It is empty when nothing is relevant, or nothing fits."""

    ids: list[str]
    """Of the records quoted, in order."""
    relevance: float
    """Of the most relevant hit, on the scale of `min_relevance`."""
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": str(self),
            "ids": self.ids,
            "relevance": self.relevance,
            "notes": self.notes,
        }


def build_context(
    recaller: Recaller,
    query: str,
    options: RecallOptions,
    *,
    max_tokens: int,
    count_tokens: Callable[[str], int] | None,
    min_relevance: float,
    rerank: bool,
) -> Context:
    budget = checks.whole_number(max_tokens, "max_tokens", 0, _MAX_TOKENS)
    count = estimate_tokens if count_tokens is None else count_tokens
    if not callable(count):
        raise InvalidInputError("count_tokens must be a function from a text to its tokens' count.")
    if not isinstance(min_relevance, int | float) or not min_relevance >= 0:
        raise InvalidInputError(f"min_relevance is {checks.shown(min_relevance)}. Use 0 or more.")
    k = min(max(budget // _TOKENS_PER_HIT, _FEWEST_HITS), _MOST_HITS)
    request = recall_request(query, k, options)
    answer = recaller.answer(request, Needs(k, neighbours=True, explain=True), rerank=rerank)
    centres = _centres(recaller, answer)
    scores = [relevance(hit, answer, centres) for hit in answer.found]
    best = max(scores, default=0.0)
    bar = min_relevance * (_FOLLOWERS_SHARE_OF_BAR if best >= min_relevance else 1)
    relevant = [hit for hit, score in zip(answer.found, scores, strict=True) if score >= bar]

    def fits(text: str) -> bool:
        return checks.whole_number(count(text), "The result of count_tokens", 0, 2**62) <= budget

    text, ids = pack(relevant, request.terms, fits)
    if relevant and not text:
        answer.notes.append(f"Something is relevant, but does not fit in {budget} tokens.")
    block = Context(text)
    block.ids, block.relevance, block.notes = ids, best, answer.notes
    return block


def _centres(recaller: Recaller, answer: Answer) -> Centres | None:
    if answer.request.vector is None or not answer.found:
        return None
    try:
        return recaller.embedding.centres(answer.request.generation)
    except ModelError as error:
        answer.notes.append(f"Relevance was judged by keywords only. {error}")
        return None
