"""What the tests of PostgreSQL share."""

from contextlib import contextmanager

from tests.support import wait_until
from tests.support.stores import sql

_WAITING = (
    "SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
    "AND wait_event = 'advisory'"
)


@contextmanager
def connected(url):
    import psycopg

    with psycopg.connect(url, autocommit=True, options="-c search_path=harkback") as connection:
        yield connection


@contextmanager
def commits_held(url, text):
    """Until the block ends, a transaction that wrote this text stops inside its COMMIT."""
    with connected(url) as gate:
        gate.execute(
            "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';"
            "CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON records INITIALLY DEFERRED "
            f"FOR EACH ROW WHEN (NEW.text = '{text}') EXECUTE FUNCTION hold();"
            "SELECT pg_advisory_lock(7)"
        )
        yield


@contextmanager
def dumping(url):
    """Hold every table, and a view of it, as pg_dump does for as long as it runs."""
    tables = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'harkback'")
    with connected(url) as dump:
        dump.execute(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT 1;"
            f"LOCK {', '.join(table for (table,) in tables)} IN ACCESS SHARE MODE"
        )
        yield


def waiting_for_locks(url, count):
    """Wait until that many connections do, and return their process ids."""
    wait_until(lambda: len(sql(url, _WAITING)) == count)
    return [pid for (pid,) in sql(url, _WAITING)]
