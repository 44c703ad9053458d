"""The schema, as numbered migrations. A released migration is never edited: append another.

Times are microseconds since 1970, UTC. The keys `session`, `version` and `chunk` come from their
space's own range (see `tables/spaces.py`), so each carries its space in its high bits.

Scripts are written in SQLite's dialect, and translated for PostgreSQL. Statements for only one
database come last, under a line such as `-- Only for sqlite:`.
"""

import re
from pathlib import Path

from harkback.errors import StoreError
from harkback.storage.database import Database, Transaction

_ONLY_FOR = re.compile(r"^-- Only for (\w+):$", re.MULTILINE)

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
    moves INTEGER NOT NULL,       -- rises when a session changes its name, and so its scopes
    clock INTEGER NOT NULL,       -- store time of the last change; never steps back
    next_key INTEGER NOT NULL,
    chunks INTEGER NOT NULL,      -- this and terms are the space's BM25 statistics
    terms INTEGER NOT NULL
) STRICT;

CREATE TABLE sessions (
    session INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    name TEXT NOT NULL,
    id TEXT NOT NULL,             -- random; tells an erased session from a later one of its name
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    forgotten_at INTEGER,
    UNIQUE (space, name)
) STRICT;
CREATE INDEX sessions_by_update ON sessions (space, updated_at);

-- What a caller has said about a session, in versions as records are. Many sessions have none.
CREATE TABLE session_details (
    space INTEGER NOT NULL,
    session INTEGER NOT NULL,
    valid_from INTEGER NOT NULL,
    valid_to INTEGER,
    forgotten_at INTEGER,
    activated_at INTEGER,         -- of a chat's sessions, the one activated last is active
    chat_id TEXT,
    title TEXT,
    model TEXT,
    source TEXT,
    project TEXT,
    metadata TEXT NOT NULL,
    PRIMARY KEY (space, session, valid_from)
) STRICT;
CREATE INDEX session_details_by_chat ON session_details (space, chat_id, activated_at)
    WHERE chat_id IS NOT NULL;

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
    checksum INTEGER NOT NULL,    -- CRC-32 of the text: finds repeats, and damage
    tokens INTEGER,               -- of a message
    key TEXT,                     -- the caller's name for the record, within session and kind
    source_id TEXT,               -- its id in the transcript that it was imported from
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
CREATE INDEX records_by_id ON records (space, id, valid_from);
-- The columns after position let a scope be listed and filtered without reading its texts.
CREATE INDEX records_by_session ON records (
    space, session, kind, position,
    at, valid_from, valid_to, forgotten_at, expires_at, checksum, role, author
);
CREATE INDEX records_by_change ON records (space, change);
CREATE INDEX records_by_key ON records (space, session, kind, key, valid_to) WHERE key IS NOT NULL;
CREATE INDEX records_by_source ON records (space, source_id) WHERE source_id IS NOT NULL;
CREATE INDEX memories_by_text ON records (space, session, kind, checksum) WHERE kind = 'memory';

CREATE TABLE chunks (
    chunk INTEGER PRIMARY KEY,
    space INTEGER NOT NULL,
    version INTEGER NOT NULL,
    start INTEGER NOT NULL,       -- character offsets into the record's text
    stop INTEGER NOT NULL,
    length INTEGER NOT NULL,      -- in terms
    terms TEXT NOT NULL           -- analysed, separated by spaces
) STRICT;
CREATE INDEX chunks_by_version ON chunks (version, length, start, stop);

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

-- How far each space's vector table has been fed.
CREATE TABLE vector_indexes (
    space INTEGER PRIMARY KEY,
    epoch INTEGER NOT NULL,
    serial INTEGER NOT NULL,      -- rises whenever readers should reopen the table
    watermark INTEGER NOT NULL,
    size INTEGER NOT NULL,
    trained_size INTEGER NOT NULL
) STRICT;

