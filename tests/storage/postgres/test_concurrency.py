"""Several servers on one database, and a database that goes away."""

import itertools
import json
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from harkback import StoreBusyError
from harkback.memory.maintenance import check
from harkback.storage import database
from tests.storage.postgres.helpers import commits_held, waiting_for_locks
from tests.support import ROOT, output_of, python, texts, wait_until
from tests.support.stores import erase, reopen, sql

pytestmark = pytest.mark.postgres


@contextmanager
def served(url, *options):
    command = [sys.executable, "-m", "harkback", "serve", "--store", url, "--port", "0", "--json"]
    command += ["--rate-limit", "0", "--no-access-log", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            announced = ""
            while not announced.rstrip().endswith("}"):
                line = process.stdout.readline()
                assert line, "the server ended"
                announced += line
            address = json.loads(announced)["url"].rstrip("/")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def post(path, **arguments):
                body, headers = json.dumps(arguments).encode(), {"Content-Type": "application/json"}
                request = urllib.request.Request(f"{address}/v1/{path}", body, headers)
                with direct.open(request) as response:
                    return json.load(response)

            yield post
        finally:
            process.terminate()


def test_two_servers_each_recall_at_once_what_the_other_has_written(url):
    with served(url) as one, served(url, "--index", "lancedb") as other:

        def work(worker):
            writer, reader = (one, other) if worker % 2 else (other, one)
            for number in range(8):
                text = f"ticket w{worker}n{number} is closed"
                id = writer("messages/add", session="team/log", text=text)["id"]
                found = reader("recall", query=f"w{worker}n{number}", prefix="team", k=1)
                assert [hit["id"] for hit in found["hits"]] == [id]
                yield id

        with ThreadPoolExecutor(6) as pool:
            written = [id for ids in pool.map(lambda n: list(work(n)), range(6)) for id in ids]
        for server in (one, other):
            found = server("recall", query="finished work", mode="vector", k=100)
            assert (sorted(hit["id"] for hit in found["hits"]), found["notes"]) == (
                sorted(written),
                [],
            )
    assert sql(url, "SELECT count(DISTINCT position), max(position) FROM records") == [(48, 47)]


def test_a_change_that_commits_late_is_not_skipped(url, index):
    with ExitStack() as stack:
        slow, quick, reader = (stack.enter_context(reopen(url, index=index)) for _ in range(3))
        tenant = stack.enter_context(reopen(url, space="other"))
        threads = stack.enter_context(ThreadPoolExecutor(3))
        slow.session("s").add("kettle first")
        slow.optimize()
        with commits_held(url, "kettle late"):
            late = threads.submit(slow.session("s").add, "kettle late")
            waiting_for_locks(url, 1)
            later = threads.submit(quick.session("t").add, "kettle later")
            waiting_for_locks(url, 2)
            tenant.session("s").add("Another space is not held up")
            assert texts(reader.recall("kettle")) == ["kettle first"]
        expected = {"kettle first", late.result().text, later.result().text}
        for mode in ("keyword", "vector"):
            assert set(texts(reader.recall("kettle", mode=mode))) == expected
        assert reader.check().problems == []


MIGRATING = """
    import sys
    from harkback.storage import migrations
    from tests.support.stores import reopen

    url, name, later = sys.argv[1:]
    if later == "yes":
        migrations.MIGRATIONS.append("CREATE TABLE runs (n INTEGER); INSERT INTO runs VALUES (1)")
    with reopen(url, space=name) as store:
        store.session("s").add(name)
        print(store.stats().format)
"""


def test_creation_and_migration_started_three_times_at_once_happen_once(url):
    from harkback.storage.postgres.database import PostgresDatabase

    formats = []
    for later in ("no", "yes"):
        holder = PostgresDatabase(url)
        with holder.write():  # Lets every process find the work undone before any can do it.
            processes = [python(MIGRATING, url, name, later) for name in "abc"]
            waiting_for_locks(url, 3)
        holder.close()
        formats.append({int(output_of(process)) for process in processes})
    ((first,), (second,)) = formats
    assert second == first + 1
    counted = "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM embedder), count(*)"
    assert sql(url, f"{counted} FROM records") == [(1, 1, 6)]
    assert sorted(sql(url, "SELECT space FROM spaces")) == [(1,), (2,), (3,)]


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_under_load_gives_retryable_errors_and_loses_nothing(postgres_server, url, mode):
    # Harkback must override a server that acknowledges commits before they are logged.
    postgres_server.sql(f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    acknowledged, refusals, done = [], [], threading.Event()

    def work(store, worker):
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            word = f"w{worker}n{number}"
            try:
                pair = store.session(f"s{worker}").add_many({"text": f"{word} {n}"} for n in "xy")
                acknowledged.extend(pair)
                assert set(pair) == set(store.recall(word, mode="keyword", k=2))
            except StoreBusyError as error:
                refusals.append(str(error))
                done.wait(0.02)

    def more(things, count):
        enough = len(things) + count
        wait_until(lambda: len(things) >= enough or any(each.done() for each in workers))

    with reopen(url) as small, reopen(url, index="lancedb") as large:
        with ThreadPoolExecutor(4) as pool:
            workers = [pool.submit(work, (small, large)[n % 2], n) for n in range(4)]
            try:
                more(acknowledged, 40)
                postgres_server.stop(mode)
                try:
                    more(refusals, 8)
                finally:
                    postgres_server.start()
                more(acknowledged, 40)
            finally:
                done.set()
        for worker in workers:
            worker.result()
        assert all(small.location in each and "try again" in each for each in refusals)
        kept = small.records(limit=None)
        assert {record.id for record in acknowledged} <= {record.id for record in kept}
        assert len(kept) % 2 == 0, "a batch was torn"
        assert large.optimize().vectors == len(kept)
        assert len(small.recall("x y", k=1000)) == min(len(kept), 1000)
        assert small.check().problems == []


def test_a_restart_while_idle_goes_unnoticed(postgres_server, url):
    with reopen(url) as store:
        store.session("s").add("before")
        postgres_server.stop()
        postgres_server.start()
        store.session("s").add("after")
        assert texts(store.session("s").messages()) == ["before", "after"]


def test_a_database_that_went_back_in_time_is_not_served_from_the_cache(postgres_server, new_url):
    url = new_url()
    name = url.rpartition("/")[2]
    with reopen(url) as store:
        store.session("s").add("kettle kept")
    earlier = new_url(f"TEMPLATE {name}")
    with reopen(earlier) as other_history:
        other_history.session("s").add("teapot instead")
    with reopen(url) as store:
        store.session("s").add("kettle lost")
        assert len(store.recall("kettle", mode="keyword")) == 2
        postgres_server.stop()
        postgres_server.start()
        for old, new in itertools.pairwise(["swap", name, earlier.rpartition("/")[2], "swap"]):
            postgres_server.sql(f"ALTER DATABASE {new} RENAME TO {old}")
        assert texts(store.recall("teapot", mode="keyword")) == ["teapot instead"]


def test_a_connection_lost_while_committing_says_that_the_outcome_is_unknown(url):
    with reopen(url) as store, ThreadPoolExecutor(1) as threads:
        with commits_held(url, "doubtful"):
            write = threads.submit(store.session("s").add, "doubtful")
            (pid,) = waiting_for_locks(url, 1)
            sql(url, "SELECT pg_terminate_backend(?)", pid)
            with pytest.raises(
                StoreBusyError,
                match="may or may not have been saved",
                check=lambda error: error.may_have_written,
            ):
                write.result()
        assert store.session("s").add("doubtful").text == "doubtful"


def test_a_connection_lost_during_a_check_is_not_reported_as_damage(url, monkeypatch):
    def end_the_connection(tx, *_):
        sql(url, "SELECT pg_terminate_backend(?, 60000)", tx.value("SELECT pg_backend_pid()"))
        return tx.value("SELECT TRUE")

    monkeypatch.setattr(check, "list_segments", end_the_connection)
    with reopen(url) as store:
        store.session("s").add("kettle")
        with pytest.raises(StoreBusyError, match="try again"):
            store.check(repair=True)


def test_erasures_at_once_do_not_delay_each_other(url):
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        stores = [stack.enter_context(reopen(url, space=name)) for name in "abc"]
        for store in stores:
            store.session("s").add("quokka")
        entries = pool.map(lambda store: erase(store, prefix="s"), stores)
        assert [entry.complete for entry in entries] == [True] * 3


def test_a_held_space_gives_a_retryable_error_and_can_still_be_read(url, monkeypatch):
    monkeypatch.setattr(database, "WRITE_WAIT_SECONDS", 0.2)
    with reopen(url) as store, reopen(url) as other:
        store.session("s").add("before")
        with other._core.changing():
            with pytest.raises(StoreBusyError, match="Nothing was changed; try again"):
                store.session("s").add("refused")
            assert texts(store.recall("before")) == ["before"]
        store.session("s").add("after")
        assert texts(store.session("s").messages()) == ["before", "after"]


def test_writers_that_wait_leave_room_for_readers(url):
    from harkback.storage.postgres.pool import MAX_THREADS, MAX_WRITERS

    with ExitStack() as stack, ThreadPoolExecutor(2 * MAX_THREADS) as pool:
        reader, *writers = (stack.enter_context(reopen(url)) for _ in range(2 * MAX_THREADS))
        reader.session("s").add("before")
        with commits_held(url, "waiting"):
            writes = [pool.submit(each.session("s").add, "waiting") for each in writers]
            waiting_for_locks(url, MAX_WRITERS)
            assert texts(reader.recall("before")) == ["before"]
            assert not any(write.done() for write in writes)
        assert len({write.result().id for write in writes}) == len(writers)


def test_many_threads_and_spaces_share_a_few_connections(url):
    from harkback.storage.postgres.pool import MAX_THREADS

    role = f"limited_{url.rpartition('/')[2]}"
    reopen(url).close()
    sql(url, f"CREATE ROLE {role} LOGIN CONNECTION LIMIT {2 * MAX_THREADS + 4}")
    sql(url, f"GRANT pg_read_all_data, pg_write_all_data TO {role}")

    def work(store):
        for number in range(3):
            written = store.session("s").add(f"note{number}")
            assert store.recall(written.text, k=1) == [written]

    with ExitStack() as stack, ThreadPoolExecutor(40) as pool:
        limited = url.replace("postgres@", f"{role}@")
        stores = [stack.enter_context(reopen(limited, space=f"t{n}")) for n in range(40)]
        list(pool.map(work, stores))
    wait_until(lambda: not sql(url, "SELECT 1 FROM pg_stat_activity WHERE usename = ?", role))
