"""Recall, context, profile and why."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

from pydantic import Field

from harkback import Diagnosis, Hit, ProfileLine, Ranking
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.routes.messages import NewMessages
from harkback.retrieval.snippets import Span, matches

search = Group("recall", "/v1")

_Confidence = Annotated[float, Field(json_schema_extra={"minimum": 0, "maximum": 1})]


@args.with_fields(**{switch.name: (switch.type, switch.default) for switch in fields(Ranking)})
class RankingSwitches(args.Arguments):
    pass


class Search(args.Selection):
    query: args.Query
    mode: args.Mode = "hybrid"
    now: args.Moment | None = None
    """What phrases such as "last week" are relative to."""
    ranking: RankingSwitches | None = None
    recent: NewMessages | None = None
    """The last few messages, oldest first. They are used if the query cannot stand alone."""

    def given(self, *leave_out: str) -> dict[str, Any]:
        ranking = self.ranking and Ranking(**self.ranking.given())
        recent = [message.given() for message in self.recent or ()]
        return super().given(*leave_out) | {"ranking": ranking, "recent": recent}


class SearchForHits(Search):
    min_confidence: _Confidence = 0.0
    """Leave out the hits whose `confidence` is lower."""


class Recall(SearchForHits):
    k: args.HitCount = 10
    rerank: bool = False
    explain: bool = False
    highlight: bool = False
    """Give each hit `matches` and `snippet_matches`."""


class BuildContext(Search):
    max_tokens: int = 1000
    min_relevance: float = 1.0
    """Higher gives an empty block more often. At 0 every hit counts as relevant."""
    profile: bool | None = None
    """True starts the block with the profile. Unless false, a query that asks for it gets it."""
    rerank: bool = False


class BuildProfile(args.Selection):
    """In a group chat, `author` says whose profile it is."""

    max_tokens: int = 500


class Why(SearchForHits):
    id: str
    k: args.HitCount = 10
    rerank: bool = False


@dataclass(frozen=True, kw_only=True)
class HighlightedHit(Hit):
    """Each match is a start and a stop in `text` or in `snippet`, in Unicode code points."""

    matches: list[Span]
    snippet_matches: list[Span]


@dataclass
class Recalled:
    """Hits, best first, and notes on why the answer may be partial."""

    hits: Sequence[Hit | HighlightedHit]
    notes: list[str]


@dataclass
class ContextBlock:
    text: str
    ids: list[str]
    relevance: float
    notes: list[str]


@dataclass
class ProfileBlock(ContextBlock):
    lines: list[ProfileLine]


@search.operation("read")
def recall(call: Call, arguments: Recall) -> Recalled:
    """The records that best answer a query."""
    hits = call.store.recall(**call.scoped(arguments, "highlight"))
    if arguments.highlight:
        words = " ".join([arguments.query, *hits._corrected])  # noqa: SLF001
        return Recalled([_highlighted(hit, words) for hit in hits], hits.notes)
    return Recalled(hits, hits.notes)


@search.operation("read")
def context(call: Call, arguments: BuildContext) -> ContextBlock:
    """A block of quoted records for a prompt. It is empty if none is relevant."""
    return ContextBlock(**call.store.context(**call.scoped(arguments)).to_dict())


@search.operation("read")
def profile(call: Call, arguments: BuildProfile) -> ProfileBlock:
    """A block of what an agent should know unasked, and the record behind each of its lines."""
    return ProfileBlock(**call.store.profile(**call.scoped(arguments)).to_dict())


@search.operation("read")
def why(call: Call, arguments: Why) -> Diagnosis:
    """Why a recall with these arguments does or does not return a record."""
    diagnosis = widest = call.store.why(**call.scoped(arguments))
    if (prefix := call.access.prefix) is None:
        return diagnosis
    if diagnosis.stage == "scope":
        widest = call.store.why(arguments.query, arguments.id, prefix=prefix, mode="keyword")
    # To say that a record is out of scope is to say that it exists.
    if widest.stage in ("unknown", "scope"):
        reason = "There is no record with that id under this token's prefix, or it was erased."
        return Diagnosis(stage="unknown", reason=reason)
    return diagnosis


def _highlighted(hit: Hit, query: str) -> HighlightedHit:
    in_text, in_snippet = matches(hit.text, query), matches(hit.snippet, query)
    return HighlightedHit(**vars(hit), matches=in_text, snippet_matches=in_snippet)