-- Each forget, restore and erasure. It holds counts, and no name or text.
CREATE TABLE audit (
    space INTEGER NOT NULL,
    id TEXT NOT NULL,
    action TEXT NOT NULL,
    at INTEGER NOT NULL,          -- a forget sets forgotten_at to this
    criteria TEXT NOT NULL,       -- the names of the arguments that chose, not their values
    records INTEGER NOT NULL,
    versions INTEGER NOT NULL,
    sessions INTEGER NOT NULL,
    steps_left INTEGER NOT NULL,  -- until an erasure has left every file
    PRIMARY KEY (space, id)
) STRICT;
CREATE INDEX audit_unfinished ON audit (steps_left) WHERE steps_left > 0;

-- Salted digests of the ids of what was erased, so that no import brings it back.
CREATE TABLE tombstones (
    space INTEGER NOT NULL,
    salt TEXT NOT NULL,           -- one for each store that they were made in
    digest TEXT NOT NULL,
    PRIMARY KEY (space, salt, digest)
) STRICT, WITHOUT ROWID;

-- The bearer tokens of the HTTP service. Only a digest of each secret is kept.
CREATE TABLE access_tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    name TEXT,
    space_name TEXT NOT NULL,     -- by name, as the space may not have been written yet
    prefix TEXT,
    rights TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    revoked_at INTEGER
) STRICT;

-- Only for sqlite:
-- The row id is the chunk, and each term starts with its space's key.
CREATE VIRTUAL TABLE keywords USING fts5 (
    terms, content = '', columnsize = 0, tokenize = "ascii tokenchars '_-.:/\@#+'"
);
CREATE VIRTUAL TABLE keyword_counts USING fts5vocab (keywords, row);
CREATE VIRTUAL TABLE keyword_postings USING fts5vocab (keywords, instance);

-- Only for postgres:
CREATE TABLE store_format (format INTEGER NOT NULL);
INSERT INTO store_format VALUES (0);

-- These have no key. A database that publishes its changes would refuse to update them.
ALTER TABLE store_format REPLICA IDENTITY FULL;
ALTER TABLE embedder REPLICA IDENTITY FULL;

-- Each term starts with its space's key, here too.
CREATE FUNCTION keywords(space bigint, terms text) RETURNS text[] IMMUTABLE PARALLEL SAFE
    RETURN string_to_array(
        space::text || '_' || replace(terms, ' ', ' ' || space::text || '_'), ' '
    );
CREATE INDEX chunks_by_keyword ON chunks USING gin (keywords(space, terms))
    WITH (gin_pending_list_limit = 512);

ALTER TABLE vectors ALTER vector SET STORAGE EXTERNAL;  -- They do not compress.

-- Plans must suit a space of any size, so the planner is told that each holds a tenth of a table.
-- And it may keep no samples of what people wrote, which an erasure would leave behind.
DO $$ DECLARE col record; BEGIN
    FOR col IN SELECT * FROM information_schema.columns WHERE table_schema = current_schema() LOOP
        IF col.column_name = 'space' AND col.table_name <> 'spaces' THEN
            EXECUTE format('ALTER TABLE %I ALTER space SET (n_distinct = 10)', col.table_name);
        ELSIF col.data_type <> 'bigint' AND col.column_name NOT IN ('id', 'kind') THEN
            EXECUTE format(
                'ALTER TABLE %I ALTER %I SET STATISTICS 0', col.table_name, col.column_name
            );
        END IF;
    END LOOP;
END $$;
ALTER INDEX chunks_by_keyword ALTER 1 SET STATISTICS 0;
"""

M002_PROFILES = """
-- The spans of messages and memories that a profile chooses from.
CREATE TABLE statements (
    version INTEGER NOT NULL,
    start INTEGER NOT NULL,       -- character offsets into the record's text
    stop INTEGER NOT NULL,
    space INTEGER NOT NULL,
    session INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    PRIMARY KEY (version, start)
) STRICT, WITHOUT ROWID;
CREATE INDEX statements_by_priority ON statements (
    space, session, priority, version, start, stop, fingerprint
);

-- Versions with a lower key get their statements when their space is next opened.
CREATE TABLE statement_backlog (
    space INTEGER PRIMARY KEY,
    below INTEGER NOT NULL
) STRICT;
INSERT INTO statement_backlog SELECT space, next_key FROM spaces;

