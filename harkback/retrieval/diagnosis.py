"""Find the stage of recall at which an expected record was lost."""

from dataclasses import dataclass, replace
from typing import Literal

from harkback.core.results import Result
from harkback.core.validation import MAX_K, from_stored_time
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.request import LoadOptions, Request
from harkback.retrieval.results import Explanation, Hit, RankedRecord, SearchResult
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.tables.records import load_versions, select_versions
from harkback.storage.tables.vectors import count_pending

Stage = Literal[
    "returned",
    "unknown",
    "scope",
    "forgotten",
    "not_current",
    "expired",
    "filter",
    "vector_pending",
    "no_match",
    "low_confidence",
    "outranked",
]
_IS_RECENT = "It is one of the `recent` messages, so only the query by itself can find it."


@dataclass(frozen=True, kw_only=True)
class Diagnosis(Result):
    """Why a recall did or did not return a record."""

    stage: Stage
    """Where the record was lost, or `returned` if it was not."""
    reason: str
    """The stage in a sentence, with the remedy if there is one."""
    rank: int | None = None
    """The record's rank from 1, if it is among the first thousand."""
    explanation: Explanation | None = None
    outranked_by: tuple[Hit, ...] = ()
    """The returned hits that rank above the record, each with its explanation."""


def diagnose(pipeline: Pipeline, request: Request, id: str) -> Diagnosis:
    with pipeline.core.reading() as (tx, space):
        where = Sql("r.space = ? AND r.id = ?", (space.key, id))
        for stage, condition, reason in _preconditions(request.resolved(tx, space), space):
            where = all_of(where, condition)
            if not (versions := select_versions(tx, where)):
                return Diagnosis(stage=stage, reason=reason)
        pending = _is_pending(tx, space, versions[0]) and request.mode != "keyword"
        is_recent = load_versions(tx, versions[:1])[versions[0]].text in request.recent
    load = LoadOptions(request.k, explain=True, explain_version=versions[0])
    result = pipeline.search(request, load)
    hits = [each.to_hit() for each in result.ranked]
    if (rank := _rank_of(id, [hit.id for hit in hits])) is not None:
        return Diagnosis(
            stage="returned",
            reason=f"It is returned, at rank {rank}.",
            rank=rank,
            explanation=hits[rank - 1].explanation,
            outranked_by=tuple(hits[: rank - 1]),
        )
    deep, found = _search_deep(pipeline, request, load, id)
    rank = _rank_of(id, [ranked.record.id for ranked in deep.ranked])
    if not found and request.min_confidence:
        deep, found = _search_deep(pipeline, replace(request, min_confidence=0.0), load, id)
    if found and rank is None:
        stage, reason = _too_unlikely(request, found)
    else:
        stage, reason = _lost_in_ranking(request, rank, pending, full=len(deep.ranked) == MAX_K)
    return Diagnosis(
        stage=stage,
        reason=" ".join([reason, *[_IS_RECENT] * is_recent, *result.notes]),
        rank=rank,
        explanation=found.explanation if found else deep.explained,
        outranked_by=tuple(hits),
    )


def _search_deep(
    pipeline: Pipeline, request: Request, load: LoadOptions, id: str
) -> tuple[SearchResult, RankedRecord | None]:
    """Return as many hits as a recall can, and the record if it is among them."""
    deep = pipeline.search(replace(request, k=MAX_K), replace(load, count=MAX_K))
    return deep, next((hit for hit in deep.ranked if hit.record.id == id), None)


def _preconditions(request: Request, space: Space) -> list[tuple[Stage, Sql, str]]:
    """List the conditions that a record must pass before ranking, in recall's order."""
    scope = request.scope
    when = "now" if scope.as_of is None else f"as of {from_stored_time(scope.as_of).isoformat()}"
    checks: list[tuple[Stage, Sql, str]] = [
        ("unknown", all_of(), "This space has no record with that id, or it was erased."),
        ("scope", scope.contains(space), _scope_reason(scope)),
        ("forgotten", Sql("r.forgotten_at IS NULL"), "It is forgotten. Restore it to recall it."),
        ("not_current", scope.current(), f"No version of it is current {when}."),
        ("expired", scope.unexpired(space), "It has expired."),
    ]
    for name, condition in request.filters.conditions().items():
        hints = request.filters.mistakes([name])
        reason = " ".join([f"The `{name}` filter excludes it.", *hints])
        checks.append(("filter", condition, reason))
    return checks


def _scope_reason(scope: Scope) -> str:
    asked = [f"under {prefix!r}" for prefix in scope.prefixes]
    exact = [] if scope.session is None else [repr(scope.session)]
    return f"Its session is not {' and '.join(exact + [' or '.join(asked)] * bool(asked))}."


def _is_pending(tx: Transaction, space: Space, version: int) -> bool:
    return count_pending(tx, space, Sql("r.version = ?", (version,))) > 0


def _rank_of(id: str, ids: list[str]) -> int | None:
    return ids.index(id) + 1 if id in ids else None


def _too_unlikely(request: Request, hit: RankedRecord) -> tuple[Stage, str]:
    return "low_confidence", (
        f"Its confidence is {hit.candidate.confidence:.3g}, "
        f"and `min_confidence` is {request.min_confidence:g}."
    )


def _lost_in_ranking(
    request: Request, rank: int | None, pending: bool, *, full: bool
) -> tuple[Stage, str]:
    if pending:
        return "vector_pending", "Its vector is pending, and keywords alone did not lift it."
    if rank is not None and rank <= request.k:
        return "outranked", (
            "It is not among the candidates that this scope's indexes give for such a `k`, "
            f"though it ranks {rank} among more. Raise `k`, or narrow the scope."
        )
    if rank is not None:
        return "outranked", f"It ranks {rank}, and only the best {request.k} are returned."
    if full:
        return "outranked", f"At least {MAX_K:,} records rank above it."
    return "no_match", "It has no word of the query, and no vector that this recall could use."
