"""A PostgreSQL database that is restored from a dump, read-only or closed."""

import subprocess

import pytest

from harkback import StoreError
from tests.support import texts
from tests.support.postgres import find_binaries
from tests.support.stores import exported, fill, reopen

pytestmark = pytest.mark.postgres


def test_a_dump_restores_to_a_sound_store(url, new_url):
    with reopen(url, index="lancedb") as store:
        fill(store)
        store.optimize()
        before = exported(store)
    binaries, restored = find_binaries(), new_url()
    dump = subprocess.check_output([binaries / "pg_dump", "--format=custom", url])
    subprocess.run([binaries / "pg_restore", "--dbname", restored], input=dump, check=True)
    with reopen(restored, index="lancedb") as store:
        assert (exported(store), store.check().problems) == (before, [])
        assert store.recall("lisbon flights", role="tool")[0].text == "Flights to lisbon"


def test_a_dump_restored_over_an_open_store_is_not_served_from_the_cache(url):
    binaries = find_binaries()
    with reopen(url) as store:
        store.session("s").add("kettle kept")
        dump = subprocess.check_output([binaries / "pg_dump", "--format=custom", url])
        store.session("s").add("kettle lost")
        assert len(store.recall("kettle", mode="keyword")) == 2
        restore = [binaries / "pg_restore", "--clean", "--single-transaction", "--dbname", url]
        subprocess.run(restore, input=dump, check=True)
        store.session("s").add("teapot instead")
        assert texts(store.recall("teapot", mode="keyword")) == ["teapot instead"]


def test_a_read_only_connection_recalls_and_refuses_writes(url):
    with reopen(url, index="lancedb") as store:
        store.session("s").add("kettle")
        store.optimize()
    with reopen(f"{url}?options=-cdefault_transaction_read_only%3Don", index="lancedb") as replica:
        assert texts(replica.recall("kettle")) == ["kettle"]
        with pytest.raises(StoreError, match="read-only"):
            replica.session("s").add("refused")


def test_a_store_that_was_opened_read_only_writes_once_the_server_allows_it(postgres_server, url):
    reopen(url).close()
    name = url.rpartition("/")[2]
    postgres_server.sql(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    with reopen(url) as store:
        with pytest.raises(StoreError, match="read-only"):
            store.session("s").add("refused")
        postgres_server.sql(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        postgres_server.sql(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
            f"WHERE datname = '{name}'"
        )
        store.session("s").add("kept")
        assert texts(store.session("s").messages()) == ["kept"]


def test_a_closed_store_says_so(url):
    with reopen(url) as store, reopen(url) as other:
        store.close()
        store.close()
        with pytest.raises(StoreError, match="closed"):
            store.stats()
        assert other.stats().records == 0
