"""What only PostgreSQL can get wrong. The rest of the suite is its contract."""

import itertools
import random
import shutil
import subprocess
from unittest.mock import create_autospec

import pytest

from harkback import InvalidInputError, Store, StoreBusyError, StoreError
from harkback.core import state
from harkback.indexes.vector import feeder
from harkback.memory.deleting import scrubbing
from harkback.memory.maintenance.copy import copy_store
from harkback.storage import migrations
from tests.storage.postgres.helpers import connected, dumping
from tests.storage.test_cost import CALLS
from tests.support import WordEmbedder, texts, wait_until
from tests.support.postgres import find_binaries
from tests.support.stores import erase, exported, fill, left_on_disk, reopen, sql

pytestmark = pytest.mark.postgres

VECTOR_TABLES = "SELECT tablename FROM pg_tables WHERE tablename ~ '^vector_index_'"


def chatter(store, count, seed=0):
    rng = random.Random(seed)
    words = [f"w{n}x" for n in range(80)]
    for number in range(count // 20):
        store.session(f"p{number % 3}/{number}").add_many(
            {
                "text": " ".join(rng.choices(words, range(80, 0, -1), k=rng.randint(2, 30)))
                + rng.choice(["", "?"]),
                "author": rng.choice(["Ann", "Bo"]),
                "role": rng.choice(["user", "assistant"]),
                "at": f"2024-03-{rng.randint(1, 28):02}",
            }
            for _ in range(20)
        )
    pairs = zip(words[:40], words[::-2], strict=True)
    return [f"{rng.choice(['', 'Ann', 'March 5, 2024'])} {a} {b}" for a, b in pairs]


def test_a_small_scope_scores_exactly_as_in_sqlite(url, folder):
    with reopen(folder) as embedded:
        queries = chatter(embedded, 400)
        fill(embedded, "p1/trip")
        embedded.forget(prefix="p1/4")
        copy_store(folder, url)
        with reopen(url) as shared:
            for query in [*queries[:20], "lisbon"]:
                for options in ({}, {"prefix": "p1"}, {"role": "user", "mode": "vector"}):
                    options |= {"now": "2024-04-01", "explain": True}
                    ours, theirs = (store.recall(query, **options) for store in (embedded, shared))
                    assert [h.to_dict() for h in ours] == [h.to_dict() for h in theirs] != []


def test_a_large_scope_is_searched_inside_the_database(url, folder, tmp_path, monkeypatch):
    with reopen(folder, index="lancedb") as embedded:  # With no table yet, it scans exactly.
        queries = chatter(embedded, 3000)
        embedded.session("rare").add_many({"text": f"unlike any other {n}"} for n in range(12))
        expected = {query: texts(embedded.recall(query)) for query in queries}
    copy_store(folder, url)
    shutil.rmtree(folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(feeder, "TRAIN_FROM", 1000)
    with reopen(url, index="lancedb") as large:
        assert large.optimize().indexed_vectors == 3012
        for query in queries[:5]:
            assert len(large.recall(query, prefix="rare")) == 10
            assert len(large.recall(query, prefix="p2", k=200, mode="vector")) == 200
        shared = sum(len({*texts(large.recall(query))} & {*expected[query]}) for query in queries)
        assert shared >= 0.95 * 10 * len(queries)
    scans = "SELECT sum(idx_scan) FROM pg_stat_user_indexes WHERE indexrelname LIKE ?"
    for name in ("vector_index_%_lists", "chunks_by_keyword"):
        wait_until(lambda name=name: sql(url, scans, name)[0][0] >= len(queries))
    assert list(tmp_path.iterdir()) == []


def test_a_prefix_far_from_the_query_gets_its_k_hits_from_a_trained_index(url, monkeypatch):
    """The lists nearest to the query hold nothing in scope, whatever share the prefix has."""
    monkeypatch.setattr(feeder, "TRAIN_FROM", 1000)
    sizes = {"few": 20, "some": 300, "many": 1200}
    with reopen(url, index="lancedb") as store:
        store.session("close").add_many({"text": f"kettle boils c{n}x"} for n in range(2500))
        for name, size in sizes.items():
            store.session(name).add_many({"text": f"{name} far f{n}x g{n}x"} for n in range(size))
        assert store.optimize().indexed_vectors == 4020
        for name, mode in itertools.product(sizes, ("vector", "hybrid")):
            hits = store.recall("kettle boils", prefix=name, k=20, mode=mode)
            assert ([hit.session for hit in hits], hits.notes) == ([name] * 20, [])


@pytest.mark.parametrize("analysed", [0, 3, 1000])
def test_no_call_is_quadratic_in_a_space_that_has_outgrown_the_statistics(url, analysed):
    """On tables this small, one pass over the space is a fair plan for a call."""

    def rows_read():
        ours = "datname = current_database() AND application_name = 'harkback'"
        # A connection reports as it ends.
        wait_until(lambda: not sql(url, f"SELECT 1 FROM pg_stat_activity WHERE {ours}"))
        return sql(url, "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes")[0][0]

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
    before = rows_read()
    assert before < 10 * (2000 + analysed)
    with reopen(url) as store:
        for call in CALLS.values():
            call(store, store.session(chat.name), 1)
    assert rows_read() - before < 2000 * len(CALLS)


def test_writing_alone_builds_the_vector_index(url, monkeypatch):
    monkeypatch.setattr(feeder, "LONG_LIVED_SECONDS", 0)
    monkeypatch.setattr(feeder, "BACKLOG", 50)
    monkeypatch.setattr(state, "MAX_CACHED_CHUNKS", 100)
    with reopen(url) as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(150))
        wait_until(lambda: store.stats().indexed_vectors == 150)


def test_vectors_too_wide_for_pgvectors_index_are_still_found(url, monkeypatch):
    monkeypatch.setattr(feeder, "TRAIN_FROM", 20)
    with Store(url, embedder=WordEmbedder(dimensions=4096), index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(30))
        assert store.optimize().indexed_vectors == 30
        assert texts(store.recall("note7", mode="vector", k=1)) == ["note7"]


@pytest.mark.parametrize(
    ("damage", "part"),
    [
        ("DROP TABLE vector_index_1_0", "vector_index"),
        ("TRUNCATE vector_index_1_0", "vector_index"),
        ("DROP INDEX chunks_by_keyword", "keywords"),
        ("UPDATE chunks SET terms = 'wrong' WHERE terms = 'note7'", "chunks"),
        ("INSERT INTO vectors SELECT 5, space, change, vector FROM vectors LIMIT 1", "vectors"),
        ("UPDATE spaces SET next_key = 1", "counters"),
    ],
)
def test_what_is_derived_is_checked_and_repaired(url, damage, part):
    definition = "SELECT indexdef FROM pg_indexes WHERE indexname = 'chunks_by_keyword'"
    with reopen(url, index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(100))
        store.optimize()
        sound = sql(url, definition)
        sql(url, damage)
        hits = store.recall("note8", k=1)
        assert (texts(hits), bool(hits.notes)) == (["note8"], part == "vector_index")
        assert part in [problem.part for problem in store.check().problems]
        assert store.check(repair=True).ok
        assert store.reindex().indexed_vectors == 100
        assert texts(store.recall("note7", k=1)) == ["note7"]
        assert sql(url, definition) == sound


def test_a_check_makes_no_round_trip_for_each_record(url, monkeypatch):
    from harkback.storage.postgres.transaction import PostgresTransaction

    with reopen(url) as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(500))
        rows = create_autospec(PostgresTransaction.rows, side_effect=PostgresTransaction.rows)
        monkeypatch.setattr(PostgresTransaction, "rows", rows)
        assert store.check().versions == 500
        assert 0 < rows.call_count < 100


