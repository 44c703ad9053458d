"""One SQL query that fuses pgvector and full-text search, after pgvector's own hybrid example."""

import math
import struct
from typing import Any

import numpy as np
import psycopg
from psycopg.adapt import Dumper

from eval.speed.bench import Corpus, log
from eval.speed.shapes import K, Query
from eval.speed.vectors import Precomputed, Vectors

# Above this, HNSW takes many minutes to build on two cores.
_HNSW_UP_TO = 100_000
_CANDIDATES, _RRF_K = 20, 60
_BATCH = 10_000

HOW_MADE = (
    "The SQL peer is one prepared query on the same server, text and vectors, after pgvector's "
    f"hybrid search example: the best {_CANDIDATES} by inner product and by `ts_rank_cd`, fused by "
    f"RRF, and the best {K} rows returned without their vectors. It has a stored tsvector with a "
    f"GIN index, and HNSW with default settings up to {_HNSW_UP_TO:,} records. Above that it has "
    "IVFFlat, with a list for each 1,000 rows and their square root probed, as pgvector advises. "
    "Its table and indexes are read into the server's buffers first, and JIT is off. The example "
    "matches only texts with every word of the query. Harkback and LanceDB match any word."
)

# Each row stays whole in its page, so that no search waits for TOAST.
_TABLE = """
CREATE TABLE records (
    id bigint, session text, role text, at timestamptz, text text, embedding vector({dimensions}),
    words tsvector GENERATED ALWAYS AS (to_tsvector('english', text)) STORED
) WITH (toast_tuple_target = 8160)
"""
_EVERY_WORD = "plainto_tsquery('english', %(text)s)"
_ANY_WORD = f"CAST(replace({_EVERY_WORD}::text, ' & ', ' | ') AS tsquery)"
# Unlike the example, it numbers each leg after its limit, which spares sorting every match.
_SEARCH = f"""
WITH by_meaning AS (
    SELECT id, rank() OVER (ORDER BY distance) FROM (
        SELECT id, embedding <#> %(vector)s::vector AS distance FROM records
        ORDER BY distance LIMIT {_CANDIDATES}
    ) AS nearest
), by_keyword AS (
    SELECT id, rank() OVER (ORDER BY score DESC) FROM (
        SELECT id, ts_rank_cd(words, query) AS score FROM records, {{query}} AS query
        WHERE words @@ query ORDER BY score DESC LIMIT {_CANDIDATES}
    ) AS matching
), fused AS (
    SELECT id, coalesce(1.0 / ({_RRF_K} + by_meaning.rank), 0)
        + coalesce(1.0 / ({_RRF_K} + by_keyword.rank), 0) AS score
    FROM by_meaning FULL JOIN by_keyword USING (id) ORDER BY score DESC LIMIT {K}
)
SELECT text, id, session, role, at, score FROM fused JOIN records USING (id) ORDER BY score DESC
"""


class FusedSql:
    def __init__(self, url: str, embedder: Precomputed, size: int, *, any_word: bool) -> None:
        self._embedder = embedder
        self._sql = _SEARCH.format(query=_ANY_WORD if any_word else _EVERY_WORD)
        options = f"-c jit=off -c ivfflat.probes={round(math.sqrt(_lists(size)))}"
        self._connection = psycopg.connect(url, autocommit=True, options=options)
        self._connection.adapters.register_dumper(np.ndarray, _VectorDumper)

    def prewarm(self) -> None:
        """The server has just started, and a few queries would touch little of the table."""
        for relation in ("records", "records_pkey", "by_words", "by_vector"):
            self._connection.execute("SELECT pg_prewarm(%s::regclass)", [relation])

    def search(self, query: Query) -> list[str]:
        values = {"text": query.text, "vector": self._embedder.embed_query(query.text)}
        rows = self._connection.execute(self._sql, values, prepare=True, binary=True).fetchall()
        return [row[0] for row in rows]

    def close(self) -> None:
        self._connection.close()


def index_name(size: int) -> str:
    return "HNSW" if size <= _HNSW_UP_TO else "IVFFlat"


def build(url: str, corpus: Corpus) -> None:
    """In one transaction: it is whole or absent, and with `wal_level=minimal` it writes no log."""
    with psycopg.connect(url, options="-c maintenance_work_mem=2GB") as connection:
        if connection.execute("SELECT to_regclass('records')").fetchall() != [(None,)]:
            return
        log(f"Building the SQL peer's table of {corpus.name}")
        connection.execute("CREATE EXTENSION vector; CREATE EXTENSION pg_prewarm")
        connection.execute(_TABLE.format(dimensions=corpus.model.dimensions))
        size = _fill(connection, corpus)
        method = index_name(size)
        lists = "" if method == "HNSW" else f" WITH (lists = {_lists(size)})"
        for statement in (
            "ALTER TABLE records ADD PRIMARY KEY (id)",
            "CREATE INDEX by_words ON records USING gin (words)",
            f"CREATE INDEX by_vector ON records USING {method} (embedding vector_ip_ops){lists}",
            "ANALYZE records",
        ):
            log(statement)
            connection.execute(statement)
    log(f"Built the SQL peer's table of {corpus.name}")


def _fill(connection: psycopg.Connection[Any], corpus: Corpus) -> int:
    records = corpus.records()
    with connection.cursor().copy("COPY records FROM STDIN (FORMAT binary, FREEZE)") as copy:
        # A binary copy names no types, so a vector can go as its bytes.
        copy.set_types(["int8", "text", "text", "timestamptz", "text", "bytea"])
        for start in range(0, len(records), _BATCH):
            batch = records[start : start + _BATCH]
            vectors = np.asarray(corpus.model.embed_documents([r.passage for r in batch]))
            for id, (r, vector) in enumerate(zip(batch, vectors, strict=True), start):
                copy.write_row((id, r.session, r.role, r.at, r.passage, _packed(vector)))
    return len(records)


def _lists(size: int) -> int:
    return max(1, size // 1000) if size <= 1_000_000 else math.isqrt(size)


def _packed(vector: Vectors) -> bytes:
    """In pgvector's binary format."""
    return struct.pack(">HH", len(vector), 0) + vector.astype(">f4").tobytes()


class _VectorDumper(Dumper):
    format = psycopg.pq.Format.BINARY

    def dump(self, obj: Vectors) -> bytes:
        return _packed(obj)
