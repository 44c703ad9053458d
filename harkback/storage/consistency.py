"""What must hold between the tables, as queries, and how to make the derived ones hold again."""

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
_VERSIONS_AT_ONCE = 100  # Their texts are then read together.
_MOST_PAGE_FAULTS = 20
_ABOUT_AN_INDEX = re.compile(r"(from|in) index |fts5", re.IGNORECASE)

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
_WITHOUT_RECORD = "NOT EXISTS (SELECT 1 FROM records r WHERE r.version = stray.version)"
_WITHOUT_CHUNK = "NOT EXISTS (SELECT 1 FROM chunks c WHERE c.chunk = stray.chunk)"
# In an order in which deleting them leaves none.
_STRAY = (
    ("chunks", "chunks", "Chunks without a record", _WITHOUT_RECORD),
    ("vectors", "vectors", "Vectors without a chunk", _WITHOUT_CHUNK),
    ("vectors", "pending_vectors", "Pending vectors without a chunk", _WITHOUT_CHUNK),
)


def page_faults(tx: Transaction) -> list[str]:
    if tx.dialect == "postgres":  # The server's pages are for its own tools, such as pg_amcheck.
        return []
    faults = tx.column(f"PRAGMA integrity_check({_MOST_PAGE_FAULTS})")
    return [" ".join(fault.split()) for fault in faults if fault != "ok"]


def is_about_an_index(fault: str) -> bool:
    return bool(_ABOUT_AN_INDEX.search(fault))


def stored_versions(tx: Transaction, space: Space) -> Iterator[list[Row]]:
    """In batches, the key, id, checksum, length and facets of each."""
    select = "SELECT version, id, checksum, length, facets FROM records WHERE space = ?"
    yield from tx.batches(_VERSIONS_AT_ONCE, select, space.key)


def vector_states(tx: Transaction, chunks: Sequence[int]) -> dict[int, bool | None]:
    """Whether each has or awaits a vector. None if its vector is unsound, or it does both."""
    size = 4 * (read_embedder(tx).dimensions or 0)
    rows = tx.rows(
        "SELECT k.value, (SELECT vector FROM vectors v WHERE v.chunk = k.value), "
        f"EXISTS (SELECT 1 FROM pending_vectors p WHERE p.chunk = k.value) FROM {KEYS}",
        key_list(chunks),
    )
    return {
        chunk: bool(pending) if blob is None else (not pending and _is_sound(blob, size)) or None
        for chunk, blob, pending in rows
    }


def broken_records(tx: Transaction) -> dict[str, int]:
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


def stray_rows(tx: Transaction) -> Iterator[tuple[str, str, int]]:
    for part, table, what, condition in _STRAY:
        if count := tx.value(f"SELECT count(*) FROM {table} AS stray WHERE {condition}"):
            yield part, what, count


def counters_are_wrong(tx: Transaction, space: Space) -> bool:
    key, change, clock = _highest(tx, space)
    behind = key >= space.next_key or change > space.change or clock > space.clock
    return behind or _counted(tx, space) != (space.chunks, space.terms)


def rebuild_sql_indexes(tx: Transaction) -> None:
    if tx.dialect == "sqlite":  # Only there does `page_faults` find fault with them.
        tx.run("REINDEX")


def drop_stray_rows(tx: Transaction) -> None:
    for _, table, _, condition in _STRAY:
        tx.run(f"DELETE FROM {table} AS stray WHERE {condition}")


def clear_derived(tx: Transaction, row: RecordRow) -> None:
    """Without reading the chunks, which may be the damage."""
    for table in ("vectors", "pending_vectors", "chunks"):
        tx.run(
            f"DELETE FROM {table} WHERE chunk IN (SELECT chunk FROM chunks WHERE version = ?)",
            row.version,
        )
    tx.run(
        "UPDATE records SET length = ?, facets = ? WHERE version = ?",
        *(len(row.text), facets(row.tags, row.metadata), row.version),
    )


def catch_up_counters(tx: Transaction, space: Space) -> None:
    key, change, clock = _highest(tx, space)
    space.next_key = max(space.next_key, key + 1)
    space.change, space.clock = max(space.change, change + 1), max(space.clock, clock + 1)


def recount(tx: Transaction, space: Space) -> None:
    space.chunks, space.terms = _counted(tx, space)


def _counted(tx: Transaction, space: Space) -> Row:
    spaces_in_terms = "length(terms) - length(replace(terms, ' ', ''))"
    ((chunks, terms),) = tx.rows(
        f"SELECT count(*), coalesce(sum(CASE WHEN terms = '' THEN 0 ELSE {spaces_in_terms} + 1 "
        "END), 0) FROM chunks WHERE space = ?",
        space.key,
    )
    return chunks, int(terms)


def _highest(tx: Transaction, space: Space) -> tuple[int, int, int]:
    """The highest key, change and store time in use."""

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


def _is_sound(blob: bytes, size: int) -> bool:
    """Of unit length, or zero."""
    if len(blob) != size:
        return False
    with np.errstate(all="ignore"):
        length = float(np.linalg.norm(unpack([blob])))
    return length == 0 or abs(length - 1) < 1e-3
