"""`harkback serve` and `harkback token` as real processes, with the real default model."""

import json
import signal
import socket
import sys
from functools import partial

import pytest
from click.testing import CliRunner

from harkback import HarkbackError, InvalidInputError, NotFoundError, OpenAIEmbedder, Store
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.http.logs import logging_to_stderr
from tests.support import WordEmbedder, output_of, python, wait_until
from tests.support.model_servers import serving
from tests.support.service import Client, Service, command_serving

MARKER = "xylophone"


def run(*arguments):
    return CliRunner().invoke(harkback, list(map(str, arguments)), catch_exceptions=False)


def test_tokens_are_created_listed_and_revoked(folder):
    def token(*arguments):
        return run("--store", folder, "token", *arguments).stdout

    with pytest.raises(InvalidInputError, match="prefix is blank"):
        token("create", "--prefix", "")
    assert not folder.exists()
    secret = token("create").strip()
    options = ("--space", "acme", "--prefix", "alice/", "--rights", "read", "--name", "Ann's app")
    made = json.loads(token("create", *options, "--json"))
    assert (made["space"], made["prefix"], made["rights"]) == ("acme", "alice", "read")
    assert "Revoked" in token("revoke", secret)
    first, second = json.loads(token("list", "--json"))["tokens"]
    assert (first["rights"], first["id"] in secret) == ("write", True)
    assert json.loads(token("revoke", first["id"], "--json")) == first
    assert first["revoked_at"]
    assert made.pop("token")[-64:] not in token("list")
    assert second == made
    with pytest.raises(NotFoundError, match="harkback token list"):
        token("revoke", "mistyped")


def test_the_extra_is_named_when_it_is_missing_and_loaded_only_to_serve(folder, monkeypatch):
    loaded = output_of(python("import sys, harkback.interfaces.cli; print(*sys.modules)")).split()
    assert {"fastapi", "pydantic", "starlette", "uvicorn"}.isdisjoint(loaded)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(HarkbackError, match=r'"harkback\[server\] @ git.*"\.\[server\]"'):
        run("serve", "--store", folder)


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.posix
def test_it_serves_logs_nothing_of_the_store_and_finishes_its_requests(folder, tmp_path):
    log = tmp_path / "log"
    with command_serving(folder, log, "--space", MARKER) as (process, url), Client(url) as api:
        assert url.startswith("http://127.0.0.1:")
        wait_until(lambda: api.get("/readyz").status_code == 200)
        api("messages/add", session=MARKER, text=f"I'm allergic to peanuts. {MARKER}")
        api("messages/add", session=MARKER, text="The train leaves at nine.")
        recalled = api("recall", query="what can't she eat?", k=1)
        assert MARKER in recalled["hits"][0]["text"]
        printed = run("recall", "what can't she eat?", "-k1", "--json", *_on(folder)).stdout
        assert recalled == json.loads(printed)

        api("get", 404, id=MARKER)
        api("recall", 422, query=MARKER, **{MARKER: MARKER})
        api.get(f"/{MARKER}?q={MARKER}", headers={"Authorization": f"Bearer {MARKER}"})
        api.post(f"/v1/stats?q={MARKER}", headers={"Host": MARKER})
        api.request(MARKER.upper(), "/healthz")
        accept = {"Accept": "application/json, text/event-stream"}
        for call in ({"method": MARKER}, {"method": "tools/call", "params": {"name": [MARKER]}}):
            for id in ({"id": MARKER}, {}):
                api.post("/mcp", json={"jsonrpc": "2.0", **id, **call}, headers=accept)
        address = "127.0.0.1", api.base_url.port
        with socket.create_connection(address, timeout=60) as garbled:
            garbled.sendall(f"{MARKER}\r\n\r\n".encode())
            assert garbled.recv(12) == b"HTTP/1.1 400"
        metrics = api.get("/metrics").text
        assert 'harkback_requests_total{route="/v1/messages/add",status="200"} 2.0' in metrics

        body = json.dumps({"text": "sent during the shutdown"}).encode()
        with socket.create_connection(address, timeout=60) as in_flight:
            in_flight.sendall(
                b"POST /v1/remember HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
            )
            assert b" 100 " in in_flight.recv(1000)
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: refuses_connections(address[1]))
            in_flight.sendall(body)
            assert in_flight.makefile("rb").read().startswith(b"HTTP/1.1 200")
        assert process.wait(60) == 0
    assert "/v1/recall 200" in log.read_text()
    assert MARKER not in (log.read_text() + metrics).lower()
    with Store(folder, space=MARKER) as store:
        assert [memory.text for memory in store.memories.list()] == ["sent during the shutdown"]


@pytest.mark.parametrize("model", ["endpoint", "object"])
def test_the_log_leaves_out_the_text_that_a_failing_model_quotes(folder, capsys, model):
    def answer(body):
        if MARKER in str(body["input"]):
            return 422, {"detail": [{"msg": "too long", "input": body["input"]}]}
        return 200, {"data": [{"embedding": [1, 0]} for _ in body["input"]]}

    class Quoting(WordEmbedder):
        def embed_documents(self, texts):
            if MARKER in str(texts):
                raise ValueError(texts)
            return super().embed_documents(texts)

    def logged():
        log.append(capsys.readouterr().err)
        return "".join(log)

    log = []
    with serving(answer) as endpoint, logging_to_stderr():
        remote = partial(OpenAIEmbedder, "words", base_url=endpoint.url)
        with Service(folder, remote if model == "endpoint" else Quoting).running() as service:
            api = service.client()
            wait_until(lambda: api.get("/readyz").status_code == 200)
            api("messages/add", session="a", text=MARKER)
            wait_until(lambda: "rejected text" in logged())
    assert "Saved, and findable by keyword" in logged()
    assert ("answered 422" if model == "endpoint" else "ValueError") in logged()
    assert MARKER not in logged()


def _on(folder):
    return "--store", folder, "--space", MARKER
