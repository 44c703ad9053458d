"""Opening, creating and migrating a store in a folder, and rejecting anything else."""

import os
from contextlib import closing

import apsw
import pytest

from harkback import Store, StoreError
from harkback.storage import migrations
from tests.support import WordEmbedder, output_of, python, snapshot, texts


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


def test_a_relative_location_survives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "my memory#%" if os.name == "nt" else "my memory?#%"
    with Store(name, embedder=WordEmbedder(), index="lancedb") as store:
        monkeypatch.chdir("/")
        store.session("s").add("hello")
        assert store.optimize().indexed_vectors == 1
        hits = store.recall("hello")
        assert (texts(hits), hits.notes) == (["hello"], [])
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert list(tmp_path.glob("*/vectors/**/*.lance"))
