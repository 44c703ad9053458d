"""The schema, as numbered migrations. A released migration is never edited: append another.

Times are microseconds since 1970, UTC. The keys `session`, `version` and `chunk` come from
their space's own range (see `spaces.py`), so each carries its space in its high bits.
"""

from harkback.storage.database import Transaction

M001_CREATE = r"""
CREATE TABLE embedder (
    generation INTEGER NOT NULL,  -- rises when reindex changes the embedder
    name TEXT NOT NULL,
    revision TEXT,                -- this and dimensions are known once the model has loaded
    dimensions INTEGER,
    loadable INTEGER NOT NULL     -- 0 for a caller's own object, which no name can load
) STRICT;

CREATE TABLE spaces (
    space INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    change INTEGER NOT NULL,      -- rises in commit order
    epoch INTEGER NOT NULL,       -- rises when everything derived must be thrown away
    clock INTEGER NOT NULL,       -- store time of the last change; never steps back
    next_key INTEGER NOT NULL,
    chunks INTEGER NOT NULL,      -- this and terms are the space's BM25 statistics
    terms INTEGER NOT NULL
) STRICT;

CREATE TABLE sessions (
    session INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    name TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (space, name)
) STRICT;

-- One row for each version of a record. Bulky columns come last, so filters need not read them.
CREATE TABLE records (
    version INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    session INTEGER NOT NULL,
    id TEXT NOT NULL,             -- shared by a record's versions
    kind TEXT NOT NULL,
    position INTEGER NOT NULL,    -- among the session's records of this kind
    change INTEGER NOT NULL,      -- the last change that touched this row
    valid_from INTEGER NOT NULL,  -- current from valid_from up to, but not at, valid_to
    valid_to INTEGER,
    forgotten_at INTEGER,
    expires_at INTEGER,
    at INTEGER NOT NULL,
    length INTEGER NOT NULL,      -- of the text, in characters
    weight REAL NOT NULL,         -- below 1, the record ranks lower
    key TEXT,                     -- the caller's name for the record, within session and kind
    role TEXT,
    author TEXT,
    type TEXT,
    facets TEXT NOT NULL,         -- digests of tags and metadata pairs, for filters
    title TEXT,
    tags TEXT NOT NULL,           -- this, metadata and details are JSON
    metadata TEXT NOT NULL,
    details TEXT NOT NULL,        -- the fields that only this kind has
    text TEXT NOT NULL
) STRICT;
CREATE INDEX records_by_id ON records (space, id);
CREATE INDEX records_by_session ON records (space, session, kind, position);
CREATE INDEX records_by_change ON records (space, change);
CREATE INDEX records_by_key ON records (space, session, kind, key) WHERE key IS NOT NULL;

CREATE TABLE chunks (
    chunk INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    version INTEGER NOT NULL,
    start INTEGER NOT NULL,       -- character offsets into the record's text
    stop INTEGER NOT NULL,
    terms TEXT NOT NULL           -- analysed, separated by spaces
) STRICT;
CREATE INDEX chunks_by_version ON chunks (version);

-- A chunk is in vectors, in pending_vectors, or, if it wants no vector, in neither.
CREATE TABLE vectors (
    chunk INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    change INTEGER NOT NULL,
    vector BLOB NOT NULL          -- little-endian float32, unit length
) STRICT;
CREATE INDEX vectors_by_change ON vectors (space, change);

CREATE TABLE pending_vectors (
    chunk INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    at INTEGER NOT NULL
) STRICT;
CREATE INDEX pending_vectors_by_time ON pending_vectors (space, at);

-- How far each space's LanceDB table has been fed.
CREATE TABLE vector_indexes (
    space INTEGER PRIMARY KEY,
    epoch INTEGER NOT NULL,
    serial INTEGER NOT NULL,      -- rises whenever readers should reopen the table
    watermark INTEGER NOT NULL,
    size INTEGER NOT NULL,
    trained_size INTEGER NOT NULL
) STRICT;

-- The row id is the chunk, and each term starts with its space's key.
CREATE VIRTUAL TABLE keywords USING fts5 (
    terms, content = '', tokenize = "ascii tokenchars '_-.:/\@#+'"
);
CREATE VIRTUAL TABLE keyword_counts USING fts5vocab (keywords, row);
"""

MIGRATIONS = [M001_CREATE]


def format_version() -> int:
    return len(MIGRATIONS)


def migrate(tx: Transaction) -> None:
    """Apply the missing migrations. The write lock makes a second process find none."""
    done = tx.value("PRAGMA user_version")
    for number, script in enumerate(MIGRATIONS[done:], done + 1):
        tx.run(script)
        tx.run(f"PRAGMA user_version = {number}")
