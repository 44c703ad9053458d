"""`harkback mcp` as a real process, with the SDK's client or with bare JSON-RPC lines."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

from harkback import Store, project_prefix
from tests.support import ROOT, wait_until

# The command itself, with a model that prints in every way, and loads only once a file exists.
WITH_AWKWARD_MODEL = """
    import os, sys, time
    from concurrent.futures import ThreadPoolExecutor
    from harkback.interfaces.cli import main
    from harkback.core import embedding
    from harkback.models import lazy
    from tests.support import WordEmbedder

    class Noisy(WordEmbedder):
        def embed_query(self, text):
            print("noise")
            print("buffered noise", file=sys.__stdout__)
            os.write(1, b"raw noise")
            return super().embed_query(text)

    def download():
        while not os.path.exists(os.environ["GO"]):
            time.sleep(0.02)

    def load(spec):
        print("loading")
        ThreadPoolExecutor().submit(download).result()  # As the hub's client does.
        return Noisy(spec.name, dimensions=384, synonyms={"drink": "oolong"})

    embedding.load_embedder, lazy.PATIENCE_SECONDS = load, 0.2
    main()
"""

# Each line, and the id and code of the one error that answers it.
MALFORMED = {
    b"not json \xff": (None, -32700),
    b'{"jsonrpc": "2.0", "id": 70, "method": "pi': (None, -32700),
    b"\xef\xbb\xbf{}": (None, -32700),
    b"[" * 100_000: (None, -32700),
    b'{"jsonrpc": "2.0", "id": 71, "method": "\\ud800"}': (71, -32700),
    b"42": (None, -32600),
    b"null": (None, -32600),
    b"{}": (None, -32600),
    b'[{"jsonrpc": "2.0", "id": 72, "method": "ping"}]': (None, -32600),
    b'{"jsonrpc": "2.0", "method": 1, "params": "x"}': (None, -32600),
    b'{"jsonrpc": "2.0", "id": 73}': (73, -32600),
    b'{"jsonrpc": "2.0", "id": true}': (None, -32600),
    b'{"id": 74, "method": "ping"}': (74, -32600),
    b'{"jsonrpc": "2.0", "id": 75, "method": "ping", "params": 1}': (75, -32600),
    b'{"jsonrpc": "2.0", "id": [], "method": "ping"}': (None, -32600),
    b'{"jsonrpc": "2.0", "method": "notifications/progress", "params": 1}': None,
    b'{"jsonrpc": "2.0", "id": 76, "error": 1}': None,
    b"": None,
    b" \r": None,
}


class RpcClient:
    def __init__(self, process):
        self.process, self.requests = process, 0

    def send(self, method, **parameters):
        self.requests += 1
        request = {"jsonrpc": "2.0", "id": self.requests, "method": method, "params": parameters}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **parameters):
        self.send(method, **parameters)
        reply = json.loads(self.process.stdout.readline())
        assert (reply["jsonrpc"], reply["id"]) == ("2.0", self.requests)
        return reply["result"]

    def call(self, name, **arguments):
        return self.ask("tools/call", name=name, arguments=arguments)["content"][0]["text"]

    def close(self):
        """Close the server's input, and return the rest of its output."""
        rest, _ = self.process.communicate(timeout=60)
        assert self.process.returncode == 0
        return rest


