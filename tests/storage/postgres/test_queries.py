"""Queries in PostgreSQL: their cost, and the text that they can hold."""

import random
from unittest.mock import create_autospec

import pytest

from harkback import InvalidInputError
from tests.storage.test_cost import CALLS, erase_later
from tests.support import wait_until
from tests.support.stores import fill, reopen, sql

pytestmark = pytest.mark.postgres


def rows_read(url):
    ours = "datname = current_database() AND application_name = 'harkback'"
    # A connection reports its statistics when it ends.
    wait_until(lambda: not sql(url, f"SELECT 1 FROM pg_stat_activity WHERE {ours}"))
    return sql(url, "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes")[0][0]


@pytest.mark.parametrize("analysed", [0, 3, 1000])
def test_no_call_is_quadratic_in_a_space_that_has_outgrown_the_statistics(url, analysed):
    """On tables this small, one pass over the space is a fair plan for a call."""
    with reopen(url, space="earlier") as earlier:
        for table in ("records", "chunks", "sessions", "pending_vectors"):
            sql(url, f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
        if analysed:
            earlier.session("s").add_many({"text": "x"} for _ in range(analysed))
            earlier.optimize()
    with reopen(url) as store:
        chat = fill(store)
        chat.files.write("f0", "text")
        store.sessions.set("quiet", chat_id="quiet")
        chat.import_(({"text": "x", "source_id": f"s{n}"} for n in range(2000)), defer=True)
    before = rows_read(url)
    assert before < 10 * (2000 + analysed)
    with reopen(url) as store:
        for call in CALLS.values():
            call(store, store.session(chat.name), 1)
    assert rows_read(url) - before < 2000 * len(CALLS)


def test_a_small_erasure_reads_neither_the_space_nor_its_tombstones(url):
    with reopen(url) as store:
        for name in ("erased", "kept"):
            store.session(name).add_many([{"text": "x"}] * 2000, defer=True)
        for n in range(300):
            store.session(f"other/{n}").add("x", defer=True)
        erase_later(store, session="erased")
        store.optimize()
        id, *_ = (store.session(name).add("x").id for name in ("a", "b", "c/d"))
    for target in ({"id": id}, {"session": "b"}, {"prefix": "c"}):
        before = rows_read(url)
        with reopen(url) as store:
            assert erase_later(store, **target).records == 1
        assert rows_read(url) - before < 200, target


def test_a_check_makes_no_round_trip_for_each_record(url, monkeypatch):
    from harkback.storage.postgres.transaction import PostgresTransaction

    with reopen(url) as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(500))
        rows = create_autospec(PostgresTransaction.rows, side_effect=PostgresTransaction.rows)
        monkeypatch.setattr(PostgresTransaction, "rows", rows)
        assert store.check().versions == 500
        assert 0 < rows.call_count < 100


def test_names_keep_byte_order_whatever_the_databases_collation(url):
    names = ["a", "a/b", "a-b", "a.b/c", "a0", "A", "A/b", "a b", "á/b", "a/_", "a/é"]
    in_its_order = sql(url, "SELECT name FROM unnest(CAST(? AS text[])) name ORDER BY name", names)
    assert [name for (name,) in in_its_order] != sorted(names)
    with reopen(url) as store:
        for name in names:
            store.session(name).add("kettle")
        found = {hit.session for hit in store.recall("kettle", prefix="a", k=20)}
        assert found == {"a", "a/b", "a/_", "a/é"}


def test_the_escapes_of_nul_are_themselves_kept(url):
    odd = [f"x{a}{b}{c}" for a in "\0\1\2" for b in "\0\1\2" for c in "\0\1\2"]
    with reopen(url) as store:
        ids = [store.remember(text, metadata={text: text}).id for text in odd]
        assert [(store.get(id).text, store.get(id).metadata) for id in ids] == [
            (text, {text: text}) for text in odd
        ]
        assert [store.remember(text).id for text in odd] == ids
        assert store.check().problems == []


def test_a_name_too_long_to_index_is_refused_whole(url):
    rng = random.Random(0)
    name = "".join(chr(rng.randrange(0x20000, 0x2A000)) for _ in range(1000))
    with reopen(url) as store:
        with pytest.raises(InvalidInputError, match="2,600 bytes"):
            store.session(name).add("kettle")
        assert store.stats().records == 0
        assert store.remember("kettle", session=name[:650], key=name[:650], author=name[:650])
