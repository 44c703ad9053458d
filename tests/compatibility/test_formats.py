"""Stores and exports that released versions wrote, with `freeze_format.py`."""

import gzip
import json
import subprocess
import tarfile

import pytest

from harkback.indexes import indexer
from harkback.storage.migrations import format_version
from harkback.storage.tables.audit import DEFERRED, REWRITE
from tests.compatibility.freeze_format import FORMATS, contents
from tests.support import postgres, texts
from tests.support.learning import learn
from tests.support.stores import erase, left_on_disk, reopen, sql


@pytest.fixture(params=range(1, format_version() + 1), ids="format {}".format)
def frozen(request):
    return FORMATS / str(request.param)


@pytest.fixture
def thawed(frozen, database, location):
    """The location of a copy of the frozen store."""
    if database == "sqlite":
        with tarfile.open(frozen / "sqlite.tar.gz") as archive:
            archive.extractall(location.parent, filter="data")
    else:
        restore = [postgres.find_binaries() / "psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", location]
        dump = gzip.decompress((frozen / "postgres.sql.gz").read_bytes())
        subprocess.run(restore, input=dump, check=True)
    return location


def without_new_fields(now, then):
    """Later releases may add fields to a result."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_new_fields(now[name], value) for name, value in then.items()}
    if isinstance(now, list) and isinstance(then, list):
        return [without_new_fields(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_holds_what_was_frozen(store):
    assert store.check().problems == []
    chat = store.session("alice/trip")
    assert chat.messages()[0].text == "Book lisbon\r\n\x00 ✈"
    assert chat.window().summary == "Planning lisbon"
    assert chat.tools.get("c1").output == "Flights to lisbon"
    assert store.sessions.active("chat-lisbon").title == "Trip to lisbon"
    assert (chat.qa.list()[0].score, chat.traces.list()[0].result) == (1, ["lisbon", 1.5])
    assert chat.delegations.list(status="completed")[0].child == "alice/trip/hotels"
    first, _ = store.history(chat.files.get("lisbon/plan.md").id)
    assert texts(chat.files.as_of(first.valid_from).grep("day")) == ["Day one in lisbon\n"]
    for query in ("http header", "a.py", "北京", "naive cafe"):
        assert store.recall(query, mode="keyword")[0].text.startswith("parseHttpHeader")
    assert store.recall("Flights to lisbon", mode="vector", role="tool")[0].text.startswith(
        "Flights"
    )
    assert texts(store.records(forgotten=True, prefix="bob")) == ["A forgotten pelican"]
    assert "Booked lisbon" in store.profile(prefix="alice")
    if forgotten := store.records(forgotten=True, prefix="carol"):  # From format 2.
        assert [(e.text, e.pinned) for e in store.profile(prefix="carol").lines] == [
            ("Lives in Riga", True)
        ]
        store.restore(forgotten[0].id)
        assert texts(store.profile(prefix="carol").lines) == ["Lives in Bern"]
        assert learn(store, "carol").messages == 0
    assert chat.import_([{"text": "An erased turn", "source_id": "tool:1"}]).erased == 1
    assert store.remember("Rebooked", session=chat.name, key="goal").outcome == "superseded"
    erase(store, prefix="alice")
    assert left_on_disk(store.location, "lisbon") == []


def test_a_frozen_store_opens_whole(frozen, thawed, database):
    then = json.loads((frozen / f"{database}.json").read_text(encoding="utf-8"))
    assert without_new_fields(contents(thawed), then) == then
    kinds = {version["record"]["kind"] for version in then["default"]["versions"]}
    assert len(kinds) >= 8
    assert {entry["action"] for entry in then["default"]["audit"]} == {"forget", "erase"}


def test_a_frozen_store_opens_and_works(thawed, index):
    with reopen(thawed, index=index) as store, reopen(thawed, space="tenant") as tenant:
        assert_holds_what_was_frozen(store)
        assert texts(tenant.recall("walruses")) == ["Only the tenant knows about walruses"]


def test_a_frozen_store_is_served_from_columns_before_any_is_saved(thawed, monkeypatch):
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 0)
    with reopen(thawed) as store:
        assert_holds_what_was_frozen(store)


def test_a_frozen_vector_table_is_kept_and_used(thawed):
    ((size,),) = sql(thawed, "SELECT size FROM vector_indexes")
    with reopen(thawed, index="lancedb") as store:
        assert store.stats().indexed_vectors == size > 0
        hits = store.recall("Flights to lisbon", mode="vector", role="tool")
        assert (hits[0].text, hits.notes) == ("Flights to lisbon", [])
        stats = store.optimize()
        assert (stats.indexed_vectors, store.check().problems) == (stats.vectors, [])


@pytest.mark.parametrize("steps", [REWRITE, DEFERRED], ids=["interrupted", "deferred"])
def test_an_erasure_that_a_release_left_unfinished_is_finished(thawed, database, steps):
    # Before format 3, an erasure raised the epoch and left the old table for the scrub.
    sql(thawed, "UPDATE spaces SET epoch = epoch + 1 WHERE name = 'default'")
    sql(thawed, "UPDATE audit SET steps_left = ? WHERE action = 'erase'", steps)

    def tables():
        if database == "sqlite":
            return list(thawed.glob("vectors/*")) + list(thawed.glob("columns/*"))
        return sql(thawed, "SELECT 1 FROM pg_tables WHERE tablename ~ '^vector_index_'")

    assert tables()
    with reopen(thawed) as store:
        assert all(entry.complete for entry in store.audit()) == (steps == REWRITE)
        if steps == DEFERRED:
            assert store.check(repair=True).ok
        assert (tables(), {entry.complete for entry in store.audit()}) == ([], {True})
        assert_holds_what_was_frozen(store)


def test_a_frozen_export_imports(frozen, store):
    store.import_(frozen / "export.jsonl")
    assert_holds_what_was_frozen(store)


def test_a_frozen_store_ends_with_the_schema_of_a_new_one(thawed, folder, tmp_path):
    """Fails if a migration is edited and not appended to."""
    for location in (thawed, tmp_path / "new"):
        reopen(location).close()
    select = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    assert sql(thawed, select) == sql(tmp_path / "new", select)
