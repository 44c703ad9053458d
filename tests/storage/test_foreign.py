"""Reading the database of a program that is running."""

import shutil
import sqlite3
from contextlib import closing

import apsw
import pytest

from harkback.storage.sqlite.foreign import ForeignDatabase


@pytest.fixture
def path(tmp_path):
    return tmp_path / "theirs.db"


@pytest.fixture
def owner(path):
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as connection:
        connection.executescript("PRAGMA synchronous = OFF; CREATE TABLE t (n, padding)")
        connection.execute("BEGIN")
        connection.executemany("INSERT INTO t VALUES (1, ?)", [("x" * 2000,)] * 200)
        connection.execute("COMMIT")
        yield connection


def files(path):
    return {one.name: one.read_bytes() for one in path.parent.iterdir() if "-shm" not in one.name}


def total(path):
    before = files(path), sorted(path.parent.iterdir())
    with closing(ForeignDatabase(path)) as database:
        ((found,),) = database.query("SELECT sum(n) FROM t")
    assert (files(path), sorted(path.parent.iterdir())) == before
    return found


def test_the_log_is_read_and_nothing_is_written_with_or_without_its_owner(owner, path, tmp_path):
    owner.executescript("PRAGMA journal_mode = WAL; UPDATE t SET n = 2; BEGIN; DELETE FROM t")
    (crashed := tmp_path / "crashed" / path.name).parent.mkdir()
    for ending in ("", "-wal"):
        shutil.copy(f"{path}{ending}", crashed.parent)
    assert total(crashed) == 400
    shutil.rmtree(crashed.parent)
    assert total(path) == 400
    owner.close()
    assert total(path) == 400


def test_a_half_written_transaction_is_not_seen(owner, path):
    owner.executescript("PRAGMA cache_size = 5; BEGIN; UPDATE t SET n = 2")
    assert total(path) == 200


def test_the_owner_is_not_held_up_and_a_checkpoint_tears_no_query(owner, path, monkeypatch):
    owner.executescript("PRAGMA journal_mode = WAL; UPDATE t SET n = 2 WHERE rowid > 100")
    checkpoints = []

    def interfere(n):
        if not checkpoints:
            owner.execute("UPDATE t SET n = 3")
            checkpoints.append(owner.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone())
        return n

    hooks = [lambda connection: connection.create_scalar_function("interfere", interfere)]
    monkeypatch.setattr(apsw, "connection_hooks", hooks)
    with closing(ForeignDatabase(path)) as database:
        assert database.query("SELECT sum(interfere(n)) FROM t") == [(600,)]
    assert checkpoints == [(0, 0, 0)]


def test_invalid_text_is_replaced_and_a_cut_file_is_refused(owner, path):
    owner.execute("UPDATE t SET padding = CAST(x'61ff' AS TEXT)")
    with closing(ForeignDatabase(path)) as database:
        assert database.select("t", "LIMIT ?", 1) == [{"n": 1, "padding": "a\ufffd"}]
    path.write_bytes(path.read_bytes()[:-100])
    with closing(ForeignDatabase(path)) as database, pytest.raises(apsw.CorruptError):
        database.columns("t")
