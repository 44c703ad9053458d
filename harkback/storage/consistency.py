"""Queries that find inconsistencies between tables, and that repair the derived data."""

import json
import re
from collections.abc import Iterator, Sequence

import numpy as np

from harkback.storage.database import KEYS, Row, Transaction, key_list
from harkback.storage.selection import facets
from harkback.storage.tables.records import RecordRow
from harkback.storage.tables.spaces import Space
from harkback.storage.tables.vectors import read_embedder, unpack

_BATCH = 2000
_VERSION_BATCH = 100  # Small, because the caller loads the texts of a whole batch at once.
_MAX_INTEGRITY_ERRORS = 20
_ABOUT_AN_INDEX = re.compile(r"(from|in) index ", re.IGNORECASE)

_BROKEN_RECORDS = {
    "Records without a session": (
        "SELECT 1 FROM records r WHERE NOT EXISTS "
        "(SELECT 1 FROM sessions s WHERE s.session = r.session AND s.space = r.space)"
    ),
    "Versions that overlap a later one": (
        "SELECT 1 FROM records r WHERE EXISTS (SELECT 1 FROM records n WHERE n.space = r.space "
        "AND n.id = r.id AND n.valid_from >= r.valid_from AND n.version <> r.version "
        "AND (r.valid_to IS NULL OR n.valid_from < r.valid_to))"
    ),
    "Keys that name two records": (
        "SELECT 1 FROM records WHERE key IS NOT NULL AND valid_to IS NULL "
        "GROUP BY space, session, kind, key HAVING count(*) > 1"
    ),
}
_WITHOUT_RECORD = "NOT EXISTS (SELECT 1 FROM records r WHERE r.version = orphan.version)"
_WITHOUT_CHUNK = "NOT EXISTS (SELECT 1 FROM chunks c WHERE c.chunk = orphan.chunk)"
# Chunks come first, because deleting a chunk orphans its vector.
_ORPHANS = (
    ("chunks", "chunks", "Chunks without a record", _WITHOUT_RECORD),
    ("chunks", "statements", "Statements without a record", _WITHOUT_RECORD),
    ("chunks", "sources", "Sources without a record", _WITHOUT_RECORD),
    ("vectors", "vectors", "Vectors without a chunk", _WITHOUT_CHUNK),
    ("vectors", "pending_vectors", "Pending vectors without a chunk", _WITHOUT_CHUNK),
)


def integrity_errors(tx: Transaction) -> list[str]:
    if tx.dialect == "postgres":  # Left to the server's own tools, such as pg_amcheck.
        return []
    errors = tx.column(f"PRAGMA integrity_check({_MAX_INTEGRITY_ERRORS})")
    return [" ".join(error.split()) for error in errors if error != "ok"]


def is_index_error(error: str) -> bool:
    return bool(_ABOUT_AN_INDEX.search(error))


def stored_versions(tx: Transaction, space: Space) -> Iterator[list[Row]]:
    """Yield batches of (version, id, checksum, length, facets) for the space's records."""
    select = "SELECT version, id, checksum, length, facets FROM records WHERE space = ?"
    yield from tx.batches(_VERSION_BATCH, select, space.key)


def vector_states(tx: Transaction, chunks: Sequence[int]) -> dict[int, bool | None]:
    """Map each chunk to whether it has a vector or a pending one.

    The value is None if the vector is corrupt, or if the chunk has both.
    """
    size = 4 * (read_embedder(tx).dimensions or 0)
    rows = tx.rows(
        "SELECT k.value, (SELECT vector FROM vectors v WHERE v.chunk = k.value), "
        f"EXISTS (SELECT 1 FROM pending_vectors p WHERE p.chunk = k.value) FROM {KEYS}",
        key_list(chunks),
    )
    return {
        chunk: bool(pending)
        if blob is None
        else (not pending and _is_valid_vector(blob, size)) or None
        for chunk, blob, pending in rows
    }