-- The ids under `sources` in a memory's details, so that a message leads to what it gave rise to.
CREATE TABLE sources (
    version INTEGER NOT NULL,
    source TEXT NOT NULL,
    space INTEGER NOT NULL,
    PRIMARY KEY (version, source)
) STRICT, WITHOUT ROWID;
CREATE INDEX sources_by_source ON sources (space, source);

-- The messages that `learn` has shown to a model.
CREATE TABLE read_messages (
    version INTEGER PRIMARY KEY,
    space INTEGER NOT NULL
) STRICT;

-- Only for postgres:
ALTER TABLE statements ALTER space SET (n_distinct = 10), ALTER fingerprint SET STATISTICS 0;
ALTER TABLE sources ALTER space SET (n_distinct = 10), ALTER source SET STATISTICS 0;

-- An administrator may be the one who upgrades, and the store's own role must still have access.
DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY ARRAY['statements', 'statement_backlog', 'sources', 'read_messages'] LOOP
        EXECUTE format(
            'ALTER TABLE %I OWNER TO %s',
            name, (SELECT relowner::regrole FROM pg_class WHERE oid = 'records'::regclass)
        );
    END LOOP;
END $$;
"""

M003_COLUMNS = """
-- Each space's columns, in order. See `tables/segments.py`.
CREATE TABLE segments (
    space INTEGER NOT NULL,
    position INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    layout INTEGER NOT NULL,
    name TEXT NOT NULL,
    watermark INTEGER NOT NULL,
    chunks INTEGER NOT NULL,
    last_version INTEGER NOT NULL,
    size INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    written_at INTEGER NOT NULL,
    PRIMARY KEY (space, position)
) STRICT;

-- A deleted row leaves nothing to read, so this tells caches and columns which ones to drop.
CREATE TABLE erased_versions (
    space INTEGER NOT NULL,
    change INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (space, change, version)
) STRICT, WITHOUT ROWID;

-- These spaces got a vector table by their size alone, and the columns now serve them.
DELETE FROM vector_indexes
    WHERE space IN (SELECT space FROM spaces WHERE chunks BETWEEN 50000 AND 2000000);

-- Only for sqlite:
DROP TABLE keyword_postings;
DROP TABLE keyword_counts;
DROP TABLE keywords;

-- Only for postgres:
DROP FUNCTION keywords CASCADE;

CREATE TABLE segment_parts (
    space INTEGER NOT NULL,
    name TEXT NOT NULL,
    part INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (name, part)
);
ALTER TABLE segment_parts ALTER bytes SET STORAGE EXTERNAL, ALTER bytes SET STATISTICS 0;
ALTER TABLE erased_versions ALTER space SET (n_distinct = 10);

DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY ARRAY['segments', 'segment_parts', 'erased_versions'] LOOP
        EXECUTE format(
            'ALTER TABLE %I OWNER TO %s',
            name, (SELECT relowner::regrole FROM pg_class WHERE oid = 'records'::regclass)
        );
    END LOOP;
END $$;
"""

MIGRATIONS = [M001_CREATE, M002_PROFILES, M003_COLUMNS]


def format_version() -> int:
    return len(MIGRATIONS)


def migrate(tx: Transaction) -> None:
    """Apply the missing migrations. The write lock keeps two processes from both doing so."""
    done = tx.stored_format()
    for number, script in enumerate(MIGRATIONS[done:], done + 1):
        shared, *rest = _ONLY_FOR.split(script)
        own = dict(zip(rest[::2], rest[1::2], strict=True))
        tx.migrate(shared + own.get(tx.dialect, ""), number)


def require_readable(location: Path | str, found: int) -> None:
    if found > format_version():
        raise StoreError(
            f"{location} has store format {found}, and this Harkback reads up to "
            f"{format_version()}. Upgrade Harkback to open it."
        )


def upgrade(database: Database, found: int) -> None:
    """Migrate from the format `found`, if it is an older one. On failure, close the database."""
    if found == format_version():
        return
    try:
        if database.read_only:
            raise StoreError(
                f"{database.location} is read-only here, and has the older store format "
                f"{found}. Open it once with permission to write, or open a copy."
            )
        with database.write() as tx:
            migrate(tx)
    except BaseException:
        database.close()
        raise
