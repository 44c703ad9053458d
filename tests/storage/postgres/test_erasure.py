"""Erasure in PostgreSQL, and the readers that can delay it."""

import pytest

from harkback.memory.deleting import scrubbing
from tests.storage.postgres.helpers import connected, dumping
from tests.support import texts
from tests.support.stores import erase, fill, left_on_disk, reopen, sql

pytestmark = pytest.mark.postgres

VECTOR_TABLES = "SELECT tablename FROM pg_tables WHERE tablename ~ '^vector_index_'"


def test_erasing_reaches_every_table_and_sample_and_says_what_it_cannot(url):
    with reopen(url, index="lancedb") as store:
        fill(store, "bob", "porto")
        fill(store, "alice/quokka", "quokka")
        store.optimize()
        assert left_on_disk(url, "quokka") == ["quokka"]
        entry = erase(store, prefix="alice")
        assert entry.complete
        assert "backups" in entry.notes[0]
        assert left_on_disk(url, "quokka", "alice", "porto") == ["porto"]
        assert sql(url, VECTOR_TABLES) == []
        assert store.optimize().indexed_vectors == store.stats().vectors
        sql(url, "CREATE EXTENSION pgstattuple SCHEMA public")
        assert sql(url, "SELECT dead_tuple_count FROM pgstattuple('records')") == [(0,)]


def test_the_documented_commands_clear_erased_bytes_from_the_data_files(postgres_server, url):
    ((oid,),) = sql(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
    with reopen(url) as store:
        fill(store, "bob", "porto")
        fill(store, "alice/quokka", "quokka")
        store.optimize()
        erase(store, prefix="alice")
    sql(url, "VACUUM FULL")
    sql(url, "CHECKPOINT")
    assert left_on_disk(postgres_server.folder / "base" / str(oid), "quokka", "porto") == ["porto"]


def test_a_reader_delays_erasure_and_it_says_so(url, monkeypatch):
    monkeypatch.setattr(scrubbing, "READER_WAIT_SECONDS", 0.1)
    with reopen(url) as store:
        store.session("s").add("quokka")
        with connected(url) as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM records")
            entry = erase(store, prefix="s")
            assert (entry.complete, entry.notes[0]) == (False, scrubbing.DELAYED)
            assert store.recall("quokka") == []
        store.optimize()
        assert store.audit()[0].complete


def test_a_dump_delays_erasure_but_not_recall_or_optimize(url, monkeypatch):
    with reopen(url, index="lancedb") as store:
        store.session("s").add("quokka")
        store.session("t").add("kettle")
        store.optimize()
        with dumping(url), monkeypatch.context() as patch:
            patch.setattr("harkback.indexes.vector.pgvector._TABLE_DROP_WAIT", "50ms")
            entry = erase(store, prefix="s")
            assert (entry.complete, entry.notes[0]) == (False, scrubbing.DELAYED)
            assert store.optimize().indexed_vectors == 0
            assert texts(store.recall("quokka")) == ["kettle"]
        store.optimize()
        assert store.audit()[0].complete
        assert sql(url, "SELECT count(*) FROM vector_index_1_0") == [(1,)]
