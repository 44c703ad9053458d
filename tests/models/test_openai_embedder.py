import asyncio
import gc
import json
import os
import socket
import sys
import traceback
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from harkback import EmbedderMismatchError, InvalidInputError, ModelError, OpenAIEmbedder, Store
from harkback.interfaces.cli.app import harkback as command
from harkback.models import openai_embedder
from harkback.models.endpoint import Endpoint
from harkback.models.spec import ModelSpec
from harkback.retrieval.query.centre import SMALL_TALK
from tests.support import ROOT, snapshot, texts
from tests.support.model_servers import WORDS, embeddings_reply, serving
from tests.support.projects import Chat, repository

KEY = "sk-made-up-0123456789"
pytestmark = pytest.mark.usefixtures("own_data_folder")


@pytest.fixture
def server():
    with serving(embeddings_reply) as running:
        running.name = f"openai:words:v1@{running.url}/v1"
        yield running


def run(folder, *arguments):
    result = CliRunner().invoke(command, [*arguments, "--store", str(folder)])
    assert result.exit_code == 0, result.output
    return result


def test_texts_go_in_batches_and_vectors_come_back_in_order(server):
    given = [f"text{number}" for number in range(7)]
    embedder = OpenAIEmbedder("words", base_url=f"{server.url}/v1/", batch_size=3)
    assert np.allclose(embedder.embed_documents(given), WORDS.embed_documents(given))
    assert [len(request.body["input"]) for request in server.requests] == [3, 3, 1]
    assert {(r.path, r.body["model"]) for r in server.requests} == {("/v1/embeddings", "words")}
    assert embedder.embed_documents([]).shape == (0, 32)


def test_the_command_line_uses_the_embedder_that_a_program_chose(server, folder, monkeypatch):
    options = {"api_key": KEY, "dimensions": 16, "query_prefix": "q & a: "}
    embedder = OpenAIEmbedder("words", base_url=server.url, **options)
    with Store(folder, embedder=embedder) as store:
        assert server.requests == []
        store.session("a").add_many([{"text": "peanuts"}, {"text": "trains"}])
    monkeypatch.setenv("HARKBACK_EMBEDDER_API_KEY", f"{KEY}\n")
    answer = json.loads(run(folder, "recall", "food", "--mode", "vector", "--json").stdout)
    assert (answer["hits"][0]["text"], answer["notes"]) == ("peanuts", [])
    assert server.requests[-1].body["input"] == ["q & a: food"]
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    stats = run(folder, "stats", "--json").stdout
    assert (json.loads(stats)["embedder"], json.loads(stats)["dimensions"]) == (embedder.name, 16)
    assert KEY not in stats + repr(embedder)
    assert not any(KEY.encode() in content for content in snapshot(folder).values())


def test_a_program_uses_the_embedder_that_the_command_line_chose(server, folder):
    run(folder, "init", "--embedder", server.name)
    run(folder, "remember", "peanuts")
    for embedder in (None, server.name, OpenAIEmbedder("words:v1", base_url=f"{server.url}/v1")):
        with Store(folder, embedder=embedder) as store:
            assert texts(store.recall("food", mode="vector")) == ["peanuts"]
    with pytest.raises(EmbedderMismatchError, match="words:v1"):
        Store(folder, embedder=server.name.replace("words", "other"))
    run(folder, "reindex", "--embedder", f"{server.name}#dimensions=8")
    with Store(folder) as store:
        assert (store.stats().dimensions, store.stats().vectors) == (8, 1)


@pytest.mark.slow
def test_the_mcp_server_uses_it_too(server, folder):
    with Store(folder, embedder=server.name) as store:
        store.remember("peanuts", session="alice")
    arguments = ["-m", "harkback", "mcp", "--store", str(folder), "--prefix", "alice"]
    started = StdioServerParameters(
        command=sys.executable, args=arguments, env=dict(os.environ), cwd=ROOT
    )

    async def recall():
        async with Client(started) as client, asyncio.timeout(120):
            while True:  # It answers by keyword while the client library loads.
                shown = (await client.call_tool("recall", {"query": "food"})).content[0].text
                if "keywords only" not in shown:
                    return shown
                await asyncio.sleep(0.1)

    assert "peanuts" in asyncio.run(recall())
    assert ["food"] in [request.body["input"] for request in server.requests]


