"""The parts of a query that a record can match exactly."""

from harkback.indexes.text.analysis import identifiers
from harkback.retrieval.request import Request

# Terms that more records than this hold are a topic, and do not identify one thing.
MAX_EXACT_MATCHES = 3
_MAX_IDENTIFIERS = 8


def exact_term_groups(request: Request) -> list[list[int]]:
    """Return the whole query and each identifier in it, as indexes into the query's terms."""
    place = {term: number for number, term in enumerate(request.terms)}
    phrases = (request.terms, *identifiers(request.query)[:_MAX_IDENTIFIERS])
    return [sorted({place[term] for term in phrase}) for phrase in phrases if phrase]
