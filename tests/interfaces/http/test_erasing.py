"""Erasures over HTTP, and the server's finishing of deferred ones."""

import signal

import pytest
from click.testing import CliRunner

from harkback import Store
from harkback.interfaces.cli.app import harkback
from tests.support import wait_until
from tests.support.service import Service, command_serving
from tests.support.stores import left_on_disk

MARKER = "quokka7431zebu"


def test_a_later_run_finishes_what_any_space_deferred(new_location):
    service = Service(new_location())
    token = service.token("acme", prefix="alice", rights="erase")
    with service.running():
        api = service.client(token)
        api("messages/add", session="alice", text=MARKER)
        entry = api("erase", token=api("plan_erase", everything=True)["token"], defer=True)
        assert (entry["complete"], "server" in entry["notes"][0]) == (False, True)
        assert api("recall", query=MARKER)["hits"] == []
    with service.open("acme") as store:
        assert not store.audit()[0].complete
        with service.running(rewrite_interval=0.05):
            wait_until(lambda: store.audit()[0].complete)
    assert left_on_disk(service.location, MARKER) == []


@pytest.mark.posix
def test_the_command_finishes_what_another_process_deferred(folder, tmp_path):
    with (
        command_serving(folder, tmp_path / "log", "--rewrite-interval", "1s") as (server, _),
        Store(folder, space="other") as store,
    ):
        store.session("a").add(MARKER, defer=True)
        store.erase(store.plan_erase(prefix="a").token, defer=True)
        wait_until(lambda: store.audit()[0].complete)
        assert left_on_disk(folder, MARKER) == []
        server.send_signal(signal.SIGTERM)
        assert server.wait() == 0


@pytest.mark.parametrize("interval", ["0s", "-1h", "soon", ""])
def test_a_bad_interval_starts_no_server(folder, interval):
    arguments = ["serve", "--store", str(folder), "--port", "0", "--rewrite-interval", interval]
    result = CliRunner().invoke(harkback, arguments)
    assert "--rewrite-interval" in f"{result.output}{result.exception}"
    assert not folder.exists()


@pytest.mark.parametrize("target", [{"author": ["Bob"]}, {"expired": True}])
def test_author_and_expired_stay_within_the_tokens_prefix(service, library, space, api, target):
    own, other = (
        library.remember("old", session=name, author="Bob", expires_at="2020-01-01").id
        for name in ("alice", "stranger")
    )
    confined = service.client(service.token(space, prefix="alice", rights="erase"))
    assert confined("forget", **target)["ids"] == confined("restore", **target)["ids"] == [own]
    confined("erase", 403, token=api("plan_erase", **target)["token"], defer=True)
    assert confined("erase", token=confined("plan_erase", **target)["token"])["records"] == 1
    assert [memory.id for memory in library.memories.list(status="all")] == [other]
