"""Opening, refusing, migrating and closing a store."""

import os
import shutil
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import apsw
import pytest

from harkback import NotFoundError, Store, StoreBusyError, StoreError
from harkback.storage import migrations
from harkback.storage.sqlite import database
from harkback.storage.tables import spaces
from tests.support import WordEmbedder, output_of, python, snapshot, texts


def test_a_record_reads_back_whole_after_reopening(location):
    when = datetime(2024, 5, 1, 9, 30, 0, 123456, timezone(timedelta(hours=5, minutes=30)))
    text = " \ufeffline one\r\nNUL \0 and 🎉\u2028\t"
    with Store(location, embedder=WordEmbedder()) as store:
        written = store.session("a/b").add(
            text,
            role="assistant",
            author="Åsa",
            at=when,
            tags=["x", "x", "y"],
            metadata={"k": (1,)},
        )
        memory = store.remember("likes tea", session="a/b", type="preference")
    with Store(location) as store:
        (read,) = store.session("a/b").messages()
        assert read == written == store.get(written.id)
        assert (read.text, read.role, read.author, read.at) == (text, "assistant", "Åsa", when)
        assert (read.kind, read.tags, read.metadata) == ("message", ["x", "y"], {"k": [1]})
        assert (store.get(memory.id).kind, store.get(memory.id).type) == ("memory", "preference")
        with pytest.raises(NotFoundError):
            store.get("0" * 16)


def test_messages_keep_the_order_written_whatever_their_times(store):
    chat = store.session("s")
    chat.add("first", at="2030-01-01")
    chat.add_many([{"text": "second", "at": "2020-01-01"}, {"text": "second"}])
    assert texts(chat.messages()) == ["first", "second", "second"]


def test_a_naive_time_is_utc(store):
    assert store.session("s").add("x", at=datetime(2024, 5, 1, 9)).at == datetime(
        2024, 5, 1, 9, tzinfo=UTC
    )


def test_a_session_exists_from_its_first_write(store):
    chat = store.session("s")
    assert (chat.messages(), chat.add_many([]), store.stats().sessions) == ([], [], 0)
    chat.add("hello")
    assert store.stats().sessions == 1


def other_files(folder):
    (folder / "thesis.tex").write_text("mine")


def other_database(folder):
    with closing(apsw.Connection(str(folder / "harkback.db"))) as connection:
        connection.execute("CREATE TABLE mine (x)")


def not_a_database(folder):
    (folder / "harkback.db").write_bytes(b"some other file" * 100)


def emptied_database(folder):
    (folder / "harkback.db").touch()


@pytest.mark.parametrize("fill", [other_files, other_database, not_a_database, emptied_database])
def test_a_folder_that_is_not_a_store_is_refused_untouched(folder, fill):
    folder.mkdir()
    fill(folder)
    before = snapshot(folder)
    with pytest.raises(StoreError, match=r"not a Harkback store|damaged"):
        Store(folder)
    assert snapshot(folder) == before


def test_a_file_is_not_a_store(tmp_path):
    (tmp_path / "file").write_text("mine")
    for location in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(StoreError, match="Cannot use"):
            Store(location)


def test_a_missing_store_is_not_created_unless_asked(folder):
    with pytest.raises(StoreError, match="no store"):
        Store(folder, create=False)
    assert not folder.exists()


@pytest.mark.parametrize("ending", ["connection.close()", "os._exit(0)"])
def test_a_newer_store_is_refused_untouched(folder, ending):
    Store(folder).close()
    upgrade = f"""
        import apsw, os, sys
        connection = apsw.Connection(sys.argv[1])
        connection.execute("PRAGMA user_version = 999")
        {ending}
    """
    output_of(python(upgrade, folder / "harkback.db"))

    def data():  # The -shm file is SQLite's scratch memory, rebuilt by any reader.
        return {
            path: content for path, content in snapshot(folder).items() if "-shm" not in path.name
        }

    before = data()
    with pytest.raises(StoreError, match=r"format 999.*Upgrade"):
        Store(folder)
    assert data() == before


def test_migrations_apply_in_order_and_all_or_nothing(store, folder, monkeypatch):
    store.session("s").add("kept")
    current, released = store.stats().format, list(migrations.MIGRATIONS)
    store.close()
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, "CREATE TABLE extra (x)", "NONSENSE"])
    with pytest.raises(StoreError):
        Store(folder)
    migrations.MIGRATIONS[-1] = "INSERT INTO extra VALUES (1)"
    for _ in range(2):
        with Store(folder) as migrated:
            assert migrated.stats().format == current + 2
            assert texts(migrated.session("s").messages()) == ["kept"]
    with closing(apsw.Connection(str(folder / "harkback.db"))) as connection:
        assert connection.execute("SELECT count(*) FROM extra").get == 1


def test_a_truncated_database_is_an_error_and_not_an_empty_answer(store, folder):
    store.session("s").add_many({"text": f"note {n}"} for n in range(500))
    store.close()
    os.truncate(folder / "harkback.db", (folder / "harkback.db").stat().st_size // 2)
    with pytest.raises(StoreError, match="damaged"), Store(folder) as damaged:
        damaged.recall("note", mode="keyword")


def test_a_held_store_gives_a_retryable_error_and_can_still_be_read(store, folder, monkeypatch):
    monkeypatch.setattr(database, "WRITE_WAIT_SECONDS", 1)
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


def test_a_relative_location_survives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Store("my memory?#%", embedder=WordEmbedder(), index="lancedb") as store:
        monkeypatch.chdir("/")
        store.session("s").add("hello")
        assert store.optimize().indexed_vectors == 1
        hits = store.recall("hello")
        assert (texts(hits), hits.notes) == (["hello"], [])
    assert [path.name for path in tmp_path.iterdir()] == ["my memory?#%"]
    assert list(tmp_path.glob("*/vectors/**/*.lance"))


def test_only_derived_writes_skip_waiting_for_the_disk(store, folder):
    levels = []
    for derived in (True, False, True, False):
        with store._core.database.write(derived=derived) as tx:
            levels.append(tx.value("PRAGMA synchronous"))
    assert levels == [1, 2, 1, 2]
