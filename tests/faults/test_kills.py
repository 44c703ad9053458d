"""`kill -9` and Ctrl-C, in every kind of job."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import Future

import pytest
from filelock import FileLock

from harkback import Store
from harkback.storage.sqlite.database import SqliteDatabase
from tests.support import WordEmbedder, texts, wait_until
from tests.support.faults.children import in_child
from tests.support.faults.interrupts import ctrl_c, ctrl_c_in_columns
from tests.support.faults.storm import KILLS, STRAYS, TARGETS, storm
from tests.support.faults.whereabouts import BRIEF_PLACES
from tests.support.stores import erase


@pytest.mark.slow
def test_a_storm_of_kills_loses_and_leaks_nothing(tmp_path, index):
    counts = storm(tmp_path, index, seed=1)
    assert [counts[f"kills aimed at {target}"] for target in TARGETS] == [2] * len(TARGETS)
    assert counts[KILLS] >= 2 * len(TARGETS)
    assert all(counts[f"kills that landed in {place}"] >= 2 for place in BRIEF_PLACES)
    assert counts[STRAYS] >= 2
    assert counts["segment files deleted or cut"] >= 2
    assert counts["acknowledged messages kept"] > 100
    assert counts["batches forgotten or erased"] >= 20


def test_after_ctrl_c_in_any_long_job_the_store_carries_on(tmp_path, on_each_index):
    assert on_each_index(ctrl_c, tmp_path, 1).total() == 12


def test_after_ctrl_c_in_saving_columns_the_store_carries_on(tmp_path):
    assert in_child(ctrl_c_in_columns, tmp_path, "auto", 1) == {"interrupts in columns": 8}


def interrupt_an_endless_statement(folder):
    Store(folder).close()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), SqliteDatabase(folder / "harkback.db").write() as tx:  # noqa: PT012
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        tx.run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n")


def test_ctrl_c_is_heard_inside_one_long_statement(folder):
    in_child(interrupt_an_endless_statement, folder)


def write_after_an_exit_was_skipped(folder):
    with Store(folder) as store:
        store.remember("before", defer=True)
        # What a kept traceback holds, if Ctrl-C came as the block was being entered or left.
        abandoned = store._core.database.write()
        abandoned.__enter__().run("DELETE FROM records")
        store.remember("during", defer=True)
        abandoned.gen.close()
        store.remember("after", defer=True)
        return sorted(texts(store.memories.list()))


def test_a_write_that_ctrl_c_left_open_is_undone_by_the_next(folder):
    assert in_child(write_after_an_exit_was_skipped, folder) == ["after", "before", "during"]


def interrupt_the_exit_in(caller):
    """Simulate a Ctrl-C that arrives just as a `with` block of the function `caller` ends."""

    def trace(frame, event, _):
        if (frame.f_code.co_name, frame.f_back.f_code.co_name) == ("__exit__", caller):
            raise KeyboardInterrupt

    sys.settrace(trace)


@pytest.mark.parametrize(
    ("caller", "kept"), [("append_messages", 0), ("writing", 0), ("changing", 0), ("_embed", 1)]
)
def test_ctrl_c_at_the_end_of_a_write_shuts_no_other_writer_out(store, caller, kept):
    interrupt_the_exit_in(caller)
    try:
        with pytest.raises(KeyboardInterrupt) as _kept:
            store.session("s").add("interrupted")
    finally:
        sys.settrace(None)
    in_thread_with_deadline(lambda: store.session("s").add("next"))
    assert len(store.session("s").messages()) == kept + 1


def test_ctrl_c_between_the_rows_of_a_write_leaves_no_statement_open(folder):
    def interrupt_once(cursor, _):
        cursor.connection.row_trace = None
        del cursor  # Or this frame would keep it open.
        raise KeyboardInterrupt

    def delete(database):
        with database.write() as tx:
            tx._connection.row_trace = interrupt_once
            tx.column("DELETE FROM pending_vectors RETURNING chunk")

    with Store(folder, embedder=WordEmbedder()) as store:
        store.session("s").add_many([{"text": "one"}, {"text": "two"}], defer=True)
        with pytest.raises(KeyboardInterrupt) as _kept:
            delete(store._core.database)
        assert store.optimize().vectors == 2


def in_thread_with_deadline(call):
    outcome = Future()
    threading.Thread(target=lambda: outcome.set_result(call()), daemon=True).start()
    return outcome.result(60)


@pytest.mark.parametrize("name", ["erasure", "vectors"])
def test_a_lock_that_ctrl_c_left_held_does_not_stop_the_next_erasure(store, name):
    def erase_after_an_exit_was_skipped():
        abandoned = store._core.database.locked(name)
        abandoned.__enter__()
        return erase(store, id=store.remember("secret").id)

    assert in_thread_with_deadline(erase_after_an_exit_was_skipped).complete


def test_a_lock_is_freed_even_if_ctrl_c_lands_in_its_release(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with Store(folder, embedder=WordEmbedder()) as store:
        monkeypatch.setattr(FileLock, "__exit__", interrupt)
        with pytest.raises(KeyboardInterrupt) as _kept, store._core.database.locked("erasure"):
            pass
        monkeypatch.undo()
        assert erase(store, id=store.remember("secret").id).complete


def test_ctrl_c_stops_the_command_quietly_and_keeps_what_was_done(folder):
    with Store(folder) as store:
        store.session("s").add_many([{"text": f"note {n}"} for n in range(3000)], defer=True)
        with subprocess.Popen(
            [sys.executable, "-m", "harkback", "optimize", "--store", folder],
            stderr=subprocess.PIPE,
            text=True,
            # A background job inherits a Ctrl-C that is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as command:
            try:
                wait_until(lambda: store.stats().vectors, 300)
            finally:
                command.send_signal(signal.SIGINT)
            said = command.communicate()[1]
        assert (command.returncode, said.split()[-1], "Traceback" in said) == (1, "Aborted!", False)
        assert 0 < store.stats().pending_vectors < 3000
        assert store.check().ok