@pytest.mark.slow
def test_after_the_first_reply_each_hook_sends_one_request(server, folder, tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    Store(folder, embedder=server.name).close()
    chat = Chat("first", project := repository(tmp_path / "app"), folder)
    chat.log.exchange("I'm allergic to peanuts.", "Noted.")
    chat.send("Stop")
    with Store(folder) as store:
        assert (store.stats().vectors, store.stats().pending_vectors) == (2, 0)
    later = Chat("later", project, folder)
    assert "peanuts" in later.send("UserPromptSubmit", prompt="Which food must I avoid?")
    chat.log.exchange("I like trains.", "Fine.")
    chat.send("Stop")
    _, samples, prompt, second_reply = (request.body["input"] for request in server.requests)
    assert (samples, prompt, len(second_reply)) == (SMALL_TALK, ["Which food must I avoid?"], 2)


def test_each_call_sends_one_request_and_a_context_is_as_with_a_local_model(server, tmp_path):
    said = [{"text": text} for text in ("I avoid peanuts", "I like trains", "It rained")]
    with Store(tmp_path / "local", embedder=WORDS) as store:
        store.session("a").add_many(said)
        expected = store.context("avoid food")
    with Store(tmp_path / "served", embedder=server.name) as store:
        assert store.context("avoid food") == ""
    with Store(tmp_path / "served") as store:
        store.session("a").add_many(said)
    with Store(tmp_path / "served") as store, Store(tmp_path / "served") as other:
        first, second = store.context("avoid food"), other.context("avoid food")
    assert first.relevance == second.relevance == pytest.approx(expected.relevance, abs=1e-4)
    assert "peanuts" in first
    assert first.notes == []
    assert [len(request.body["input"]) for request in server.requests] == [13, 3, 13, 1]


def test_another_model_under_the_same_name_is_noticed(folder, caplog):
    shortened = {}
    with serving(lambda body: embeddings_reply(body | shortened)) as server:
        with Store(folder, embedder=(name := f"openai:words@{server.url}")) as store:
            store.session("a").add("peanuts")
        del store
        gc.collect()  # A process keeps one embedder for each name.
        shortened["dimensions"] = 8
        with Store(folder) as store:
            store.session("a").add("trains")
            assert "(32 dimensions), not" in caplog.text
            assert "(32 dimensions), not" in store.recall("peanuts").notes[0]
            assert (store.stats().vectors, store.stats().dimensions) == (1, 32)
            after = store.reindex(name)
            assert (after.vectors, after.dimensions) == (2, 8)


def test_what_is_meant_for_openai_goes_to_no_other_host(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: {KEY}")
    OpenAIEmbedder("words", base_url=server.url).embed_query("hello")
    assert KEY not in str(server.requests[0].headers)
    monkeypatch.setattr(openai_embedder, "OPENAI", replace(openai_embedder.OPENAI, url=server.url))
    OpenAIEmbedder("words", base_url=server.url).embed_query("hello")
    assert server.requests[1].headers["Authorization"] == f"Bearer {KEY}"
    for name in ("OpenAI-Organization", "OpenAI-Project", "X-Gateway"):
        assert server.requests[1].headers[name] == KEY


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("nomic-embed-text:v1.5", ["search_query: a", "search_document: a"]),
        ("intfloat/e5-base-v2", ["query: a", "passage: a"]),
        ("text-embedding-3-small", ["a", "a"]),
    ],
)
def test_models_get_the_prefixes_that_they_were_trained_with(server, model, sent):
    embedder = OpenAIEmbedder(model, base_url=server.url)
    embedder.embed_query("a")
    embedder.embed_documents(["a"])
    assert [request.body["input"][0] for request in server.requests] == sent


@pytest.mark.parametrize(
    ("status", "reply", "said", "tries"),
    [
        (401, {"error": {"message": f"Bad key {KEY[:9]}"}}, "HARKBACK_EMBEDDER_API_KEY", 1),
        (404, {"error": {"message": f"pull it first, {KEY}"}}, "pull it first.*model's name", 1),
        (503, b"\x1b[31mbroken", r"\\x1b\[31mbroken.*Try again", 3),
        (400, {"error": "no such model"}, "400: 'no such model'.*model's name", 1),
        (200, b"<html>", "one vector for each", 1),
        (200, {"data": []}, "one vector for each", 1),
        (200, {"data": [{"embedding": "AAAA"}]}, "one vector for each", 1),
        (200, {"data": [{"embedding": [1, 2, 3]}]}, "3 dimensions, not 2", 1),
    ],
)
def test_a_bad_answer_is_explained_without_the_key(status, reply, said, tries):
    with serving(lambda body: (status, reply)) as server:
        embedder = OpenAIEmbedder("words", base_url=server.url, api_key=KEY, dimensions=2)
        with pytest.raises(ModelError, match=said) as raised:
            embedder.embed_query("hello")
    assert KEY[:9] not in "".join(traceback.format_exception(raised.value))
    assert len(server.requests) == tries


def test_with_the_server_down_writes_succeed(folder):
    with socket.socket() as unused:  # Bound, so that nothing else can be at this port.
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with Store(folder, embedder=OpenAIEmbedder("words", base_url=url, max_retries=0)) as store:
            store.remember("peanuts")
            hits = store.recall("peanuts")
    assert texts(hits) == ["peanuts"]
    assert "start the server" in hits.notes[0]


def test_it_needs_no_sdk_and_a_broken_key_is_named(server, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    monkeypatch.setenv("HARKBACK_EMBEDDER_API_KEY", f"{KEY}\n{KEY}")
    with Store(folder, embedder=server.name) as store:
        store.remember("peanuts")
        assert "one line" in store.recall("peanuts").notes[0]
        monkeypatch.delenv("HARKBACK_EMBEDDER_API_KEY")
        assert store.optimize().pending_vectors == 0


@pytest.mark.parametrize(
    "name",
    [
        "openai:words",
        "openai:@http://host.invalid",
        "openai:words@ftp://host.invalid",
        "openai:words@http://host.invalid:port",
        f"openai:words@http://me:{KEY}@host.invalid/v1",
        f"openai:words@http://host.invalid/v1?key={KEY}",
        f"openai:words@http://host.invalid/v1#api_key={KEY}",
        "openai:words@http://host.invalid/v1#dimensions=many",
        f"https://me:{KEY}@host.invalid/v1",
    ],
)
def test_a_wrong_name_is_refused_and_not_quoted(name, folder):
    with pytest.raises(InvalidInputError) as raised:
        Store(folder, embedder=name)
    assert KEY not in str(raised.value)
    assert not folder.exists()


def test_a_name_has_one_spelling():
    name = "openai:org/model@v2@https://host.invalid/v1#dimensions=8&document_prefix="
    assert ModelSpec.parse(name).name == name
    assert Endpoint("org/model@v2", "https://HOST.invalid/v1/embeddings", 8, None, "").name == name
