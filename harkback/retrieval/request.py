"""The validated arguments of one recall, and the switches for its ranking."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from harkback.core import validation
from harkback.core.filters import Filters, Selection, checked_selection
from harkback.core.rows import MESSAGE_FIELDS, message_rows
from harkback.core.touched.exchanges import Exchanges
from harkback.core.validation import Moment
from harkback.errors import InvalidInputError, shown
from harkback.indexes.text.analysis import query_terms
from harkback.storage import Scope, Space, Sql, Transaction, all_of

Mode = Literal["hybrid", "keyword", "vector"]
_RECENT_MESSAGES = 4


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
    """A statement comes before one that it replaces or nearly repeats, and copies rank lower."""
    spelling: bool | None = None
    """Words match their other spellings in the scope. `None` is on unless all others are off."""
    fitted: bool | None = None
    """A fitted model orders the best hundred records. `None` is on unless all others are off."""
    fusion: Literal["rrf", "weighted"] = "rrf"
    """Fuse the keyword and vector legs by their ranks, or by their scaled scores."""

    def __post_init__(self) -> None:
        if self.fusion not in ("rrf", "weighted"):
            raise InvalidInputError(f"fusion is {self.fusion!r}. Use 'rrf' or 'weighted'.")
        # A program that turns off every switch that it knows of means plain RRF.
        is_any_on = any(getattr(self, name) for name in _switches())
        for name in ("spelling", "fitted"):
            if getattr(self, name) is None:
                object.__setattr__(self, name, is_any_on)
        for name in _switches():
            if not isinstance(getattr(self, name), bool):
                raise InvalidInputError(f"{name} is a switch. Use True or False.")

    @classmethod
    def plain(cls) -> "Ranking":
        """Return the ranking that fuses BM25 and cosine by RRF, with every other signal off."""
        return cls(**dict.fromkeys(_switches(), False), fusion="rrf")


def _switches() -> list[str]:
    return [each.name for each in fields(Ranking) if each.type in (bool, bool | None)]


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
    recent: tuple[str, ...] = ()
    """The texts of the last few messages before the query."""
    is_follow_up: bool = False
    """Whether `query` has been joined to `recent`."""
    min_confidence: float = 0.0
    is_for_context: bool = False
    """If so, more is spent on judging hits: on the embedder's centre, and on replacements."""
    vector: NDArray[np.float32] | None = None
    generation: int = 0
    """The generation of the embedder that made `vector`."""
    has_default_embedder: bool = False
    centre: NDArray[np.float32] | None = None
    """That embedder's centre. See `query/centre.py`."""
    readings: tuple[Reading, ...] = ({},)
    """The query's spellings in the scope. `query/spelling.py` sets this and `corrections`."""
    corrections: tuple[Correction, ...] = ()

    @cached_property
    def terms(self) -> list[str]:
        """The terms to search for: those of every reading."""
        typed = query_terms(self.query)
        read = (reading.get(term, term) for term in typed for reading in self.readings)
        return list(dict.fromkeys(filter(None, read))) or typed

    @property
    def own_query(self) -> str:
        """The query without the messages that a follow-up was joined to."""
        return self.recent[-1] if self.is_follow_up else self.query

    @property
    def exchanges(self) -> Exchanges | None:
        """What `file` found, if ranking is to bring up their prompts and last replies."""
        # In keyword mode, a hit must have a word of the query.
        is_wanted = self.ranking.neighbours and self.mode != "keyword"
        return self.filters.found.get("file") if is_wanted else None

    def resolved(self, tx: Transaction, space: Space) -> "Request":
        """Return the request with its filters ready for use in this transaction."""
        filters = self.filters.resolved(tx, space, self.scope)
        return self if filters is self.filters else replace(self, filters=filters)

    def conditions(self, space: Space) -> Sql:
        """Return what a record must pass, given that its session is in scope."""
        return all_of(
            self.scope.alive(space), *self.filters.conditions().values(), *self.extra_conditions
        )


class RecallOptions(Selection, total=False):
    mode: Mode
    now: Moment | None
    ranking: Ranking | None
    recent: Iterable[object] | None


def recall_request(
    query: object,
    options: RecallOptions,
    *,
    k: object = 10,
    rerank: bool = False,
    min_confidence: object = 0.0,
) -> Request:
    scope, filters = checked_selection(options, RecallOptions.__annotations__)
    ranking, now = options.get("ranking"), options.get("now")
    if not isinstance(ranking, Ranking | None):
        raise InvalidInputError(f"ranking is {shown(ranking)}. Pass a harkback.Ranking.")
    if not isinstance(min_confidence, int | float) or not 0 <= min_confidence <= 1:
        raise InvalidInputError(f"min_confidence is {shown(min_confidence)}. Use 0 to 1.")
    return Request(
        validation.text(query, "query", validation.MAX_QUERY_LENGTH),
        scope,
        filters,
        validation.whole_number(k, "k", 1, validation.MAX_K),
        validation.choice(options.get("mode", "hybrid"), "mode", get_args(Mode)),
        datetime.now(UTC) if now is None else validation.moment(now, "now"),
        ranking or _DEFAULT_RANKING,
        rerank,
        recent=_recent_texts(options.get("recent")),
        min_confidence=min_confidence,
    )


def _recent_texts(messages: object) -> tuple[str, ...]:
    """Return what the user and the assistant last said. Tools' output seldom names the subject."""
    if messages is None:
        return ()
    rows = message_rows("", messages, MESSAGE_FIELDS, argument="recent")
    said = [row.text for row in rows if row.role in ("user", "assistant") and row.text.strip()]
    return tuple(said[-_RECENT_MESSAGES:])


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
