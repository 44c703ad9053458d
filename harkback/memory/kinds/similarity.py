"""Near-duplicate detection for memories, and fuzzy matching of their titles."""

import logging
import re
import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any

from harkback.core.kinds import typed_record
from harkback.core.results import Record
from harkback.core.state import Core
from harkback.errors import HarkbackError
from harkback.indexes.text.analysis import query_terms
from harkback.retrieval.request import Ranking
from harkback.retrieval.results import Hits
from harkback.storage import RecordRow, Scope, Transaction, all_of
from harkback.storage.selection import with_ids
from harkback.storage.tables.chunks import chunks_of
from harkback.storage.tables.records import select_records
from harkback.storage.tables.vectors import load_vectors

_CANDIDATES = 8
_MAX_SIMILAR = 5
_COMPARED_CHARACTERS = 2000
# Two memories are near-duplicates if their word overlap (Jaccard) or their cosine reaches these.
_SHARED_WORDS = 0.5
_COSINE = 0.92
# Allows one typo in a word of four letters or more.
_TYPO_RATIO = 0.75

_log = logging.getLogger("harkback")


def near_duplicates(
    core: Core, recall: Callable[..., Hits], memory: RecordRow, *, by_meaning: bool
) -> list[Record]:
    """Return the memory's near-duplicates in its own session, with recall finding candidates."""
    try:
        hits = recall(
            memory.text.strip()[:_COMPARED_CHARACTERS],
            k=_CANDIDATES,
            session=memory.session,
            kind="memory",
            mode="hybrid" if by_meaning else "keyword",
            ranking=Ranking.plain(),
        )
        with core.reading() as (tx, space):
            found = all_of(with_ids(space, [hit.id for hit in hits]), Scope().visible(space))
            return closest(tx, memory, select_records(tx, found))
    except HarkbackError as error:
        # The memory is already committed, and raising would suggest that it is not.
        _log.warning("Saved, but not compared with other memories. %s", error)
        return []


def closest(tx: Transaction, memory: RecordRow, candidates: list[RecordRow]) -> list[Record]:
    """Return the candidates that are near-duplicates of the memory, closest first."""
    others = [row for row in candidates if row.id != memory.id]
    vectors, ours = _first_vectors(tx, [memory, *others]), _words(memory)

    def closeness(other: RecordRow) -> float:
        """Score 0 at the threshold of either measure, and 1 for identical text."""
        theirs, cosine = _words(other), 0.0
        shared = len(ours & theirs) / max(len(ours | theirs), 1)
        if memory.version in vectors and other.version in vectors:
            cosine = float(vectors[memory.version] @ vectors[other.version])
        by_words = (shared - _SHARED_WORDS) / (1 - _SHARED_WORDS)
        return max(by_words, (cosine - _COSINE) / (1 - _COSINE))

    scored = sorted(((closeness(row), row) for row in others), key=lambda pair: -pair[0])
    return [typed_record(row) for score, row in scored[:_MAX_SIMILAR] if score >= 0]


def _words(memory: RecordRow) -> set[str]:
    return set(query_terms(memory.text[:_COMPARED_CHARACTERS]))


def _first_vectors(tx: Transaction, rows: list[RecordRow]) -> dict[int, Any]:
    """Map each row's version to the vector of its first chunk, if that is embedded."""
    chunks = chunks_of(tx, [row.version for row in rows])
    first = {chunk.version: chunk.chunk for chunk in sorted(chunks, key=lambda c: -c.start)}
    vectors = dict(zip(*load_vectors(tx, list(first.values())), strict=True))
    return {version: vectors[chunk] for version, chunk in first.items() if chunk in vectors}


def title_scorer(query: str) -> Callable[[str], float]:
    """Return a title scorer: 2 if equal, over 1 for a substring, up to 1 for similar words."""
    wanted = _folded(query) or query
    words = re.findall(r"\w+", wanted)

    def similarity(title: str) -> float:
        title = _folded(title) or title
        if wanted in title:
            return 1 + len(wanted) / len(title)
        theirs = re.findall(r"\w+", title)
        best = [max((_word_score(word, other) for other in theirs), default=0) for word in words]
        return sum(best) / len(best) if best and min(best) >= _TYPO_RATIO else 0

    return similarity


def _word_score(word: str, other: str) -> float:
    if other.startswith(word):
        return 1
    matcher = SequenceMatcher(None, word, other)
    could_pass = min(matcher.real_quick_ratio(), matcher.quick_ratio()) >= _TYPO_RATIO
    return matcher.ratio() if could_pass else 0


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())
