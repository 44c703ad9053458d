"""Session search: recall, with the hits grouped by session."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from harkback.core import validation
from harkback.core.results import Result
from harkback.core.state import Core
from harkback.indexes.text.analysis import index_terms
from harkback.memory.sessions.info import SessionInfo, describe
from harkback.retrieval.request import RecallOptions, recall_request
from harkback.retrieval.results import Hit, Hits
from harkback.storage.tables.sessions import list_sessions, session_titles

_HITS_PER_SESSION = 3
_FIRST_DEPTH = 10


@dataclass(frozen=True, kw_only=True)
class SessionHit(Result):
    """A session that matches a query."""

    session: SessionInfo
    snippet: str
    """The snippet of the session's best hit, or else its title."""
    hits: list[Hit]
    """The session's best hits, at most three. Empty if only its title matched."""


class SessionHits(list[SessionHit]):
    """Matching sessions, best first. `notes` says why the list may be incomplete."""

    def __init__(self, sessions: Iterable[SessionHit] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(sessions)
        self.notes = list(notes)

    def to_dict(self) -> dict[str, Any]:
        return {"sessions": [found.to_dict() for found in self], "notes": self.notes}


def search_sessions(
    core: Core, recall: Callable[..., Hits], query: str, k: int, options: RecallOptions
) -> SessionHits:
    request = recall_request(query, options, k=k)
    # `recent` may be an iterator, which has now been read.
    options = options | {"recent": [{"text": text} for text in request.recent]}
    by_session, notes = _hits_by_session(recall, query, request.k, options)
    with core.reading() as (tx, space):
        terms = set(request.terms)
        titled = {
            name: title
            for name, title in session_titles(tx, space, request.scope).items()
            # Record filters cannot apply to a title, so with filters a session also needs a hit.
            if name in by_session or not request.filters.names
            if terms and terms.issubset(index_terms(title))
        }
        names = sorted(by_session | titled, key=lambda name: name not in titled)[: request.k]
        found = [
            SessionHit(
                session=describe(tx, space, *session, request.scope.as_of),
                snippet=by_session[name][0].snippet if name in by_session else titled[name],
                hits=by_session.get(name, [])[:_HITS_PER_SESSION],
            )
            for name in names
            for session in list_sessions(tx, space, replace(request.scope, session=name))
        ]
    return SessionHits(found, notes)


def _hits_by_session(
    recall: Callable[..., Hits], query: str, k: int, options: RecallOptions
) -> tuple[dict[str, list[Hit]], list[str]]:
    """Group hits by session. Fetch more if a few long sessions fill the first batch."""
    depth = min(k * _FIRST_DEPTH, validation.MAX_K)
    while True:
        hits = recall(query, k=depth, **options)
        by_session: dict[str, list[Hit]] = {}
        for hit in hits:
            by_session.setdefault(hit.session, []).append(hit)
        if len(by_session) >= k or len(hits) < depth:
            return by_session, hits.notes
        if depth == validation.MAX_K:
            note = f"These sessions hold the best {depth:,} hits. Others may match less well."
            return by_session, [*hits.notes, note]
        depth = validation.MAX_K
