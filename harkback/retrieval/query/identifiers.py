"""The parts of a query that a record can match exactly."""

from harkback.indexes.text.analysis import identifiers, query_terms
from harkback.retrieval.request import Request

# Terms that more records than this hold are a topic, and do not identify one thing.
MAX_EXACT_MATCHES = 3
_MAX_IDENTIFIERS = 8


def exact_term_groups(request: Request) -> list[list[int]]:
    """Return the whole query and each identifier in it, in each reading, as indexes of terms."""
    place = {term: number for number, term in enumerate(request.terms)}
    phrases = (query_terms(request.query), *identifiers(request.query)[:_MAX_IDENTIFIERS])
    groups = dict.fromkeys(
        frozenset(place[read] for term in phrase if (read := reading.get(term, term)))
        for phrase in phrases
        for reading in request.readings
    )
    return [sorted(group) for group in groups if group]
