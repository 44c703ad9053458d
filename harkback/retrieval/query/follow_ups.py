"""Join a query that cannot stand alone, such as "and his number?", to the messages before it."""

from dataclasses import replace

from harkback.retrieval.query import wording
from harkback.retrieval.request import Request

# A message names its subject near one of its ends, and a long one would drown the query.
_END_LENGTH = 150
_MAX_TERMS_OF_A_VAGUE_QUERY = 2
_CONFIDENT = 0.3


def needs_recent(request: Request, best_confidence: float) -> bool:
    """Decide from the query's wording, and from how well it did by itself."""
    if not request.recent or wording.is_pleasantry(request.query):
        return False
    is_vague = len(request.terms) <= _MAX_TERMS_OF_A_VAGUE_QUERY and best_confidence < _CONFIDENT
    return is_vague or wording.points_back(request.query)


def joined(request: Request) -> Request:
    """Return the request with the last exchange before its query."""
    # "ok" and "thanks" do not change the subject, and a caller may have passed the query too.
    said = [t for t in request.recent if t != request.query and not wording.is_pleasantry(t)]
    query = " ".join([*map(_ends, said[-2:]), request.query])
    return replace(request, query=query, recent=(*request.recent, request.query), is_follow_up=True)


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _END_LENGTH else f"{text[:_END_LENGTH]} {text[-_END_LENGTH:]}"
