"""A fork after opening, and what closing leaves behind."""

import sys
import threading
from pathlib import Path

import psutil
import pytest

from harkback import EmbedderMismatchError, Store, StoreError
from harkback.indexes import indexer
from tests.support import texts
from tests.support.faults import columns
from tests.support.faults.children import Child, in_child, open_store
from tests.support.faults.disks import fill, require_found
from tests.support.stores import erase


def forked(function, *arguments):
    return Child(function, *arguments, start_method="fork")


def share_a_warm_store_with_forks(folder, index):
    def work(name):
        for number in range(5):
            store.session(name).add(f"{name}{number}")
            notes = require_found(store, number)
            assert [note for note in notes if "pending" not in note] == []
        store.optimize()
        store.close()

    fill(folder, index)
    store = open_store(folder, index)
    require_found(store, 7)
    children = [forked(work, name) for name in ("one", "two")]
    work("parent")
    for child in children:
        child.result()
    with open_store(folder, index) as store:
        assert store.check().problems == []
        columns.require_only_listed_files(folder)
        return [len(store.session(name).messages()) for name in ("one", "two", "parent")]


def test_forked_children_and_their_parent_all_go_on_with_a_warm_store(folder, on_each_index):
    assert on_each_index(share_a_warm_store_with_forks, folder) == [5, 5, 5]


def fork_a_store_with_the_real_model(folder):
    def work(text):
        store.session("s").add_many([{"text": text}, {"text": "It rains."}])
        hits = store.recall("what can't she eat?", mode="vector", k=1)
        return texts(hits), hits.notes

    with Store(folder) as store:
        work("The bus is late.")
        return forked(work, "I'm allergic to peanuts.").result()


def test_the_real_model_works_after_a_fork(folder):
    assert in_child(fork_a_store_with_the_real_model, folder) == (["I'm allergic to peanuts."], [])


def fork_during_another_threads_call(folder):
    inside, leave = threading.Event(), threading.Event()

    def count_slowly(text):
        inside.set()
        leave.wait()
        return 1

    def in_the_fork():
        for use in (lambda: store.remember("lost?"), lambda: open_store(folder, "auto")):
            with pytest.raises(StoreError, match="spawn"):
                use()

    with open_store(folder, "auto") as store:
        chat = store.session("s")
        chat.add("kettle")
        busy = threading.Thread(target=lambda: chat.window(max_tokens=9, count_tokens=count_slowly))
        busy.start()
        inside.wait()
        child = forked(in_the_fork)
        leave.set()
        busy.join()
        child.result()
        chat.add("garden")
        assert store.check().ok


def test_a_fork_that_inherits_a_transaction_is_refused_and_harms_nothing(folder):
    in_child(fork_during_another_threads_call, folder)


def held():
    process = psutil.Process()
    return {
        "threads": sorted(thread.name for thread in threading.enumerate()),
        "processes": process.children(),
        "descriptors": process.num_fds(),
    }


def use_and_close(folder, index):
    with Store(folder, index=index) as store:
        store.session("s").add_many({"text": f"note{number}"} for number in range(12))
        store.session("gone").add("secret")
        store.optimize()
        erase(store, prefix="gone")
        store.check()
        store.recall("note1")
    return store


def close_and_compare(place, index):
    indexer.LONG_LIVED_SECONDS = 0  # So that its thread is running at the close.
    if index == "lancedb":  # It starts one runtime for the process, which no store owns.
        use_and_close(place / "first", index)
    before = held()
    closed_but_alive = use_and_close(place / "store", index)
    with pytest.raises(EmbedderMismatchError) as _kept:  # Nor does an opening that fails.
        open_store(closed_but_alive.location, index)
    assert held() == before
    assert [file for file in psutil.Process().open_files() if str(place) in file.path] == []
    if sys.platform == "linux":
        assert str(place / "store" / "columns") not in Path("/proc/self/maps").read_text()
    return bool(columns.segment_files(place / "store"))


def test_closing_leaves_no_thread_process_descriptor_or_mapping(tmp_path, on_each_index):
    assert on_each_index(close_and_compare, tmp_path) == on_each_index.has_columns
