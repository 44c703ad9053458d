"""The parts of a query that a record can match exactly."""

import re
from collections.abc import Iterable, Sequence

from harkback.indexes.text.analysis import identifiers, query_terms
from harkback.retrieval.request import Request

# Terms that more records than this hold are a topic, and do not identify one thing.
MAX_EXACT_MATCHES = 3
_MAX_IDENTIFIERS = 8
# E4021, 2.7.1 or max_retries, but not 180, S3 or JavaScript, which unrelated texts share by chance.
_CODE = re.compile(r"[A-Za-z][-_]?\d\d|\d[a-f]\d|[a-f]\d[a-f]|\d\.\d+\.\d|[^\W_](?:_|::)[^\W_]")


def exact_term_groups(request: Request) -> list[list[int]]:
    """Return the whole query and each identifier in it, in each reading, as indexes of terms."""
    named = identifiers(request.query)[:_MAX_IDENTIFIERS]
    return _groups(request, [query_terms(request.query), *named])


def code_term_groups(request: Request) -> list[list[int]]:
    """Do the same for only those identifiers whose match is hardly ever a coincidence."""
    if not _CODE.search(request.query):
        return []
    codes = " ".join(filter(_CODE.search, request.query.split()))
    return _groups(request, identifiers(codes)[:_MAX_IDENTIFIERS])


def _groups(request: Request, phrases: Iterable[Sequence[str]]) -> list[list[int]]:
    place = {term: number for number, term in enumerate(request.terms)}
    groups = dict.fromkeys(
        frozenset(place[read] for term in phrase if (read := reading.get(term, term)))
        for phrase in phrases
        for reading in request.readings
    )
    return [sorted(group) for group in groups if group]
