"""Clients that keep a real server waiting, and how the server stops despite them."""

import select
import signal
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest

from harkback import Store
from harkback.memory.store import core_of
from tests.support import wait_until
from tests.support.service import Client, command_serving

pytestmark = pytest.mark.slow

UI = ("ui", "--no-browser")
FEW_FILES = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))"
HALF_A_HEADER = b"POST /mcp HTTP/1.1\r\nHost: loc"
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
SCHEMA = HEALTH.replace(b"healthz", b"openapi.json")


def faster(**speeds):
    """Return code that multiplies the speed of the connections' clock, by situation."""
    return f"""
from harkback.interfaces.http.connections import Connection

def ticks(connection, situation, tick=Connection.tick):
    for _ in range({speeds}.get(situation, 0)):
        tick(connection, situation)

Connection.tick = ticks
"""


@pytest.fixture
def serving(folder, tmp_path):
    """A function that starts a server on a store whose export overflows the network's buffers."""
    with Store(folder) as store:
        bulk = {"text": "x", "metadata": {"bulk": "x" * 900_000}}
        store.session("s").add_many([bulk] * 8, defer=True)

    @contextmanager
    def start(**options):
        log = tmp_path / "log"
        with command_serving(folder, log, **options) as (process, url), ExitStack() as clients:
            url, _, secret = url.partition("/#launch=")

            def connect(sent):
                client = clients.enter_context(socket.socket())
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32_768)
                client.settimeout(60)
                client.connect(("127.0.0.1", urlsplit(url).port))
                client.sendall(sent)
                return client

            def post(path, length=0):
                token = f"Authorization: Bearer {secret}\r\n" if secret else ""
                return (
                    f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{token}"
                    f"Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
                ).encode()

            def problems():
                lines = log.read_text().splitlines()
                return [line.partition(" ")[2] for line in lines if " info " not in line]

            yield SimpleNamespace(
                process=process, url=url, log=log, connect=connect, post=post, problems=problems
            )

    return start


def still_open(server, clients):
    """Return the names of the clients whose connections the server holds."""
    held = psutil.Process(server.process.pid).net_connections()
    ports = {each.raddr.port for each in held if each.raddr}
    return {name for name, client in clients.items() if client.getsockname()[1] in ports}


def test_more_stalled_clients_than_files_keep_nobody_out(serving):
    started = time.monotonic()
    # The usual limits are off, and the gate's would show as a 408.
    with serving(prelude=faster(when_full=2) + FEW_FILES) as server:
        body = server.post("/mcp", 100) + b"{"
        for sent in ([b"", HALF_A_HEADER] * 70, [HEALTH] * 65, [body] * 65, [SCHEMA * 4] * 65):
            crowd = [server.connect(each) for each in sent]
            with Client(server.url) as api:
                assert api("stats")["records"] == 8
            for client in crowd:
                client.close()
        assert " 408 " not in server.log.read_text()

        busy, newcomer = [server.connect(b"") for _ in range(64)], server.connect(HEALTH)

        def is_served_among_the_busy():
            for client in busy:
                with suppress(OSError):
                    client.sendall(HEALTH)
                    client.recv(1000)
            return select.select([newcomer], [], [], 0)[0]

        wait_until(is_served_among_the_busy)
        assert newcomer.recv(12) == b"HTTP/1.1 200"
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert 1 <= len(server.problems()) <= 1 + (time.monotonic() - started) // 60
        assert all("All 64 connections are in use" in line for line in server.problems())


