"""The validated arguments of one recall, and the switches for its ranking."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from harkback.core import validation
from harkback.core.filters import Filters, Selection, checked_selection
from harkback.core.validation import Moment
from harkback.errors import InvalidInputError, shown
from harkback.indexes.text.analysis import query_terms
from harkback.storage import Scope, Space, Sql, all_of

Mode = Literal["hybrid", "keyword", "vector"]


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Switches for the parts of ranking. The defaults are meant for every kind of store."""

    neighbours: bool = True
    """A short message ranks higher if the messages around it match."""
    sessions: bool = True
    """A record ranks higher if its session has a good match."""
    roles: bool = True
    """Long replies, tool output and bare questions rank below what a person stated."""
    authors: bool = True
    """Records by an author whom the query names rank higher."""
    dates: bool = True
    """Records from a period that the query names rank higher."""
    exact: bool = True
    """Records with an identifier from the query, or all its words, rank higher if they are few."""
    repeats: bool = True
    """Among near-identical hits the newest comes first, and duplicates rank lower."""
    spelling: bool | None = None
    """Words match their other spellings in the scope. `None` is on unless all others are off."""
    fusion: Literal["rrf", "weighted"] = "rrf"
    """Fuse the keyword and vector legs by their ranks, or by their scaled scores."""

    def __post_init__(self) -> None:
        if self.fusion not in ("rrf", "weighted"):
            raise InvalidInputError(f"fusion is {self.fusion!r}. Use 'rrf' or 'weighted'.")
        if self.spelling is None:
            # A program that turns off every switch that it knows of means plain RRF.
            object.__setattr__(self, "spelling", any(getattr(self, name) for name in _switches()))
        for name in _switches():
            if not isinstance(getattr(self, name), bool):
                raise InvalidInputError(f"{name} is a switch. Use True or False.")

    @classmethod
    def plain(cls) -> "Ranking":
        """Return the ranking that fuses BM25 and cosine by RRF, with every other signal off."""
        return cls(**dict.fromkeys(_switches(), False), fusion="rrf")


def _switches() -> list[str]:
    return [field.name for field in fields(Ranking) if field.type in (bool, bool | None)]


Reading = Mapping[str, str]
"""One way to spell a query: what replaces some of its terms. An empty string drops the term."""


class Correction(NamedTuple):
    """A misspelt word of the query, and what is searched for in its place."""

    word: str
    corrected: str
    """The likeliest word, in lower case."""
    term: str
    corrected_terms: tuple[str, ...]
    """Several if they are equally near, and none if the word is a misspelt stop word."""


@dataclass(frozen=True)
class Request:
    query: str
    scope: Scope
    filters: Filters
    k: int
    mode: Mode
    now: datetime
    ranking: Ranking
    rerank: bool
    extra_conditions: tuple[Sql, ...] = ()
    """Conditions on `records r` that no filter can express. Only hooks set them."""
    vector: NDArray[np.float32] | None = None
    generation: int = 0
    """The generation of the embedder that made `vector`."""
    readings: tuple[Reading, ...] = ({},)
    """The query's spellings in the scope. `query/spelling.py` sets this and `corrections`."""
    corrections: tuple[Correction, ...] = ()

    @cached_property
    def terms(self) -> list[str]:
        """The terms to search for: those of every reading."""
        typed = query_terms(self.query)
        read = (reading.get(term, term) for term in typed for reading in self.readings)
        return list(dict.fromkeys(filter(None, read))) or typed

    def conditions(self, space: Space) -> Sql:
        """Return what a record must pass, given that its session is in scope."""
        return all_of(
            self.scope.alive(space), *self.filters.conditions().values(), *self.extra_conditions
        )


class RecallOptions(Selection, total=False):
    mode: Mode
    now: Moment | None
    ranking: Ranking | None


def recall_request(
    query: object, options: RecallOptions, *, k: object = 10, rerank: bool = False
) -> Request:
    scope, filters = checked_selection(options, RecallOptions.__annotations__)
    ranking, now = options.get("ranking"), options.get("now")
    if not isinstance(ranking, Ranking | None):
        raise InvalidInputError(f"ranking is {shown(ranking)}. Pass a harkback.Ranking.")
    return Request(
        validation.text(query, "query", validation.MAX_QUERY_LENGTH),
        scope,
        filters,
        validation.whole_number(k, "k", 1, validation.MAX_K),
        validation.choice(options.get("mode", "hybrid"), "mode", get_args(Mode)),
        datetime.now(UTC) if now is None else validation.moment(now, "now"),
        ranking or _DEFAULT_RANKING,
        rerank,
    )


_DEFAULT_RANKING = Ranking()


@dataclass(frozen=True)
class LoadOptions:
    """What to load for each hit. Anything beyond the record costs time."""

    count: int
    neighbours: int = 0
    """How many messages to load on each side of a hit."""
    explain: bool = False
    explain_version: int = 0
    """A version to explain even if it is not among the hits, or 0 for none."""
