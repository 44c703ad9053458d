"""Segments are derived: damage is noticed, changes no answer, and is mended."""

import os
import random
import shutil

import pytest

from harkback.indexes import indexer
from harkback.indexes.columns import reader
from harkback.indexes.columns.writer import ColumnWriter
from harkback.storage.sqlite import database as sqlite
from tests.support import texts
from tests.support.columns import listed, saved_segments, settle, shrink
from tests.support.stores import reopen, sql

DAMAGES = {
    "deleted": lambda data: None,
    "cut short": lambda data: data[: len(data) // 3],
    "garbage": lambda data: random.Random(0).randbytes(len(data)),
    "half zeroed": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
}


def damage(location, name, how):
    if isinstance(location, str):
        select = "SELECT part, bytes FROM segment_parts WHERE name = ? ORDER BY length(bytes) DESC"
        part, data = sql(location, select, name)[0]
        where = "WHERE name = ? AND part = ?"
        if (data := DAMAGES[how](data)) is None:
            sql(location, f"DELETE FROM segment_parts {where}", name, part)
        else:
            sql(location, f"UPDATE segment_parts SET bytes = ? {where}", data, name, part)
    elif (data := DAMAGES[how]((path := location / "columns" / name).read_bytes())) is None:
        path.unlink()
    else:
        path.write_bytes(data)  # In place, so that a mapping of the file sees it.


def answers(store):
    return [
        sorted(texts(store.recall("note", k=100, mode=mode, tags=tags)))
        for mode, tags in [("keyword", None), ("vector", None), ("hybrid", "odd")]
    ]


def parts(store):
    return [problem.part for problem in store.check().problems]


@pytest.fixture
def expected(store, monkeypatch):
    """The answers of a store with three segments, and changes since that reach into each."""
    notes = [{"text": f"note n{n}x", "tags": ["even", "odd"][n % 2]} for n in range(36)]
    ids = [message.id for message in store.session("s").add_many(notes)]
    with monkeypatch.context() as patch:
        shrink(patch, max_rows=12)
        store.optimize()
    store.forget(ids[1::12])
    store.session("s").add("note of the tail", tags="odd")
    with reopen(store.location) as in_memory:
        found = answers(in_memory)
    shrink(monkeypatch, max_rows=12)
    assert ([*map(len, found)], len(listed(store))) == ([34, 34, 16], 3)
    return found


@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize("when", ["while open", "before opening"])
def test_a_recall_is_right_and_has_it_mended(store, location, expected, how, when):
    if when == "while open":
        assert answers(store) == expected
    damage(location, listed(store)[1].name, how)
    assert parts(store) == ["keywords"]
    assert answers(store) == expected
    if when == "while open" and isinstance(location, str):  # It has its own, sound copy.
        with reopen(location) as later:
            assert answers(later) == expected
    settle(store)
    assert (parts(store), answers(store)) == ([], expected)


@pytest.mark.parametrize(("number", "how"), [(0, "garbage"), (1, "deleted"), (2, "cut short")])
def test_optimize_and_repair_mend_it(store, location, expected, number, how):
    for mend in (store.optimize, lambda: store.check(repair=True)):
        damage(location, listed(store)[number].name, how)
        mend()
        assert (parts(store), answers(store)) == ([], expected)
        assert store.stats().indexed_vectors == 37


def test_a_recall_mends_it_first_if_too_much_is_lost(store, location, expected, monkeypatch):
    monkeypatch.setattr(reader, "MAX_UNSAVED", 10)
    damage(location, listed(store)[0].name, "deleted")
    assert (answers(store), parts(store)) == (expected, [])


def test_saving_does_not_merge_a_damaged_segment_into_a_new_one(store, location, monkeypatch):
    shrink(monkeypatch, max_rows=100)
    monkeypatch.setattr(indexer, "BACKLOG", 1)
    store.session("s").add("note one")
    store.optimize()
    damage(location, listed(store)[0].name, "half zeroed")
    store.session("s").add("note two")
    store._core.indexer.save_columns()
    assert (parts(store), answers(store)[0]) == ([], ["note one", "note two"])


def test_losing_a_later_segment_brings_back_nothing_erased(store, location, expected):
    (first,) = store.recall("n0x", mode="keyword", k=1)
    store.erase(store.plan_erase(first.id).token, defer=True)
    damage(location, listed(store)[2].name, "deleted")
    with reopen(location) as later:
        assert answers(later)[0] == expected[0][1:]
    store.optimize()
    assert not any(
        each.index.terms(each.index.starting_with("n0x")) for each in saved_segments(store)
    )


def test_a_file_left_half_written_is_ignored_and_goes_before_more_are(
    store, folder, expected, monkeypatch
):
    def save(*arguments, save=ColumnWriter._save):
        assert not stray.exists()
        return save(*arguments)

    (stray := folder / "columns" / "1-0123456789abcdef").write_bytes(b"half")
    assert (answers(store), parts(store)) == (expected, [])
    monkeypatch.setattr(ColumnWriter, "_save", save)
    store.optimize()
    assert {path.name for path in stray.parent.iterdir()} == {row.name for row in listed(store)}


def test_a_copy_with_other_file_times_is_sound(store, folder, expected, tmp_path):
    before = listed(store)
    store.close()
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)
    with reopen(copy) as copied:
        assert answers(copied) == expected
        os.utime(copy / "columns" / before[0].name)
        assert answers(copied) == expected
        settle(copied)
        assert (listed(copied), parts(copied)) == (before, [])


def test_a_read_only_store_answers_and_leaves_it(store, location, expected, monkeypatch):
    damage(location, listed(store)[1].name, "garbage")
    before = listed(store)
    if isinstance(location, str):
        location += "?options=-cdefault_transaction_read_only%3Don"
    else:  # Permissions would not stop a test that runs as root.
        monkeypatch.setattr(sqlite, "is_read_only", lambda _: True)
    with reopen(location) as replica:
        assert "read-only" in " ".join(replica.recall("note").notes)
        assert answers(replica) == expected
        settle(replica)
        assert (listed(replica), parts(replica)) == (before, ["keywords"])
