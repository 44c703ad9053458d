"""Creating and migrating a store in PostgreSQL, and rejecting an unsuitable database."""

import pytest

from harkback import Store, StoreBusyError, StoreError
from harkback.storage import migrations
from tests.support import WordEmbedder, texts
from tests.support.stores import erase, fill, reopen, sql

pytestmark = pytest.mark.postgres


def test_a_missing_store_is_not_created_unless_asked(url):
    with pytest.raises(StoreError, match="no store"):
        Store(url, create=False)
    assert sql(url, "SELECT 1 FROM pg_namespace WHERE nspname = 'harkback'") == []


def test_a_store_shares_its_database_with_tables_of_the_same_names(url):
    sql(url, "CREATE TABLE public.records AS SELECT 1; CREATE SCHEMA extensions")
    sql(url, "CREATE EXTENSION vector SCHEMA extensions")
    with reopen(url, index="lancedb") as store:
        store.session("s").add("kettle")
        store.optimize()
        assert texts(store.recall("kettle", mode="vector")) == ["kettle"]
    assert sql(url, "TABLE public.records") == [(1,)]


def test_a_database_that_publishes_every_table_can_hold_a_store(url):
    sql(url, "CREATE PUBLICATION everything FOR ALL TABLES")
    with reopen(url, index="lancedb") as store:
        fill(store)
        assert store.reindex(WordEmbedder(dimensions=64)).dimensions == 64
        assert erase(store, prefix="alice").complete


def test_a_database_that_cannot_hold_a_store_is_refused_untouched(new_url):
    latin = new_url("TEMPLATE template0 ENCODING LATIN1")
    with pytest.raises(StoreError, match=r"LATIN1.*UTF8"):
        Store(latin)
    sql(taken := new_url(), "CREATE SCHEMA harkback; CREATE TABLE harkback.thesis ()")
    with pytest.raises(StoreError, match=r"not a Harkback store.*thesis"):
        Store(taken)
    assert sql(taken, "SELECT tablename FROM pg_tables WHERE schemaname = 'harkback'") == [
        ("thesis",)
    ]


def test_migrations_are_all_or_nothing_and_a_newer_store_is_refused(url, monkeypatch):
    reopen(url).close()
    later = [*migrations.MIGRATIONS, "CREATE TABLE extra (x INTEGER) STRICT", "NONSENSE"]
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", later)
        with pytest.raises(StoreError):
            reopen(url)
        later[-1] = "INSERT INTO extra VALUES (1)"
        reopen(url).close()
    assert sql(url, "TABLE extra") == [(1,)]
    with pytest.raises(StoreError, match=r"format.*Upgrade"):
        reopen(url)


@pytest.mark.parametrize("option", ["connect_timeout=soon", "options=-cunknown%3D1"])
def test_a_bad_option_is_not_worth_a_retry(url, option):
    with pytest.raises(StoreError, match=r"Check the URL.*options") as refusal:
        Store(f"{url}?{option}")
    assert not isinstance(refusal.value, StoreBusyError)
