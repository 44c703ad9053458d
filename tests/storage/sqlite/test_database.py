"""An SQLite database that is locked, closed, truncated or deleted, and when it fsyncs."""

import os
import shutil
import sys
from contextlib import closing

import apsw
import pytest

from harkback import Store, StoreBusyError, StoreError
from harkback.storage.sqlite import database
from harkback.storage.tables import spaces
from tests.support import WordEmbedder, texts


def test_a_truncated_database_is_an_error_and_not_an_empty_answer(store, folder):
    store.session("s").add_many({"text": f"note {n}"} for n in range(500))
    store.close()
    os.truncate(folder / "harkback.db", (folder / "harkback.db").stat().st_size // 2)
    with pytest.raises(StoreError, match="damaged"), Store(folder) as damaged:
        damaged.recall("note", mode="keyword")


def test_a_held_store_gives_a_retryable_error_and_can_still_be_read(store, folder, monkeypatch):
    monkeypatch.setattr(database, "WRITE_WAIT_SECONDS", 0)
    chat = store.session("s")
    chat.add("before")
    with closing(apsw.Connection(str(folder / "harkback.db"))) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreBusyError, match="try again"):
            chat.add("refused")
        assert texts(store.recall("before")) == ["before"]
    chat.add("after")
    assert texts(chat.messages()) == ["before", "after"]


def test_a_closed_store_says_so_and_holds_no_file(store, folder):
    chat = store.session("s")
    chat.add("hello")
    store.close()
    store.close()
    for call in (
        chat.messages,
        lambda: chat.add("more"),
        lambda: store.recall("hello"),
        store.stats,
    ):
        with pytest.raises(StoreError, match="closed"):
            call()
    # SQLite removes its log when the last connection closes.
    assert not (folder / "harkback.db-wal").exists()


def delete_folder(folder):
    shutil.rmtree(folder)


def move_folder(folder):
    folder.rename(folder.with_name("elsewhere"))


def replace_with_a_new_store(folder):
    shutil.rmtree(folder)
    Store(folder, embedder=WordEmbedder()).close()


def delete_log(folder):
    (folder / "harkback.db-wal").unlink()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps open files in place")
@pytest.mark.parametrize("midway", [False, True])
@pytest.mark.parametrize("lose", [delete_folder, move_folder, replace_with_a_new_store, delete_log])
def test_no_write_is_acknowledged_into_a_file_that_has_gone(
    store, folder, monkeypatch, lose, midway
):
    store.session("s").add("before")
    if midway:  # The store's clock is read inside the transaction.
        monkeypatch.setattr(spaces, "wall_clock", lambda: monkeypatch.undo() or lose(folder) or 0)
    else:
        lose(folder)
    for call in (lambda: store.session("s").add("after"), lambda: store.recall("before")):
        with pytest.raises(StoreError, match="deleted, moved or replaced"):
            call()
    store.close()
    with Store(folder, embedder=WordEmbedder()) as reopened:
        assert ("before" in texts(reopened.session("s").messages())) == (lose is delete_log)
        assert reopened.check().ok


def test_only_derived_writes_skip_waiting_for_the_disk(store, folder):
    levels = []
    for derived in (True, False, True, False):
        with store._core.database.write(derived=derived) as tx:
            levels.append(tx.value("PRAGMA synchronous"))
    assert levels == [1, 2, 1, 2]