def broken_records(tx: Transaction) -> dict[str, int]:
    """Count the rows that break each invariant of records and sessions. These need a backup."""
    counts = {
        what: tx.value(f"SELECT count(*) FROM ({select}) AS broken")
        for what, select in _BROKEN_RECORDS.items()
    }
    counts["Sessions whose details cannot be read"] = sum(
        not _is_json(metadata)
        for batch in tx.batches(_BATCH, "SELECT metadata FROM session_details")
        for (metadata,) in batch
    )
    return {what: count for what, count in counts.items() if count}


def orphaned_rows(tx: Transaction) -> Iterator[tuple[str, str, int]]:
    """Yield (part of the store, description, count) for each kind of orphaned row."""
    for part, table, what, condition in _ORPHANS:
        if count := tx.value(f"SELECT count(*) FROM {table} AS orphan WHERE {condition}"):
            yield part, what, count


def counters_are_wrong(tx: Transaction, space: Space) -> bool:
    key, change, clock = _highest(tx, space)
    behind = key >= space.next_key or change > space.change or clock > space.clock
    return behind or _count_chunks_and_terms(tx, space) != (space.chunks, space.terms)


def rebuild_sql_indexes(tx: Transaction) -> None:
    if tx.dialect == "sqlite":  # Only SQLite's indexes are checked.
        tx.run("REINDEX")


def drop_orphaned_rows(tx: Transaction) -> None:
    for _, table, _, condition in _ORPHANS:
        tx.run(f"DELETE FROM {table} AS orphan WHERE {condition}")


def clear_derived(tx: Transaction, row: RecordRow) -> None:
    """Delete what was derived from a version, and recompute its length and facets.

    The chunks are not read, because they may be what is corrupt.
    """
    for table in ("vectors", "pending_vectors", "chunks"):
        tx.run(
            f"DELETE FROM {table} WHERE chunk IN (SELECT chunk FROM chunks WHERE version = ?)",
            row.version,
        )
    for table in ("statements", "sources"):
        tx.run(f"DELETE FROM {table} WHERE version = ?", row.version)
    tx.run(
        "UPDATE records SET length = ?, facets = ? WHERE version = ?",
        *(len(row.text), facets(row.tags, row.metadata), row.version),
    )


def advance_counters(tx: Transaction, space: Space) -> None:
    """Advance the space's counters past every value that is in use."""
    key, change, clock = _highest(tx, space)
    space.next_key = max(space.next_key, key + 1)
    space.change, space.clock = max(space.change, change + 1), max(space.clock, clock + 1)


def recount(tx: Transaction, space: Space) -> None:
    space.chunks, space.terms = _count_chunks_and_terms(tx, space)


def _count_chunks_and_terms(tx: Transaction, space: Space) -> Row:
    spaces_in_terms = "length(terms) - length(replace(terms, ' ', ''))"
    ((chunks, terms),) = tx.rows(
        f"SELECT count(*), coalesce(sum(CASE WHEN terms = '' THEN 0 ELSE {spaces_in_terms} + 1 "
        "END), 0) FROM chunks WHERE space = ?",
        space.key,
    )
    return chunks, int(terms)


def _highest(tx: Transaction, space: Space) -> tuple[int, int, int]:

    def highest(*columns: str) -> int:
        selects = (
            "SELECT max({1}) FROM {0} WHERE space = ?".format(*c.split(".")) for c in columns
        )
        return max(tx.value(select, space.key) or 0 for select in selects)

    return (
        highest("records.version", "chunks.chunk", "sessions.session"),
        highest("records.change", "vectors.change"),
        highest("records.valid_from", "sessions.updated_at"),
    )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _is_valid_vector(blob: bytes, size: int) -> bool:
    """Return whether the vector has the right size, and a length of one or zero."""
    if len(blob) != size:
        return False
    with np.errstate(all="ignore"):
        length = float(np.linalg.norm(unpack([blob])))
    return length == 0 or abs(length - 1) < 1e-3
