"""Syncing on macOS, and files in use on Windows, with each system's calls stood in for."""

import errno
import os
import stat
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import apsw
import pytest

from harkback import InvalidInputError, Store, StoreError
from harkback.memory.store import core_of
from harkback.storage import files
from harkback.storage.sqlite.connection import immutable_uri
from harkback.vscode import backups, disk
from tests.support.columns import shrink
from tests.support.stores import reopen


@pytest.fixture
def macos(monkeypatch):
    """Record the files that get each kind of sync. Set `refusal` to make the full one fail."""
    calls = SimpleNamespace(full=[], plain=[], refusal=None)

    def fcntl(descriptor, command):
        assert command == "full"
        if calls.refusal:
            raise OSError(calls.refusal, os.strerror(calls.refusal))
        calls.full.append(os.fstat(descriptor).st_ino)

    import filelock  # noqa: F401  It must find the real fcntl.

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC="full"))
    monkeypatch.setattr(os, "fsync", calls.plain.append)
    return calls


@pytest.mark.posix
def test_on_macos_every_file_and_folder_gets_a_full_sync(folder, tmp_path, macos, monkeypatch):
    shrink(monkeypatch, max_rows=16)
    with reopen(folder) as store:
        store.remember("Prefers tea")
        store.optimize()
        store.export(export := tmp_path / "export.jsonl")
        backup = store.backup(tmp_path / "backup")
    disk.write(settings := tmp_path / "agent" / "settings.json", b"{}")
    (segment,) = (folder / "columns").iterdir()
    paths = [folder, segment, segment.parent, export, backup, settings, settings.parent]
    assert [path for path in paths if path.stat().st_ino not in macos.full] == []
    assert macos.plain == []


def test_only_a_disk_that_has_no_full_sync_gets_a_plain_one(tmp_path, macos):
    macos.refusal = errno.ENOTSUP
    with files.synced(files.create(tmp_path / "on a share")):
        pass
    macos.refusal = errno.EIO
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        disk.write(tmp_path / "on a failing disk", b"{}")
    assert (len(macos.plain), os.listdir(tmp_path)) == (1, ["on a share"])


def test_every_connection_asks_sqlite_for_full_syncs(folder, tmp_path, monkeypatch):
    settings = []

    def watch(connection):
        def note(*_):
            connection.exec_trace = None
            settings.append([connection.pragma(n) for n in ("fullfsync", "checkpoint_fullfsync")])
            return True

        # Before its first statement of any other kind.
        connection.exec_trace = lambda _, sql, __: "fullfsync" in sql or note()

    monkeypatch.setattr(apsw, "connection_hooks", [watch])
    with reopen(folder) as store:
        store.backup(tmp_path / "backup")
        with core_of(store).database.write() as tx:
            assert tx.value("PRAGMA fullfsync") == 1
    assert settings == [[1, 1]] * 4  # Creating, recognising, using and backing up.


def in_use(monkeypatch, method, times):
    """Make a method of Path fail so many times, as on Windows while the file is open."""
    real, failures = getattr(Path, method), iter(range(times))

    def refusing(path, *arguments, **options):
        if next(failures, None) is None:
            return real(path, *arguments, **options)
        error = PermissionError(errno.EACCES, "It is being used by another process", str(path))
        error.winerror = 32
        raise error

    monkeypatch.setattr(Path, method, refusing)


def test_a_file_that_is_briefly_open_is_waited_for(folder, tmp_path, monkeypatch):
    in_use(monkeypatch, "replace", 2)
    disk.write(tmp_path / "settings.json", b"{}")
    assert (tmp_path / "settings.json").read_bytes() == b"{}"
    in_use(monkeypatch, "replace", 2)
    with reopen(folder) as store:
        in_use(monkeypatch, "replace", 2)
        assert (store.backup(tmp_path / "backup") / "harkback.db").is_file()


def test_an_erasure_is_not_complete_while_a_segment_cannot_be_deleted(folder, monkeypatch):
    shrink(monkeypatch, max_rows=16)
    with reopen(folder) as store:
        store.remember("Prefers tea")
        secret = store.remember("quokka7431")
        store.optimize()
        (holder,) = (folder / "columns").iterdir()
        with monkeypatch.context() as patch:
            patch.setattr(files, "IN_USE_SECONDS", 0)
            in_use(patch, "unlink", 1000)
            with pytest.raises(StoreError, match=r"not yet from the files.*another process"):
                store.erase(store.plan_erase(secret.id).token)
        assert (holder.exists(), store.audit()[0].complete) == (True, False)
        store.optimize()
        assert (holder.exists(), store.audit()[0].complete) == (False, True)


def test_a_file_that_stays_open_is_left_as_it_was(tmp_path, monkeypatch):
    (settings := tmp_path / "settings.json").write_bytes(b"old")
    settings.chmod(stat.S_IREAD)
    monkeypatch.setattr(files, "IN_USE_SECONDS", 0)
    in_use(monkeypatch, "replace", 1)
    with pytest.raises(PermissionError):
        disk.write(settings, b"new")
    assert (settings.read_bytes(), os.listdir(tmp_path)) == (b"old", ["settings.json"])


def test_any_path_has_a_uri_that_sqlite_opens(tmp_path):
    with closing(apsw.Connection(str(path := tmp_path / "café 100% #1.db"))) as connection:
        connection.pragma("user_version", 7)
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    with closing(apsw.Connection(immutable_uri(path), flags)) as connection:
        assert connection.pragma("user_version") == 7
    assert immutable_uri(r"\\nas\a.db") == "file:%5C%5Cnas%5Ca.db?immutable=1"


def test_a_url_that_windows_made_a_path_is_refused_without_its_password():
    with pytest.raises(InvalidInputError, match="pass a URL as a string") as raised:
        Store(r"postgresql:\ana:hunter2@db.invalid\memory")
    assert "hunter2" not in str(raised.value)


def test_a_plain_name_is_one_on_windows_too():
    refused = ["", ".", "..", ".. ", "a.", "a/b", "a\\b", "c:a", "a?", "NUL", "com1.json", "a\n"]
    assert not any(map(backups.is_plain_name, refused))
    assert all(map(backups.is_plain_name, ["0f3a-77", "console", "null.json", "a b", "é"]))
