"""Intel Macs and Windows on ARM have no LanceDB, and so no pyarrow."""

import sys

import pytest

from harkback import InvalidInputError
from harkback.indexes import indexer
from harkback.indexes.vector import lance
from harkback.memory import store as store_module
from tests.support import texts
from tests.support.columns import settle, shrink
from tests.support.stores import left_on_disk, reopen


def remove_lancedb(monkeypatch):
    """Make both unimportable, and every space large enough to want a vector table."""
    loaded = [name for name in sys.modules if name.startswith(("lancedb.", "pyarrow."))]
    for name in ("lancedb", "pyarrow", *loaded):
        monkeypatch.setitem(sys.modules, name, None)
    shrink(monkeypatch, max_rows=16)
    monkeypatch.setattr(indexer, "VECTOR_TABLE_FROM", 0)
    monkeypatch.setattr(indexer, "LONG_LIVED_SECONDS", 0)


def fill(store):
    store.session("a").add_many({"text": f"note n{n}x"} for n in range(30))
    secret = store.remember("quokka7431")
    assert store.optimize().indexed_vectors == 31
    return secret


def test_the_largest_spaces_are_served_by_the_columns(folder, monkeypatch, caplog):
    remove_lancedb(monkeypatch)
    with reopen(folder) as store:
        fill(store)
        hits = store.recall("n7x", mode="vector", k=1)
        settle(store)
        assert (texts(hits), hits.notes, store.check().problems) == (["note n7x"], [], [])
    assert (caplog.messages, (folder / "vectors").exists()) == ([], False)


def test_a_table_made_elsewhere_is_left_alone_until_an_erasure(folder, monkeypatch, caplog):
    with reopen(folder, index="lancedb") as store:
        secret = fill(store)
    with monkeypatch.context() as patch:
        remove_lancedb(patch)
        with reopen(folder) as store:
            store.remember("written without it")
            assert (store.optimize().indexed_vectors, store.check().problems) == (32, [])
            hits = store.recall("quokka7431", mode="vector", k=1)
            assert (texts(hits), hits.notes) == (["quokka7431"], [])
    with reopen(folder, index="lancedb") as store:
        assert store.stats().indexed_vectors == 31
        assert store.recall("written without it", mode="vector")[0].text == "written without it"

    remove_lancedb(monkeypatch)
    with reopen(folder) as store:
        assert list((folder / "vectors").iterdir())
        assert store.erase(store.plan_erase(secret.id).token).complete
    assert (list((folder / "vectors").iterdir()), caplog.messages) == ([], [])
    assert left_on_disk(folder, "quokka7431") == []


def test_asking_for_it_says_why_not_and_creates_nothing(folder, monkeypatch):
    remove_lancedb(monkeypatch)
    monkeypatch.setattr(store_module, "require_lancedb", lance.require_lancedb)  # Not a skip.
    with pytest.raises(InvalidInputError, match=r"not installed.*Use the default index"):
        reopen(folder, index="lancedb")
    assert not folder.exists()