def test_erasing_reaches_every_table_and_sample_and_says_what_it_cannot(url):
    with reopen(url, index="lancedb") as store:
        fill(store, "bob", "porto")
        fill(store, "alice/quokka", "quokka")
        store.optimize()
        assert left_on_disk(url, "quokka") == ["quokka"]
        entry = erase(store, prefix="alice")
        assert entry.complete
        assert "backups" in entry.notes[0]
        assert left_on_disk(url, "quokka", "alice", "porto") == ["porto"]
        assert sql(url, VECTOR_TABLES) == [("vector_index_1_1",)]
        assert store.stats().indexed_vectors == store.stats().vectors
        sql(url, "CREATE EXTENSION pgstattuple SCHEMA public")
        assert sql(url, "SELECT dead_tuple_count FROM pgstattuple('records')") == [(0,)]


def test_the_documented_commands_clear_erased_bytes_from_the_data_files(postgres_server, url):
    ((oid,),) = sql(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
    with reopen(url) as store:
        fill(store, "bob", "porto")
        fill(store, "alice/quokka", "quokka")
        store.optimize()
        erase(store, prefix="alice")
    sql(url, "VACUUM FULL")
    sql(url, "CHECKPOINT")
    assert left_on_disk(postgres_server.folder / "base" / str(oid), "quokka", "porto") == ["porto"]


def test_a_reader_delays_erasure_and_it_says_so(url, monkeypatch):
    monkeypatch.setattr(scrubbing, "READER_WAIT_SECONDS", 0.1)
    with reopen(url) as store:
        store.session("s").add("quokka")
        with connected(url) as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM records")
            entry = erase(store, prefix="s")
            assert (entry.complete, entry.notes[0]) == (False, scrubbing.DELAYED)
            assert store.recall("quokka") == []
        store.optimize()
        assert store.audit()[0].complete


def test_a_dump_delays_erasure_but_not_the_new_vector_index(url):
    with reopen(url, index="lancedb") as store:
        store.session("s").add("quokka")
        store.session("t").add("kettle")
        store.optimize()
        with dumping(url):
            entry = erase(store, prefix="s")
            assert (entry.complete, entry.notes[0]) == (False, scrubbing.DELAYED)
            assert store.stats().indexed_vectors == 1
            assert texts(store.recall("quokka")) == ["kettle"]
        store.optimize()
        assert store.audit()[0].complete
        assert sql(url, VECTOR_TABLES) == [("vector_index_1_1",)]


def test_the_vector_index_is_trained_again_during_a_dump(url, monkeypatch):
    monkeypatch.setattr(feeder, "TRAIN_FROM", 25)
    lists = "SELECT reloptions[1] FROM pg_class WHERE relname ~ '^vector_index_.*lists' ORDER BY 1"
    with reopen(url, index="lancedb") as store:
        store.session("s").add_many({"text": f"note{n}"} for n in range(25))
        store.optimize()
        store.session("s").add_many({"text": f"note{n}"} for n in range(25, 100))
        with dumping(url):
            assert store.optimize().indexed_vectors == 100
            assert sql(url, lists) == [("lists=10",), ("lists=5",)]
            assert texts(store.recall("note77", k=1)) == ["note77"]
        store.optimize()
        assert sql(url, lists) == [("lists=10",)]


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


@pytest.mark.parametrize("option", ["connect_timeout=soon", "options=-cunknown%3D1"])
def test_a_bad_option_is_not_worth_a_retry(url, option):
    with pytest.raises(StoreError, match=r"Check the URL.*options") as refusal:
        Store(f"{url}?{option}")
    assert not isinstance(refusal.value, StoreBusyError)


def test_a_closed_store_says_so(url):
    with reopen(url) as store, reopen(url) as other:
        store.close()
        store.close()
        with pytest.raises(StoreError, match="closed"):
            store.stats()
        assert other.stats().records == 0