@contextmanager
def served(folder, *options, cwd=ROOT):
    process = subprocess.Popen(
        [
            sys.executable,
            "-c",
            textwrap.dedent(WITH_AWKWARD_MODEL),
            "mcp",
            "--store",
            folder,
            *options,
        ],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=cwd,
        env={**os.environ, "GO": str(folder.parent / "go"), "PYTHONPATH": str(ROOT)},
    )
    try:
        rpc, client = RpcClient(process), {"name": "test", "version": "1"}
        rpc.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        yield rpc
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_under_a_locale_without_utf8(folder, mode):
    with Store(folder) as store:
        store.session("alice/trip").add("I'm allergic to peanuts.")
        store.session("bob").add("I'm allergic to shellfish.")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "harkback", "mcp", "--store", str(folder), "--prefix", "alice"],
        env={**os.environ, **ascii_only, "PYTHONIOENCODING": "latin-1"},
    )
    text = "Zoë lives in 東京 🗼"

    async def converse():
        async with Client(server, mode=mode) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["recall"].input_schema["required"] == ["query"]
            assert tools["recall"].annotations.read_only_hint
            with pytest.raises(MCPError, match=r"no tool 'erase'\. Use: recall") as unknown:
                await client.call_tool("erase", {})
            assert unknown.value.code == -32602
            assert not [name for name in tools if "erase" in name]
            assert "long-term memory" in client.instructions
            assert (await client.call_tool("recall", {})).is_error
            await client.call_tool("remember", {"text": text})
            return (await client.call_tool("recall", {"query": "allergic 東京"})).content[0].text

    found = anyio.run(converse)
    assert text in found
    assert "peanuts" in found
    assert "shellfish" not in found


def test_a_slow_and_noisy_model_holds_nothing_up_and_vectors_follow(folder):
    with served(folder, "--prefix", "alice") as rpc, Store(folder) as store:
        assert rpc.call("remember", text="Likes oolong").startswith("Remembered")
        found = rpc.call("recall", query="oolong")
        assert "> Likes oolong" in found
        assert "keywords only. The embedding model is still loading" in found
        assert store.stats().pending_vectors == 1

        (folder.parent / "go").touch()
        wait_until(lambda: store.stats().pending_vectors == 0)
        found = rpc.call("recall", query="drink")
        assert "> Likes oolong" in found
        assert "Note" not in found

        store.session("alice").add("left by another process", defer=True)
        wait_until(lambda: store.stats().pending_vectors == 0)
        assert rpc.close() == b""


def test_it_answers_what_was_asked_and_ends_with_its_input_even_during_a_download(folder):
    with served(folder, "--prefix", "alice") as rpc:
        rpc.process.stdin.write(b"".join(line + b"\n" for line in MALFORMED))
        for number in range(5):
            rpc.send("tools/call", name="remember", arguments={"text": f"fact {number}"})
        replies = [json.loads(line) for line in rpc.close().splitlines()]
    assert sorted(reply["id"] for reply in replies if "result" in reply) == [2, 3, 4, 5, 6]
    errors = [(reply["id"], reply["error"]["code"]) for reply in replies if "error" in reply]
    assert errors == [error for error in MALFORMED.values() if error]
    with Store(folder) as store:
        assert len(store.memories.list(prefix="alice")) == 5


def test_without_a_prefix_it_reads_the_space_and_writes_to_the_project(folder, tmp_path):
    (tmp_path / "app/.git").mkdir(parents=True)
    with Store(folder) as store:
        store.session("elsewhere").add("oolong elsewhere", defer=True)
    with served(folder, cwd=tmp_path / "app") as rpc:
        assert project_prefix(tmp_path / "app") in rpc.call("remember", text="oolong here")
        assert "oolong elsewhere" in rpc.call("recall", query="oolong")
    with served(folder, "--project", "--read-only", cwd=tmp_path / "app") as rpc:
        found = rpc.call("recall", query="oolong")
        assert "oolong here" in found
        assert "elsewhere" not in found
        assert "remember" not in [tool["name"] for tool in rpc.ask("tools/list")["tools"]]


def test_a_store_that_cannot_be_opened_is_one_line_on_standard_error(folder):
    folder.mkdir()
    (folder / "harkback.db").write_text("not a database")
    command = [sys.executable, "-m", "harkback", "mcp", "--store", folder]
    ended = subprocess.run(command, input="", capture_output=True, text=True, cwd=ROOT)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert ended.stderr.startswith("error: ")
