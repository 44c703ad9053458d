"""Full disks, read-only folders and truncated files."""

import os
import shutil
import threading

import pytest

from harkback import StoreBusyError, StoreError
from harkback.storage import migrations
from harkback.storage.sqlite.database import SqliteDatabase
from tests.support import snapshot, texts
from tests.support.faults import disks
from tests.support.faults.children import in_child, open_store
from tests.support.faults.disks import fill, obey_permissions, write_protected


def test_a_full_disk_refuses_whole_jobs_and_loses_nothing(tmp_path, on_each_index):
    counts = on_each_index(disks.full_disk, tmp_path, 1)
    assert counts["columns that had no room"] == on_each_index.has_columns
    assert counts["jobs refused"] >= 9
    assert counts["jobs that had room"]


def test_a_truncated_database_is_reported(tmp_path, index):
    assert in_child(disks.truncated_database, tmp_path, index, 1)["databases cut"] == 6


@pytest.mark.lancedb
def test_a_truncated_index_file_is_bypassed_and_rebuilt(tmp_path):
    assert in_child(disks.truncated_index, tmp_path, "lancedb", 1)["damage reported by recall"]


def test_a_damaged_segment_is_bypassed_and_mended(tmp_path):
    assert in_child(disks.damaged_columns, tmp_path, "auto", 1).total() == 6


PROTECTED = {
    "everything": lambda folder: [folder, *folder.rglob("*")],
    "the folder": lambda folder: [folder],
    "the database": lambda folder: [folder / "harkback.db"],
}


@pytest.mark.parametrize("protected", PROTECTED)
def test_a_read_only_store_is_read_and_left_untouched(folder, tmp_path, index, protected):
    in_child(fill, folder, index)
    before = snapshot(folder)
    with write_protected(PROTECTED[protected](folder)):
        in_child(disks.read_everything_and_write_nothing, folder, index, tmp_path / "copy")
    assert snapshot(folder) == before


def write_and_never_close(folder):
    fill(folder, "auto")
    write_and_never_close.store = open_store(folder, "auto")
    write_and_never_close.store.session("late").add("only in the log")


def open_as_a_reader(folder):
    obey_permissions()
    open_store(folder, "auto").close()


def test_a_read_only_store_whose_writer_died_shows_the_writes_in_its_log(folder, tmp_path):
    in_child(write_and_never_close, folder)
    without_index = shutil.copytree(
        folder, tmp_path / "no-shm", ignore=lambda *_: ["harkback.db-shm"]
    )
    with write_protected([folder, *folder.rglob("*"), without_index]):
        late = in_child(disks.read_everything_and_write_nothing, folder, "auto", tmp_path / "copy")
        assert late == ["only in the log"]
        with pytest.raises(AssertionError, match=r"StoreError: .*latest writes are in a log"):
            in_child(open_as_a_reader, without_index)


def add(folder, text):
    with open_store(folder, "auto") as store:
        store.session("late").add(text)


def read_while_the_owner_writes(folder):
    obey_permissions()
    with write_protected([folder]):
        reader, database = open_store(folder, "auto"), SqliteDatabase(folder / "harkback.db")
    assert texts(reader.recall("kettle")) == ["kettle"]
    with pytest.raises(StoreBusyError, match="Try again"), database.read():
        add(folder, "garden")
    assert texts(reader.recall("garden", k=1)) == ["garden"]


def test_a_read_only_reader_follows_the_owners_writes(folder):
    add(folder, "kettle")
    in_child(read_while_the_owner_writes, folder)


def test_a_reader_waits_while_the_owner_makes_or_removes_the_log(folder):
    in_child(read_as_the_log_settles, folder)


def read_as_the_log_settles(folder):
    obey_permissions()
    add(folder, "kettle")
    # Files that are listed but cannot be opened, as if they were just being removed.
    halfway = [folder / "harkback.db-wal", folder / "harkback.db-shm"]
    for path in halfway:
        path.symlink_to(os.devnull)  # SQLite follows no link.
    (folder / "harkback.db").chmod(0o444)
    threading.Timer(0.2, lambda: [path.unlink() for path in halfway]).start()
    with open_store(folder, "auto") as reader:
        assert texts(reader.recall("kettle")) == ["kettle"]


def refuse_what_needs_writing(parent):
    obey_permissions()
    with pytest.raises(StoreError, match="Permission denied"):
        open_store(parent / "new", "auto")
    migrations.MIGRATIONS.append("CREATE TABLE later (x)")
    with pytest.raises(StoreError, match=r"read-only.*older store format"):
        open_store(parent / "store", "auto")


def test_a_read_only_place_gets_no_new_store_and_no_migration(folder):
    add(folder, "kettle")
    with write_protected([folder.parent, folder]):
        in_child(refuse_what_needs_writing, folder.parent)
