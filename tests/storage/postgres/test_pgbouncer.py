"""A store behind a real PgBouncer, which lends each transaction any of its connections."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harkback import StoreBusyError, StoreError
from harkback.memory.store import core_of
from harkback.storage import database
from tests.support import postgres, texts
from tests.support.stores import erase, exported, fill, reopen

pytestmark = pytest.mark.postgres

LEFT_BEHIND = """
SELECT name FROM pg_settings
    WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
UNION ALL SELECT name FROM pg_prepared_statements
UNION ALL SELECT name FROM pg_cursors WHERE name != ''
UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""
SETTINGS = "SELECT name, setting FROM pg_settings WHERE source = 'session' AND name !~ '^(tcp|app)'"


@pytest.fixture
def pooled(url):
    """A function that starts PgBouncer with some settings, and returns the URL through it."""
    if not (binary := postgres.find_pgbouncer()):
        pytest.skip(f"No PgBouncer: put it on PATH, or name it in {postgres.PGBOUNCER}.")
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(postgres.pooled(binary, url, **settings))


def as_others(url, count, statement):
    """Run a statement on `count` different connections of the pool, and return all its rows."""
    import psycopg

    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(count)]
        return [row for client in clients for row in client.execute(statement).fetchall()]


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_a_store_works_and_leaves_nothing_for_other_clients(url, pooled, mode):
    through = pooled(pool_mode=mode, default_pool_size=12, server_round_robin=1)
    as_others(through, 12, "SELECT 1")  # So that no two transactions in a row share a connection.
    with reopen(through, index="lancedb") as store:
        fill(store)
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(store.session("busy").add, (f"kettle {n}" for n in range(20))))
        stats = store.optimize()
        assert stats.indexed_vectors == stats.vectors > 20
        assert texts(store.recall("kettle 7", k=1)) == ["kettle 7"]
        assert erase(store, prefix="busy").complete
        assert store.check().problems == []
        with reopen(url, index="lancedb") as direct:
            assert exported(direct) == exported(store)
    assert as_others(through, 12, LEFT_BEHIND) == []


def test_a_transaction_has_its_settings_whatever_other_clients_left(url, pooled, monkeypatch):
    def settings(store):
        with core_of(store).database.read() as tx:
            return tx.rows(SETTINGS)

    monkeypatch.setattr(database, "WRITE_WAIT_SECONDS", 0.1)
    through = pooled(default_pool_size=1)
    as_others(through, 1, "SELECT set_config('search_path', 'elsewhere', false)")
    with reopen(url) as direct, reopen(through) as store:
        assert ("enable_seqscan", "off") in settings(store)
        assert settings(store) == settings(direct)
        store.session("s").add("kettle")
        with core_of(direct).database.write(), pytest.raises(StoreBusyError, match="lock timeout"):
            store.session("s").add("held up")
    assert as_others(through, 1, "SHOW search_path") == [("elsewhere",)]


def test_a_direct_connection_still_prepares_its_statements(url):
    with reopen(url) as store, core_of(store).database.read() as tx:
        counts = [tx.value("SELECT count(*) FROM pg_prepared_statements") for _ in range(9)]
    assert counts[-1] > counts[0]


@pytest.mark.parametrize(
    ("settings", "ending", "said"),
    [
        ({"pool_mode": "statement"}, "", "Put the pooler in transaction or session mode"),
        ({}, "?options=-cwork_mem%3D1MB", "startup parameter.*Check the URL's"),
        ({}, "_misspelt", "no such database.*Check the URL's"),
    ],
)
def test_what_cannot_work_is_named_and_not_called_passing(pooled, settings, ending, said):
    with pytest.raises(StoreError, match=said) as raised:
        reopen(pooled(**settings) + ending)
    assert not isinstance(raised.value, StoreBusyError)


def test_a_pool_that_is_too_small_is_named(url, pooled):
    reopen(url).close()
    with reopen(pooled(default_pool_size=1, query_wait_timeout=0.5)) as store:
        with core_of(store).database.read(), pytest.raises(StoreBusyError, match="larger pool"):
            store.session("s").add("kettle")
        assert store.stats().records == 0
