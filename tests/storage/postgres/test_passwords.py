"""A URL's password is used, and never shown."""

import json
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from harkback import HarkbackError, InvalidInputError, Store, StoreBusyError
from harkback.interfaces.cli.options import Target
from harkback.storage.postgres.urls import checked_url, without_secrets
from tests.support import ROOT, output_of, python
from tests.support.stores import reopen, sql

SECRET = "hunter7quokka"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (f"postgresql://ann:{SECRET}%40@db:5432/memory", "postgresql://ann@db:5432/memory"),
        (f"postgres://ann:{SECRET}@[::1]:1,b:2/m", "postgres://ann@[::1]:1,b:2/m"),
        (f"postgresql://db/m?sslmode=require&pass%77ord={SECRET}", "postgresql://db/m"),
        (f"postgresql:///m?host=/run&sslpassword={SECRET}", "postgresql:///m?host=/run"),
        (f"postgresql://:{SECRET}@db", "postgresql://db"),
    ],
)
def test_only_what_names_the_database_is_shown(given, shown):
    assert without_secrets(checked_url(given)) == shown
    assert SECRET not in repr(Target(given, "default", "auto"))


@pytest.mark.parametrize(
    "given",
    [
        f"postgresql://ann:a@{SECRET}@db.invalid/m",
        f"postgresql://ann:12/{SECRET}@db.invalid/m",
        f"postgresql://ann:a?{SECRET}@db.invalid/m",
        f"postgresql://ann:{SECRET}/m",
        f"postgresql://db.invalid?password=a@{SECRET}",
        f"postgresql://ann:{SECRET}%zz@db.invalid/m",
        f"postgresql://ann:{SECRET}%ff@db.invalid/m",
        f"postgresql://ann:{SECRET}\0@db.invalid/m",
        f"postgresql://db.invalid/m?password=a&{SECRET}",
        f"postgresql+psycopg://ann:{SECRET}@db.invalid/m",
        f"host=db.invalid user=ann password={SECRET}",
        Path(f"postgresql://ann:{SECRET}@db.invalid/m"),
    ],
)
def test_a_mistyped_url_is_refused_without_being_repeated(given, tmp_path, monkeypatch):
    pytest.importorskip("psycopg", exc_type=ImportError)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError) as refusal:
        Store(given)
    assert SECRET not in "".join(traceback.format_exception(refusal.value))
    assert list(tmp_path.iterdir()) == []


def test_a_missing_driver_names_the_extra():
    code = """
        import sys
        sys.modules["psycopg"] = None
        from harkback import Store, StoreError
        try:
            Store("postgresql://db.invalid/m")
        except StoreError as error:
            print(error)
    """
    assert 'pip install ".[postgres]"' in output_of(python(code))


@pytest.fixture
def guarded(postgres_server, url):
    """The URL of a role that needs its password."""
    role, rules = url.rpartition("/")[2], postgres_server.folder / "pg_hba.conf"
    sql(url, f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD '{SECRET}'")
    rules.write_text(f"host all {role} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
    postgres_server.stop()
    postgres_server.start()
    return url.replace("postgres@", f"{role}:{SECRET}@")


@pytest.mark.postgres
def test_no_error_output_or_repr_has_it(postgres_server, guarded, tmp_path):
    shown, seen = guarded.replace(f":{SECRET}", ""), []

    def refused(call, message):
        with pytest.raises(HarkbackError, match=message) as refusal:
            call()
        seen.extend(traceback.format_exception(refusal.value))
        return refusal.value

    def harkback(*arguments):
        command = [sys.executable, "-m", "harkback", *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        seen.extend([done.stdout, done.stderr])
        return done.stdout

    wrong = refused(lambda: Store(guarded.replace(SECRET, f"{SECRET}x")), "authentication failed")
    assert not isinstance(wrong, StoreBusyError)
    refused(lambda: Store(f"{guarded}_missing"), "does not exist")
    refused(lambda: Store(guarded, create=False), "no store")
    with reopen(guarded) as store:
        store.session("s").add("kettle")
        assert (store.location, repr(store)) == (shown, f"Store({shown!r}, space='default')")
        refused(lambda: store.backup(guarded), "harkback copy")
        assert json.loads(harkback("stats", "--store", guarded, "--json"))["store"] == shown
        assert "restore" in harkback("forget", "--prefix", "s", "--store", guarded)
        assert json.loads(harkback("copy", guarded, tmp_path / "copy", "--json"))["source"] == shown
        harkback("copy", tmp_path / "copy", guarded)
        assert f"{shown} holds a store already" in seen[-1]
        postgres_server.stop()
        try:
            refused(store.stats, "Cannot reach")
        finally:
            postgres_server.start()
    assert SECRET not in "".join(seen)