def test_every_kind_of_stall_is_ended_and_slow_progress_is_not(serving):
    prelude = faster(usual=20, when_stopping=20)
    prelude += "from harkback.interfaces.http import guards; guards.BODY_IDLE_TIMEOUT_SECONDS /= 20"
    with serving(command=UI, prelude=prelude) as server:
        stalled = {
            "silent": b"",
            "half a header": HALF_A_HEADER,
            "idle": HEALTH,
            "half a second header": HEALTH + HALF_A_HEADER,
            "body": server.post("/mcp", 100) + b"{",
            "export": server.post("/v1/export"),
            "pipeline": SCHEMA * 20,
        }
        trickling = {
            "trickled header": HALF_A_HEADER,
            "trickled body": server.post("/v1/stats", 100_000),
            "trickled refused body": server.post("/v1/nothing", 100_000),
        }
        clients = {name: server.connect(sent) for name, sent in (stalled | trickling).items()}
        reader = server.connect(server.post("/v1/export")).makefile("rb")
        writer, unsent = server.connect(server.post("/v1/stats", 1_000_002) + b"{}"), 1_000_000
        assert reader.readline().startswith(b"HTTP/1.1 200")
        for _ in range(200):
            if not still_open(server, clients):
                break
            for name in trickling:
                with suppress(OSError):
                    clients[name].send(b"a")
            unsent -= writer.send(b" " * 1000)
            reader.read(20_000)
            time.sleep(0.1)
        assert still_open(server, clients) == set()
        assert clients["body"].recv(12) == b"HTTP/1.1 408"
        writer.sendall(b" " * unsent)
        assert writer.recv(12) == b"HTTP/1.1 200"
        assert b'{"kind": "end"}\n' in reader

        assert server.connect(server.post("/v1/export")).recv(12) == b"HTTP/1.1 200"
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
        assert server.problems() == []


@pytest.mark.linux
def test_the_system_holds_little_of_a_response_so_that_slow_reading_shows(serving):
    # As in the builds of Python that do not know this option's name.
    prelude = "import socket; vars(socket).pop('TCP_NOTSENT_LOWAT', None)"
    with serving(prelude=prelude) as server:
        reader = server.connect(server.post("/v1/export"))
        ports = [f":{port:04X}" for port in (urlsplit(server.url).port, reader.getsockname()[1])]

        def unsent():
            rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            row = next(row for row in rows if [address[-5:] for address in row[1:3]] == ports)
            return int(row[4].partition(":")[0], 16)

        response, queued = reader.makefile("rb"), []
        for _ in range(20):
            response.read(100_000)
            queued.append(unsent())
        assert 0 < max(queued) < 300_000


def test_stalled_clients_do_not_use_up_the_grace_period(serving):
    with serving(prelude=faster(when_stopping=2)) as server:
        idle = server.connect(HEALTH)
        for sent in (b"", HALF_A_HEADER, server.post("/mcp", 100) + b"{"):
            server.connect(sent)
        stalled, reader = (server.connect(server.post("/v1/export")) for _ in range(2))
        assert stalled.recv(12) == reader.recv(12) == b"HTTP/1.1 200"
        server.process.terminate()
        idle.makefile("rb").read()  # It is closed once the shutdown has begun.
        assert reader.makefile("rb").read().endswith(b'{"kind": "end"}\n\r\n0\r\n\r\n')
        assert server.process.wait(60) == 0
        assert server.problems() == []


@pytest.mark.parametrize(("grace", "signals"), [(0.5, [signal.SIGTERM]), (99, [signal.SIGINT] * 2)])
def test_a_write_that_waits_for_the_store_is_given_up(serving, folder, grace, signals):
    prelude = f"from harkback.interfaces.http import server; server._GRACE_SECONDS = {grace}"
    with serving(prelude=prelude) as server, Store(folder) as store, core_of(store).writing():
        idle, body = server.connect(HEALTH), b'{"session": "s", "text": "x", "defer": true}'
        waiting = server.connect(server.post("/v1/messages/add", len(body)) + body)
        with Client(server.url) as api:
            wait_until(lambda: "requests_in_flight 2" in api.get("/metrics").text)
        for number in signals:
            server.process.send_signal(number)
            idle.makefile("rb").read()  # It is closed once the shutdown has begun.
        assert server.process.wait(30) == 0
        assert waiting.recv(12) == b""
        assert server.problems() == ["warning Stopped with 1 request(s) unfinished."]
