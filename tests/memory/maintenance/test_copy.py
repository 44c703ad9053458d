"""`harkback copy`: a whole, verified store, or none."""

import json

import pytest
from click.testing import CliRunner

from harkback import InvalidInputError, StoreError
from harkback.indexes import indexer
from harkback.interfaces.cli.app import harkback
from harkback.memory.maintenance.copy import copy_store
from harkback.storage import table_copy
from harkback.storage.backends import store_exists
from tests.support.learning import learn
from tests.support.stores import erase, exported, fill, reopen, sql

# A copy makes its own indexes.
OF_INDEXES = ("vector_indexes", "segments", "erased_versions")


def test_no_table_or_column_is_left_out(store, folder):
    tables = sql(folder, "SELECT name FROM pragma_table_list WHERE type = 'table'")
    held = {
        table: {row[1] for row in sql(folder, f"PRAGMA table_info({table})")}
        for (table,) in tables
        if not table.startswith("sqlite_") and table not in OF_INDEXES
    }
    assert held == {
        table: set(" ".join(parts).split()) for table, parts in table_copy.TABLES.items()
    }


def test_a_store_goes_there_and_back_whole(location, tmp_path, monkeypatch):
    first, last = tmp_path / "first", tmp_path / "last"
    with reopen(first) as store, reopen(first, space="other") as other:
        fill(store)
        fill(store, "gone", "oslo")
        fill(other, word="porto")
        erase(store, prefix="gone")
        store.forget(kind="qa", prefix="alice")
        store.session("alice").add("I live in Oslo.")
        learn(store)
        sql(first, "INSERT INTO statement_backlog VALUES (2, 1)")
        store.session("s").add("pending \1\1\0", defer=True)
        token = "'id', 'digest', NULL, 'other', 'alice', 'read', 1, NULL"
        sql(first, f"INSERT INTO access_tokens VALUES ({token})")
        hits, export = store.recall("lisbon flights", explain=True), exported(store)
    result = CliRunner().invoke(harkback, ["copy", str(first), str(location), "--json"])
    assert min(json.loads(result.stdout)["rows"].values()) > 0, "a table was not tried"
    with reopen(location) as copy:
        copied = copy.recall("lisbon flights", explain=True)
        assert [hit.to_dict() for hit in copied] == [hit.to_dict() for hit in hits]
        assert (exported(copy), copy.check().problems) == (export, [])
    copy_store(location, last)
    for table in table_copy.TABLES:
        assert set(sql(last, f"SELECT * FROM {table}")) == set(sql(first, f"SELECT * FROM {table}"))
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 5)
    copy_store(location, large := tmp_path / "large")
    with reopen(large, space="other") as copy:
        assert copy.stats().indexed_vectors == copy.stats().vectors > 0
        assert copy.session("s").add("kettle") == copy.recall("kettle")[0]
        assert copy.check().problems == []


@pytest.mark.local
def test_a_copy_is_of_one_moment(store, tmp_path):
    fill(store)
    before = exported(store)
    copy_store(store.location, tmp_path / "copy", lambda *_: store.session("s").add("meanwhile"))
    with reopen(tmp_path / "copy") as copy:
        assert (exported(copy), copy.check().problems) == (before, [])
    assert store.session("s").messages()


def test_a_copy_that_differs_or_is_stopped_leaves_no_store(location, tmp_path, monkeypatch):
    with reopen(tmp_path / "first") as first:
        fill(first)

    def interrupt(done, total):
        if done > total / 4:
            raise KeyboardInterrupt

    def spoiling(source, target, advance, copy=table_copy.copy_tables):
        copy(source, target, advance)
        target.run("UPDATE records SET title = 'changed' WHERE kind = 'memory'")

    with pytest.raises(KeyboardInterrupt):
        copy_store(first.location, location, interrupt)
    with monkeypatch.context() as patch:
        patch.setattr(table_copy, "copy_tables", spoiling)
        with pytest.raises(StoreError, match="records differs"):
            copy_store(first.location, location)
    assert not store_exists(location)
    assert copy_store(first.location, location).rows["records"] > 0


@pytest.mark.local
def test_no_store_is_overwritten_and_none_is_made_from_nothing(store, tmp_path):
    fill(store)
    before = exported(store)
    reopen(tmp_path / "other").close()
    for source in (tmp_path / "other", store.location):
        with pytest.raises(InvalidInputError, match=r"holds a store already|inside the store"):
            copy_store(source, store.location)
    with pytest.raises(StoreError, match="no store"):
        copy_store(tmp_path / "missing", tmp_path / "new")
    assert (exported(store), (tmp_path / "new").exists()) == (before, False)
