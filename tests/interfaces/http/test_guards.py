"""Who may reach a server, how much they may send, and what it does when the store fails."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from starlette.datastructures import Headers

from harkback import InvalidInputError, Store, StoreBusyError, StoreError
from harkback.core.embedding import EmbedderChoice
from harkback.interfaces.http import guards
from harkback.interfaces.http.errors import HttpError
from harkback.interfaces.http.guards import Hosts, RateLimit
from harkback.interfaces.http.server import Server
from harkback.interfaces.http.settings import Settings
from harkback.interfaces.http.spaces import Spaces
from harkback.memory.access_tokens import Tokens
from harkback.models import lazy
from tests.support import WordEmbedder, snapshot, wait_until
from tests.support.service import Service

JSON = {"Content-Type": "application/json"}


def test_no_token_is_needed_until_the_store_has_had_one(folder):
    with Service(folder).running(space="mine") as service, service.open() as store:
        local = service.client()
        assert local("whoami")["space"] == "mine"
        assert local.get("/metrics").status_code == 200
        assert "revoked" in service.client("mistyped")("stats", 401)
        for header in ("X-Forwarded-For", "Via"):
            assert local.post("/v1/stats", headers={header: "::1"}).status_code == 401
        token, secret = Tokens(store).create()
        assert "Authorization: Bearer" in local("stats", 401)
        assert service.client(secret)("whoami")["token_id"] == token.id
        Tokens(store).revoke(token.id)
        service.client(secret)("stats", 401)
        local("stats", 401)
        for ask in (local.get, local.head):
            assert {ask(path).status_code for path in ("/healthz", "/readyz")} == {200}
    kept = b"".join(snapshot(folder).values())
    assert token.id.encode() in kept
    assert secret[-64:].encode() not in kept


def test_a_second_server_shares_the_records_and_the_revocations(service, library, space):
    secret = service.token(space)
    with Service(service.location).running(launch_token="mine", space=space) as second:
        clients = [service.client(secret), second.client(secret)]
        id = clients[0]("remember", text="a fact")["id"]
        assert clients[1]("recall", query="fact")["hits"][0]["id"] == id
        Tokens(library).revoke(secret)
        for client in clients:
            client("stats", 401)
        assert second.client("mine")("get", id=id)["text"] == "a fact"
        service.client("mine")("stats", 401)


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"allowed_hosts": ("memory.test",)}])
def test_a_server_that_others_could_reach_needs_a_live_token(folder, settings):
    service = Service(folder)
    for _ in ("no token yet", "only a revoked one"):
        with pytest.raises(InvalidInputError, match="harkback token create"):
            Server(service.open, Settings(port=0, **settings))
        with service.open() as store:
            Tokens(store).revoke(service.token())


def test_a_port_in_use_is_explained_and_creates_no_store(service, folder):
    with pytest.raises(InvalidInputError, match="Choose another --host or --port"):
        Server(Service(folder).open, Settings(port=int(service.server.url.rpartition(":")[2])))
    assert not folder.exists()


@pytest.mark.parametrize(
    ("loopback", "host", "origin", "status"),
    [
        (True, "localhost:80", "http://localhost:80", None),
        (True, "[::1]:80", None, None),
        (True, "Memory.Test", None, None),
        (True, "127.0.0.1:80", "https://memory.test", None),
        (True, "rebound.test:80", "http://rebound.test:80", 421),
        (True, "localhost.rebound.test", None, 421),
        (True, "127.0.0.1@rebound.test", None, 421),
        (True, "0.0.0.0:80", None, 421),
        (True, "", None, 421),
        (True, "localhost:80", "http://localhost:3000", 403),
        (True, "localhost:80", "https://memory.test.page.test", 403),
        (True, "localhost:80", "null", 403),
        (False, "192.0.2.7:80", None, None),
        (False, "rebound.test", None, 421),
        (False, "192.0.2.7:80", "http://192.0.2.8:80", 403),
    ],
)
def test_hosts_and_origins(loopback, host, origin, status):
    hosts = Hosts("127.0.0.1", ["memory.test:443"], loopback=loopback)
    try:
        hosts.check(Headers({"host": host} | ({"origin": origin} if origin else {})))
    except HttpError as refusal:
        refused = refusal.status
    else:
        refused = None
    assert refused == status


@pytest.mark.parametrize("path", ["/v1/remember", "/mcp", "/metrics", "/healthz", "/"])
def test_a_web_page_cannot_use_the_server(api, path):
    for headers, status in (({"Origin": "https://page.test"}, 403), ({"Host": "page.test"}, 421)):
        answer = api.post(path, json={"text": "planted"}, headers=headers)
        assert answer.status_code == status
        assert "access-control-allow-origin" not in answer.headers
    assert api("stats")["records"] == 0


def test_size_and_rate_limits_answer_413_and_429(folder, monkeypatch):
    monkeypatch.setattr(guards, "BODY_IDLE_TIMEOUT_SECONDS", 0.2)
    with Service(folder).running(max_body_bytes=1000, rate_limit=2) as service:
        body = b'{"text": "' + b"x" * 988 + b'"}'
        for path in ("/v1/remember", "/mcp"):
            for content in (body + b" ", iter([body, b" "])):
                answer = service.client(service.token()).post(path, content=content, headers=JSON)
                assert (answer.status_code, answer.json()["error"]["code"]) == (413, "too_large")
        hasty, other = service.client(service.token()), service.client(service.token())
        assert other.post("/v1/remember", content=body, headers=JSON).status_code == 200
        refused = next(a for _ in range(500) if (a := hasty.post("/v1/whoami")).status_code != 200)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert other("stats")["records"] == 1
        with socket.create_connection(("127.0.0.1", other.base_url.port), timeout=30) as stalled:
            stalled.sendall(
                b"POST /v1/stats HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n"
                b"Authorization: Bearer %s\r\n\r\n{" % service.token().encode()
            )
            assert stalled.recv(12) == b"HTTP/1.1 408"


def test_the_rate_allows_a_seconds_burst_and_then_refills():
    now = 0.0
    limit = RateLimit(4, lambda: now)

    def allowed():
        for count in range(100):
            try:
                limit.take("caller")
            except HttpError:
                return count
        return None

    assert allowed() == 4
    now += 0.5
    assert allowed() == 2
    now += 60
    assert allowed() == 4


@pytest.mark.parametrize(
    ("error", "status", "logged"),
    [
        (StoreBusyError("held /srv/place"), 503, "held /srv/place"),
        (StoreError("damaged /srv/place"), 500, "damaged /srv/place"),
        (KeyError("stored words"), 500, "Unexpected KeyError"),
    ],
)
def test_a_failure_is_logged_and_the_client_hears_only_whether_to_retry(
    api, monkeypatch, caplog, error, status, logged
):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(Store, "recall", fail)
    answer = api.post("/v1/recall", json={"query": "x"})
    assert answer.status_code == status
    assert answer.headers.get("retry-after") == ("1" if status == 503 else None)
    assert error.args[0] not in answer.text
    assert logged in caplog.text
    assert "stored words" not in caplog.text


@pytest.mark.postgres
def test_a_database_that_goes_away_gives_503_until_it_is_back(postgres_server, new_url):
    with Service(url := new_url()).running() as service:
        api, name = service.client(service.token()), urlsplit(url).path.lstrip("/")
        said = {"session": "a", "text": "word", "key": "once"}
        first = api("messages/add", **said)
        postgres_server.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres_server.sql(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        for answer in (api.post("/v1/messages/add", json=said), api.get("/readyz")):
            assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
            assert name not in answer.text
        assert api.get("/healthz").status_code == 200
        postgres_server.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        wait_until(lambda: api.get("/readyz").status_code == 200)
        assert api("messages/add", **said) == first


def test_it_is_ready_once_the_model_has_loaded_and_answers_meanwhile(folder, monkeypatch):
    release, load = threading.Event(), EmbedderChoice.load
    monkeypatch.setattr(lazy, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(EmbedderChoice, "load", lambda self, **_: release.wait(60) and load(self))
    with Service(folder).running() as service:
        api = service.client()
        api("messages/add", session="a", text="word")
        assert "keywords only" in api("recall", query="word")["notes"][0]
        assert api.get("/readyz").status_code == 503
        release.set()
        wait_until(lambda: api.get("/readyz").status_code == 200)


def test_writers_that_wait_hold_up_no_reader(folder):
    release, waiting = threading.Event(), []

    class Stuck(WordEmbedder):
        def embed_documents(self, texts):
            if "word" in texts:  # The first recall embeds a few texts of its own.
                waiting.append(texts)
                release.wait(60)
            return super().embed_documents(texts)

    with Service(folder, Stuck).running() as service, ThreadPoolExecutor(12) as pool:
        api = service.client()
        writes = [pool.submit(api, "messages/add", session="a", text="word") for _ in range(12)]
        try:
            wait_until(lambda: len(waiting) >= 8)
            assert api("recall", query="word")["hits"]
            assert not any(write.done() for write in writes)
        finally:
            release.set()
        assert len({write.result()["id"] for write in writes}) == 12


def test_only_so_many_spaces_stay_open_and_none_closes_in_use():
    closed = []

    def open_space(space, closing):
        closing.callback(closed.append, space)
        return space

    spaces = Spaces(open_space, 2)
    with ExitStack() as in_use:
        in_use.enter_context(spaces.using("held"))
        for space in "abbca":
            with spaces.using(space):
                assert "held" not in closed
        assert (len(spaces), closed) == (2, ["a", "b", "c"])
    spaces.close()
    assert sorted(closed[3:]) == ["a", "held"]


def test_many_tenants_at_once_each_keep_their_own(service, space):
    def tenant(number):
        api = service.client(service.token(f"{space}-{number}"))
        written = [api("messages/add", session="a", text=f"word {n}")["id"] for n in range(4)]
        return sorted(written), sorted(hit["id"] for hit in api("recall", query="word")["hits"])

    with ThreadPoolExecutor(10) as pool:
        for written, recalled in pool.map(tenant, range(10)):
            assert written == recalled
    metrics = service.client(service.token(rights="metrics")).get("/metrics").text
    assert "harkback_open_spaces 4.0" in metrics
