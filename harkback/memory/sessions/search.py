"""Session search: recall, with the hits grouped by session."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from harkback.core import validation
from harkback.core.results import Result
from harkback.core.state import Core
from harkback.indexes.text.analysis import folded, index_terms, is_unspaced
from harkback.memory.sessions.info import SessionInfo, describe
from harkback.retrieval.request import RecallOptions, recall_request
from harkback.retrieval.results import Hit, Hits
from harkback.storage.tables.sessions import list_sessions, session_names, session_titles

_HITS_PER_SESSION = 3
_FIRST_DEPTH = 10


@dataclass(frozen=True, kw_only=True)
class SessionHit(Result):
    """A session that matches a query."""

    session: SessionInfo
    snippet: str
    """The snippet of the session's best hit, or else its title or its name."""
    hits: list[Hit]
    """The session's best hits, at most three. Empty if only its title or its name matched."""


class SessionHits(list[SessionHit]):
    """Matching sessions, best first. `notes` says why the list may be incomplete."""

    def __init__(self, sessions: Iterable[SessionHit] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(sessions)
        self.notes = list(notes)

    def to_dict(self) -> dict[str, Any]:
        return {"sessions": [found.to_dict() for found in self], "notes": self.notes}


class _Match(IntEnum):
    """How a session matches a query, best first."""

    EXACT = 0
    TITLE = 1
    HITS = 2
    PARTIAL = 3


def search_sessions(
    core: Core,
    recall: Callable[..., Hits],
    query: str,
    k: int,
    options: RecallOptions,
    *,
    allow_partial: bool,
) -> SessionHits:
    request = recall_request(query, options, k=k)
    # `recent` may be an iterator, which has now been read.
    options = options | {"recent": [{"text": text} for text in request.recent]}
    by_session, notes = _hits_by_session(recall, query, request.k, options)
    with core.reading() as (tx, space):
        titles = session_titles(tx, space, request.scope)
        # Record filters cannot apply to a title, so with filters a session also needs a hit.
        others = [] if request.filters.names else session_names(tx, space, request.scope)
        match = _matcher(query, set(request.terms))
        matched = {}
        for name in dict.fromkeys([*by_session, *(titles if others else ()), *sorted(others)]):
            how = match(name, titles.get(name, ""))
            if name in by_session:
                matched[name] = _Match.HITS if how is None else min(how, _Match.HITS)
            elif how is not None and (allow_partial or how is not _Match.PARTIAL):
                matched[name] = how
        names = sorted(matched, key=matched.__getitem__)[: request.k]
        found = [
            SessionHit(
                session=describe(tx, space, *session, request.scope.as_of),
                snippet=by_session[name][0].snippet
                if name in by_session
                else titles.get(name, name),
                hits=by_session.get(name, [])[:_HITS_PER_SESSION],
            )
            for name in names
            for session in list_sessions(tx, space, replace(request.scope, session=name))
        ]
    return SessionHits(found, notes)


def _matcher(query: str, terms: set[str]) -> Callable[[str, str], _Match | None]:
    """Return a function that says how well a session's name and title match the query."""
    typed = _plain(query)
    words = typed.split()

    def match(name: str, title: str) -> _Match | None:
        plain_name, plain_title = _plain(name), _plain(title)
        if typed and (plain_title == typed or f"/{plain_name}".endswith(f"/{typed}")):
            return _Match.EXACT
        if terms and terms.issubset(index_terms(title)):
            return _Match.TITLE
        label = f"{plain_title} {plain_name.rpartition('/')[2]}"
        if words and all(_begins_a_word(word, label) for word in words):
            # Several words in a row are no accident, even if the last is unfinished.
            return _Match.TITLE if " " in typed and typed in plain_title else _Match.PARTIAL
        return None

    return match


def _begins_a_word(part: str, text: str) -> bool:
    if part not in text:
        return False
    return is_unspaced(part) or bool(re.search(rf"(?<![^\W_]){re.escape(part)}", text))


def _plain(text: str) -> str:
    return " ".join(map(folded, text.split()))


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
