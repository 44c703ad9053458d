import threading
from concurrent.futures import wait
from contextlib import closing

import pytest

from harkback.interfaces.http.executor import CoreLimitedExecutor
from tests.support import wait_until

PATIENCE = 60


def takers(**options):
    return closing(
        CoreLimitedExecutor(**{"threads": 6, "turns": 2, "turn_seconds": 3600} | options)
    )


def test_only_as_many_tasks_begin_as_there_are_turns():
    release = threading.Event()
    with takers() as pool:
        outcomes = [pool.submit(lambda: release.wait(PATIENCE)) for _ in range(5)]
        wait_until(outcomes[1].running)
        assert not wait(outcomes, timeout=0.1).done
        begun = [outcome.running() for outcome in outcomes]
        release.set()
        assert begun == [True, True, False, False, False]
        assert all(outcome.result(PATIENCE) for outcome in outcomes)


def test_tasks_that_wait_give_their_turns_up():
    everyone = threading.Barrier(6, timeout=PATIENCE)
    with takers(turn_seconds=0.01) as pool:
        outcomes = [pool.submit(everyone.wait) for _ in range(6)]
        assert sorted(outcome.result() for outcome in outcomes) == list(range(6))


@pytest.mark.parametrize("turn_seconds", [0, 0.0001, 3600])
def test_no_task_is_left_waiting(turn_seconds):
    with takers(turn_seconds=turn_seconds) as pool:
        for burst in range(300):
            outcomes = [pool.submit(lambda n=n: n) for n in range(burst % 9)]
            assert [outcome.result(PATIENCE) for outcome in outcomes] == list(range(burst % 9))


def test_a_failure_reaches_its_caller_and_frees_the_turn():
    with takers(turns=1) as pool:
        assert isinstance(pool.submit(lambda: 1 / 0).exception(PATIENCE), ZeroDivisionError)
        assert pool.submit(lambda: "next").result(PATIENCE) == "next"


def test_closing_finishes_what_has_begun_cancels_the_rest_and_leaves_no_thread():
    before, release = {*threading.enumerate()}, threading.Event()
    with takers(turns=1) as pool:
        begun, queued = pool.submit(lambda: release.wait(PATIENCE)), pool.submit(lambda: None)
        wait_until(begun.running)
        queued.add_done_callback(lambda _: release.set())
    assert (begun.result(0), queued.cancelled()) == (True, True)
    assert {*threading.enumerate()} <= before
