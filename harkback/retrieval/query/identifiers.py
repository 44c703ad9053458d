"""The parts of a query that a record can match exactly."""

from harkback.indexes.text.analysis import identifiers
from harkback.retrieval.request import Request

_MAX_IDENTIFIERS = 8


def groups(request: Request) -> list[list[int]]:
    """The whole query and each identifier in it, as places among the query's terms."""
    place = {term: number for number, term in enumerate(request.terms)}
    wholes = (request.terms, *identifiers(request.query)[:_MAX_IDENTIFIERS])
    return [sorted({place[term] for term in whole}) for whole in wholes if whole]
