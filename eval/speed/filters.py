"""The same questions under each filter, for a store of a given size."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from eval.speed.shapes import Query
from eval.speed.texts import HALF_SCOPE, SMALL_SCOPE_SIZE, scope_of, time_of

HOW_FILTERED = (
    "Each query has a range of dates of its own. LanceDB has no index of session names, so for "
    "several prefixes it gets the range of dates that holds the same records. For a month named in "
    "the query it gets the same text, and that month as a filter; Harkback gets only the text."
)

_UNDER_PREFIXES = 10_000


def filtered(queries: Sequence[Query], size: int) -> dict[str, list[Query]]:
    count = max(1, min(_UNDER_PREFIXES, size // 2) // SMALL_SCOPE_SIZE) * SMALL_SCOPE_SIZE
    first = size // 2 // SMALL_SCOPE_SIZE * SMALL_SCOPE_SIZE
    prefixes = tuple(map(scope_of, range(first, first + count, SMALL_SCOPE_SIZE)))
    same = time_of(first), time_of(first + count - 1)
    return {
        "under a prefix that holds half": [replace(q, prefix=HALF_SCOPE) for q in queries],
        f"under prefixes that hold {count:,}": [
            replace(query, prefixes=prefixes, implied_dates=same) for query in queries
        ],
        "only the user's messages": [replace(query, role="user") for query in queries],
        "dates that hold 1%": within_dates(queries, size),
        "a month named in the query": list(map(_naming, queries, itertools.cycle(_months(size)))),
    }


def within_dates(queries: Sequence[Query], size: int) -> list[Query]:
    """A range for each query, or a system could keep the records that the last one matched."""
    span = size // 100
    starts = random.Random(0).sample(range(size - span), len(queries))
    return [
        replace(query, between=(time_of(start), time_of(start + span)))
        for query, start in zip(queries, starts, strict=True)
    ]


def _months(size: int) -> Iterator[tuple[datetime, datetime]]:
    start = time_of(0)
    while start < time_of(size):
        following = (start + timedelta(days=31)).replace(day=1)
        yield start, following - timedelta(seconds=1)
        start = following


def _naming(query: Query, month: tuple[datetime, datetime]) -> Query:
    text = f"{query.text.rstrip('?. ')} in {month[0]:%B %Y}?"
    return replace(query, text=text, implied_dates=month)
