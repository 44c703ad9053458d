"""Time-outs, retries and errors, through a proxy that fails as each test tells it to."""

import io
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harkback import (
    AccessDeniedError,
    InvalidInputError,
    MemoryTools,
    RemoteStore,
    StoreBusyError,
    StoreError,
)
from harkback.interfaces.http.error_responses import error_response
from harkback.interfaces.http.errors import HttpError
from harkback.interfaces.remote import connection
from tests.support import texts


class Relay(BaseHTTPRequestHandler):
    """Takes the next fault: a status to answer with, or what to do with the server's answer."""

    def do_POST(self):
        proxy, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        proxy.paths.append(self.path)
        fault = proxy.faults.pop(0) if proxy.faults else None
        if isinstance(fault, int):
            return self.answer(fault, b"<h1>A proxy's page</h1>", proxy.headers)
        if fault == "limit":
            return self.answer(429, error_response(HttpError(429, "Slow down.")).body)
        if fault == "stall":
            return proxy.finished.wait()
        kept = ("Authorization", "Content-Type")
        headers = {name: self.headers[name] for name in kept if name in self.headers}
        path = "/v1/unknown" if fault == "misroute" else self.path
        answer = proxy.upstream.post(path, content=body, headers=headers)
        if fault == "cut":
            return self.answer(200, answer.content[: len(answer.content) // 2])
        if fault == "older":
            sessions = [
                {n: v for n, v in s.items() if n not in ("opening", "started_at", "last_active_at")}
                for s in answer.json()["sessions"]
            ]
            return self.answer(200, json.dumps(answer.json() | {"sessions": sessions}).encode())
        return None if fault == "lose" else self.answer(answer.status_code, answer.content)

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(service, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_PAUSE_SECONDS", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.upstream, server.finished = service.client(), threading.Event()
        server.paths, server.faults, server.headers = [], [], []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def flaky(proxy, token):
    with RemoteStore(proxy.url, token=token) as store:
        proxy.paths.clear()
        yield store


@pytest.mark.parametrize("fault", ["lose", 429, 502, 503, 504])
def test_a_read_is_tried_again(flaky, proxy, library, fault):
    library.remember("The office is in Porto")
    proxy.faults += [fault, fault]
    assert texts(flaky.recall("office")) == ["The office is in Porto"]
    proxy.faults += [fault] * 4
    with pytest.raises(StoreBusyError) as failure:
        flaky.recall("office")
    assert (len(proxy.paths), failure.value.may_have_written) == (6, False)


@pytest.mark.parametrize(("fault", "saved"), [("lose", ["Hello"]), (502, []), (408, []), (429, [])])
def test_a_write_that_may_have_run_is_not_sent_again(flaky, proxy, library, fault, saved):
    proxy.faults.append(fault)
    with pytest.raises(StoreBusyError, match="may or may not have been made") as failure:
        flaky.session("chat").add("Hello")
    assert failure.value.may_have_written
    assert (len(proxy.paths), texts(library.records())) == (1, saved)


def test_a_write_that_was_turned_away_is_sent_again(flaky, proxy, library):
    proxy.faults.append("limit")
    flaky.session("chat").add("Hello")
    assert (len(proxy.paths), texts(library.records())) == (2, ["Hello"])


def test_messages_are_sent_again_only_if_every_one_has_a_key(flaky, proxy, library):
    chat = flaky.session("chat")
    proxy.faults.append("lose")
    assert chat.add("Hello", key="first").id == library.records()[0].id
    proxy.faults.append("lose")
    with pytest.raises(StoreBusyError):
        chat.add_many([{"text": "One", "key": "second"}, {"text": "Two"}])
    assert sorted(texts(library.records())) == ["Hello", "One", "Two"]


def test_a_silent_server_times_out_and_is_not_asked_again(proxy, token):
    proxy.faults.append("stall")
    with pytest.raises(StoreBusyError, match=r"did not answer within 0\.05 seconds"):
        RemoteStore(proxy.url, token=token, timeout=0.05)


def test_a_wait_longer_than_the_time_out_is_not_made(flaky, proxy):
    proxy.faults.append(429)
    proxy.headers.append(("Retry-After", "3600"))
    with pytest.raises(StoreBusyError):
        flaky.stats()
    assert len(proxy.paths) == 1


@pytest.mark.parametrize("status", [200, 302, 404, 500])
def test_another_services_answer_is_an_error_and_no_redirect_is_followed(flaky, proxy, status):
    proxy.faults.append(status)
    proxy.headers.append(("Location", f"{proxy.url}/elsewhere"))
    with pytest.raises(StoreError, match="not as Harkback does"):
        flaky.get("0123")
    assert proxy.paths == ["/v1/get"]


@pytest.mark.parametrize("path", ["/v1", "/mcp"])
def test_a_wrong_path_is_named_as_the_mistake(service, token, path):
    with pytest.raises(StoreError, match="Check the URL's path"):
        RemoteStore(service.server.url + path, token=token)


def test_a_missing_route_is_not_taken_for_a_missing_record(flaky, proxy):
    proxy.faults.append("misroute")
    with pytest.raises(StoreError, match="too old"):
        flaky.get("0123")


def test_an_earlier_servers_sessions_are_dated_by_its_own_times(flaky, proxy, library):
    library.session("chat").add("Hello", at="2020-01-01T00:00:00Z")
    proxy.faults += ["older", "older"]
    (info,) = flaky.sessions.list()
    assert (info.started_at, info.last_active_at) == (info.created_at, info.updated_at)
    listed = MemoryTools(flaky, prefix="chat").call("list_sessions", {})
    assert f"updated {info.updated_at.date()}" in str(listed)


def test_a_server_that_ignores_redact_is_refused_before_anything_is_written(proxy, token):
    with pytest.raises(StoreError, match="cannot redact"):
        RemoteStore(proxy.url, token=token, redact=True)
    assert proxy.paths == ["/v1/whoami"]


def test_an_export_that_is_cut_off_is_an_error_and_leaves_no_file(flaky, proxy, tmp_path):
    flaky.session("chat").add_many([{"text": f"Message {n}"} for n in range(20)])
    for target in (file := tmp_path / "export.jsonl", io.StringIO()):
        proxy.faults.append("cut")
        with pytest.raises(StoreError, match="cut off"):
            flaky.export(target)
    assert flaky.export(file) == 20


def test_a_server_that_is_down_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(StoreBusyError, match=f"{url} cannot be reached"):
            RemoteStore(url, retries=0)


def test_a_proxy_in_the_environment_is_not_sent_a_local_servers_token(
    service, token, proxy, monkeypatch
):
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.delenv("no_proxy", raising=False)
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, proxy.url)
    RemoteStore(service.server.url, token=token).close()
    assert proxy.paths == []


@pytest.mark.parametrize("given", [None, "hb_wrong"])
def test_a_token_is_checked_as_the_store_opens(service, given):
    with pytest.raises(AccessDeniedError):
        RemoteStore(service.server.url, token=given)


@pytest.mark.parametrize(
    "arguments",
    [
        {"url": "memory.example.com"},
        {"url": "{url}?token=SECRET"},
        {"url": "http://ann:SECRET@127.0.0.1:{port}"},
        {"token": "SECRET\nSECRET"},
        {"token": "SECRET’"},
        {"token": b"SECRET"},
        {"timeout": 0},
        {"timeout": None},
        {"timeout": float("nan")},
        {"retries": -1},
        {"redact": "no"},
    ],
    ids=str,
)
def test_bad_settings_are_refused_without_showing_a_secret(proxy, arguments):
    url = arguments.get("url", "{url}").format(url=proxy.url, port=proxy.server_port)
    with pytest.raises(InvalidInputError) as refusal:
        RemoteStore(**arguments | {"url": url})
    assert "SECRET" not in str(refusal.value)
    assert proxy.paths == []


def test_a_closed_store_says_so(remote, token):
    assert token not in repr(remote)
    remote.close()
    remote.close()
    with pytest.raises(StoreError, match="closed"):
        remote.stats()
