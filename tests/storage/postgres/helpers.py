"""Helpers that hold PostgreSQL's locks and snapshots from outside Harkback."""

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
    """Block the COMMIT of any transaction that wrote this text, until the `with` ends."""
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
    """Hold a snapshot and a lock on every table, as pg_dump does while it runs."""
    tables = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'harkback'")
    with connected(url) as dump:
        dump.execute(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT 1;"
            f"LOCK {', '.join(table for (table,) in tables)} IN ACCESS SHARE MODE"
        )
        yield


def waiting_for_locks(url, count):
    """Wait until `count` connections are waiting for a lock, and return their process ids."""
    wait_until(lambda: len(sql(url, _WAITING)) == count)
    return [pid for (pid,) in sql(url, _WAITING)]
