"""Which messages each version of a memory was derived from, and which a model has read."""

from collections.abc import Iterable, Sequence

from harkback.storage.database import KEYS, TEXT_KEYS, Transaction, key_list
from harkback.storage.selection import Sql
from harkback.storage.tables.records import RecordRow
from harkback.storage.tables.spaces import Space

UNREAD = Sql("NOT EXISTS (SELECT 1 FROM read_messages m WHERE m.version = r.version)")
NOT_LEARNED_HERE = Sql(
    "r.kind != 'memory' OR r.details NOT LIKE ? OR NOT EXISTS (SELECT 1 FROM sources c "
    "CROSS JOIN records m WHERE c.version = r.version AND m.space = c.space AND m.id = c.source)",
    ('%"learned":true%',),
)
# Any version counts, since a corrected memory has its source only in an earlier one.
STANDS_FOR_NO_MESSAGE = Sql(
    "r.kind != 'memory' OR NOT EXISTS (SELECT 1 FROM records o CROSS JOIN sources c "
    "CROSS JOIN records m WHERE o.space = r.space AND o.id = r.id AND c.version = o.version "
    "AND m.space = c.space AND m.id = c.source)"
)


def without_facts_in(session: str) -> Sql:
    """Match the messages from whose present text the session has no fact, not even a hidden one."""
    return Sql(
        "NOT EXISTS (SELECT 1 FROM sources c CROSS JOIN records f CROSS JOIN sessions n "
        "WHERE c.space = r.space AND c.source = r.id AND f.version = c.version "
        "AND f.key IS NOT NULL AND f.valid_from > r.valid_from "
        "AND n.session = f.session AND n.name = ?)",
        (session,),
    )


def source_ids(row: RecordRow) -> set[str]:
    return {source["id"] for source in row.details.get("sources", ())}


def insert_sources(tx: Transaction, space: Space, rows: Sequence[RecordRow]) -> None:
    tx.run_many(
        "INSERT INTO sources (version, source, space) VALUES (?, ?, ?)",
        [(row.version, id, space.key) for row in rows for id in source_ids(row)],
    )


def citing(tx: Transaction, space: Space, ids: Iterable[str]) -> set[int]:
    """Return the versions that were derived from these messages, in any session or state."""
    select = f"SELECT c.version FROM {TEXT_KEYS} CROSS JOIN sources c"
    where = "WHERE c.space = ? AND c.source = k.value"
    return set(tx.column(f"{select} {where}", key_list(ids), space.key))


def citing_versions(tx: Transaction, versions: Iterable[int]) -> list[int]:
    """Like `citing`, for messages that are given by a version."""
    return tx.column(
        f"SELECT c.version FROM {KEYS} CROSS JOIN records r CROSS JOIN sources c "
        "WHERE r.version = k.value AND c.space = r.space AND c.source = r.id",
        key_list(versions),
    )


def sources_of(tx: Transaction, versions: Iterable[int]) -> list[tuple[int, str]]:
    select = f"SELECT c.version, c.source FROM {KEYS} CROSS JOIN sources c"
    return tx.rows(f"{select} WHERE c.version = k.value", key_list(versions))


def mark_read(tx: Transaction, space: Space, versions: Iterable[int]) -> None:
    rows = [(version, space.key) for version in versions]
    tx.run_many("INSERT INTO read_messages (version, space) VALUES (?, ?)", rows)


def mark_unread(tx: Transaction, where: Sql) -> None:
    selected = f"SELECT r.version FROM records r WHERE {where.text}"
    tx.run(f"DELETE FROM read_messages WHERE version IN ({selected})", *where.parameters)
