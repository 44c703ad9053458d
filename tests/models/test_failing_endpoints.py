"""An embedding server that is busy, hung, out of credit, or refuses long inputs."""

import hashlib
import math
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate
from types import SimpleNamespace

import httpx2
import numpy as np
import pytest

from harkback import ModelError, OpenAIEmbedder, Store
from harkback.interfaces.hooks.agents import Step
from harkback.memory import hooks
from harkback.memory.maintenance.embed_pending import catch_up
from harkback.memory.store import core_of
from harkback.models import lazy, pauses, remote
from harkback.models.clients import PlainClient
from harkback.retrieval.query import embedder as query_embedder
from tests.support import texts
from tests.support.model_servers import WORDS, embeddings_reply, serving
from tests.support.projects import Chat, command, hook, repository

pytestmark = pytest.mark.usefixtures("own_data_folder")

NOW = 1_800_000_000
NO_CREDIT = 429, {"error": {"message": "Over quota.", "code": "insufficient_quota"}}
HASHES = "\n".join(hashlib.sha1(bytes([n])).hexdigest() for n in range(22))
TRACEBACK = "".join(f'  File "/srv/app/m{n}.py", line {n}, in step{n}\n' for n in range(40))
TOO_LONG = {
    "vLLM": (400, {"message": "This model's maximum context length is 512 tokens. However, ..."}),
    "TEI": (413, {"message": "`inputs` must have less than 512 tokens. Given: 534", "code": 413}),
    "Ollama": (400, {"error": {"message": "the input length exceeds the context length"}}),
    "llama.cpp": (500, {"error": {"message": "input (600 tokens) is too large to process."}}),
    "OpenAI": (429, {"error": {"message": "Request too large for m on tokens per min (TPM)"}}),
    "a proxy": (413, b"<html>"),
    "other words": (422, {"detail": "invalid parameter"}),
}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A clock that only waits move, with the list of them."""

    def sleep(seconds):
        clock.waits.append(seconds)
        clock.now += seconds

    clock = SimpleNamespace(now=NOW, waits=[], sleep=sleep)
    clock.time = clock.monotonic = lambda: clock.now
    for module in (pauses, remote):
        monkeypatch.setattr(module, "time", clock)
    return clock


@contextmanager
def failing(failure):
    """Answer with `server.failure`, or normally once that is None."""
    with serving(lambda body: server.failure or embeddings_reply(body)) as server:
        server.failure = failure
        yield server


def opened(folder, server, **options):
    """Open the store with an embedder that shares no memory with any other, as a command does."""
    return Store(folder, embedder=OpenAIEmbedder("words", base_url=server.url, **options))


def write(folder, server, count=1, **options):
    with opened(folder, server, **options) as store:
        store.session("a").add_many({"text": f"peanuts {n}"} for n in range(count))
        return store.stats().pending_vectors


def test_a_short_failure_is_waited_out(folder, clock):
    failures = [(500, {}, {}), (429, {}, {"Retry-After": "2"})]
    with serving(lambda body: failures.pop() if failures else embeddings_reply(body)) as server:
        assert [write(folder, server), write(folder, server)] == [0, 0]
    assert clock.waits == [2, 1]


@pytest.mark.parametrize("count", [1, pytest.param(70, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("failure", "waits", "requests", "pause"),
    [
        ((429, {}, {"Retry-After": "60"}), [], 1, 60),
        ((429, {}, {"Retry-After": formatdate(NOW + 90, usegmt=True)}), [], 1, 90),
        ((429, {}, {"Retry-After-Ms": "45000"}), [], 1, 45),
        ((429, {}, {"Retry-After": "86400"}), [], 1, 900),
        ((429, {}, {"Retry-After": "7"}), [7], 2, 30),
        ((429, {}, {"Retry-After": "nan"}), [0.5, 1], 3, 30),
        ((503, b"Loading model", {"Retry-After": "soon"}), [0.5, 1], 4, 30),
        ((503, b"Loading model", {"Retry-After": "60"}), [], 1, 60),
        ((429, {"error": "The queue is too long"}, {}), [0.5, 1], 3, 30),
        ((500, b"No memory", {}), [0.5, 1], 4, 30),
        ((200, b"{", {"Content-Length": "99"}), [0.5, 1], 4, 30),
        (NO_CREDIT, [], 1, 30),
        ((402, {}), [], 1, 30),
    ],
)
def test_one_bounded_wait_and_then_a_pause(folder, clock, failure, waits, requests, pause, count):
    with failing(failure) as server:
        assert write(folder, server, count) == count
        server.failure = None
        clock.now += pause - 1
        with opened(folder, server) as store:
            store.session("a").add("trains")
            hits = store.recall("trains")
        assert texts(hits) == ["trains"]
        assert "left alone for now" in hits.notes[0]
        assert (clock.waits, len(server.requests)) == (waits, requests)
        clock.now += 2
        assert write(folder, server) == count + 1


def test_the_pause_grows_with_the_outage_and_starts_afresh_after_it(folder, clock):
    def minutes_asked(among):
        asked = []
        for minute in range(among):
            before = len(server.requests)
            with pytest.raises(ModelError, match="no credit left"):
                embedder.embed_query("peanuts")
            asked += [minute] * (len(server.requests) - before)
            clock.now += 60
        return asked

    with failing(NO_CREDIT) as server:
        embedder = OpenAIEmbedder("words", base_url=server.url)
        assert minutes_asked(among=61) == [0, 1, 2, 4, 8, 16, 31, 46]
        server.failure = None
        embedder.embed_query("peanuts")
        server.failure = NO_CREDIT
        assert minutes_asked(among=5) == [0, 1, 2, 4]


def test_others_keep_away_while_one_waits(folder, clock):
    with failing((429, {}, {"Retry-After": "5"})) as server:

        def killed_while_waiting(seconds):
            raise KeyboardInterrupt

        clock.sleep = killed_while_waiting
        with pytest.raises(KeyboardInterrupt):
            write(folder, server)
        assert (write(folder, server), len(server.requests)) == (2, 1)


@pytest.mark.parametrize("way", ["optimize", "another key", "an earlier clock", "a damaged file"])
def test_what_ends_a_pause(folder, clock, own_data_folder, way):
    with failing(NO_CREDIT) as server:
        write(folder, server)
        server.failure = None
        if way == "optimize":
            assert command("optimize", "--store", folder).exit_code == 0
        elif way == "an earlier clock":
            clock.now -= 3600
        elif way == "a damaged file":
            (saved,) = own_data_folder.rglob("*.pause")
            saved.write_bytes(b"[1, 2")
        pending = write(folder, server, api_key="another" if way == "another key" else None)
    assert pending == (0 if way == "optimize" else 1)


def test_with_no_folder_for_it_the_pause_is_kept_in_memory(folder, own_data_folder):
    own_data_folder.touch()
    with failing(NO_CREDIT) as server, opened(folder, server) as store:
        store.session("a").add("peanuts")
        store.session("a").add("trains")
    assert len(server.requests) == 1


def test_a_backlog_waits_out_a_rate_limit_but_an_import_heeds_a_pause(folder, tmp_path, clock):
    limited = 429, {}, {"Retry-After": "70"}
    (note := tmp_path / "note.md").write_text("I avoid peanuts.", encoding="utf-8")
    with failing(limited) as server:
        opened(folder, server).close()
        for _ in range(2):
            assert "Findable by keyword" in command("import", note, "--store", folder).stderr
            note.write_text("I like trains.", encoding="utf-8")
        assert (clock.waits, len(server.requests)) == ([70], 2)
        clock.sleep = lambda seconds: setattr(server, "failure", None)
        with Store(folder) as store:
            assert store.optimize().pending_vectors == 0


@pytest.mark.parametrize(("count", "requests"), [(1, 1), (70, 2)])
@pytest.mark.parametrize("is_silent", [True, False])
def test_a_hung_server_costs_one_time_out(folder, is_silent, count, requests):
    done = threading.Event()

    def blanks():
        while not done.wait(0.005):
            yield b" "

    with serving(lambda body: (is_silent and done.wait(60), (200, blanks()))[1]) as server:
        try:
            assert write(folder, server, count, timeout=0.2) == count
            with opened(folder, server) as store:
                store.session("a").add("trains")
                assert "did not answer within 0.2 seconds" in store.recall("trains").notes[0]
        finally:
            done.set()
    sent = [request.body["input"] for request in server.requests]
    assert sent[1:] in ([], [["A sample"]] * (requests - 1))


def test_a_capture_gives_up_on_a_hung_server_before_it_is_killed(folder, monkeypatch):
    assert Step.CAPTURE.seconds > 1.2 * hooks.SECONDS_TO_ANSWER
    monkeypatch.setattr(hooks, "SECONDS_TO_ANSWER", 0.05)
    done = threading.Event()
    with serving(lambda b: done.wait(60) and embeddings_reply(b)) as server:
        with opened(folder, server) as store:
            store.session("a").add("peanuts", defer=True)
            for said in (r"within 0\.05 seconds\. Check the server\.$", "left alone"):
                with pytest.raises(ModelError, match=said):
                    hooks.embed_newest(store, 5)
        done.set()


@pytest.fixture
def one_slot(monkeypatch, clock):
    """A server that takes 1.25 s for a text, and ends even abandoned work before the next."""

    def post(client, route, body, timeout):
        server.sizes.append(len(body["input"]))
        server.free_at = max(server.free_at, clock.now) + server.seconds * len(body["input"])
        is_late = server.free_at > clock.now + timeout or server.hangs_on in body["input"]
        clock.now = clock.now + timeout if is_late else server.free_at
        if clock.now > server.caller_dies_at:
            raise KeyboardInterrupt
        if is_late:
            raise httpx2.ReadTimeout("")
        return httpx2.Response(200, json=embeddings_reply(body)[1])

    server = SimpleNamespace(url="http://model.invalid", sizes=[], seconds=1.25, free_at=0)
    server.hangs_on, server.caller_dies_at = None, math.inf
    monkeypatch.setattr(PlainClient, "post", post)
    monkeypatch.setattr(hooks, "time", clock)
    return server


def backlog(folder, server, count, **options):
    store = opened(folder, server, **options)
    store.session("a").add_many(({"text": f"peanuts {n}"} for n in range(count)), defer=True)
    return store


@pytest.mark.parametrize(("seconds", "size"), [(1.25, 32), (5, 8)])
@pytest.mark.parametrize(
    "embed", [Store.optimize, lambda store: catch_up(core_of(store), lambda: False)]
)
def test_a_slow_server_costs_a_backlog_one_time_out(folder, clock, one_slot, embed, seconds, size):
    one_slot.seconds = seconds
    with backlog(folder, one_slot, 40, batch_size=size) as store:
        embed(store)
        assert store.stats().pending_vectors == 0
    assert one_slot.sizes == [size] + [1] * 41
    clock.now += 3600
    assert (write(folder, one_slot, 3), one_slot.sizes[42:]) == (0, [3])


def test_a_server_too_slow_for_a_write_gets_one_text_at_a_time(folder, one_slot):
    assert write(folder, one_slot, 25) == 0
    assert one_slot.sizes == [25] + [1] * 26


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0.5, [38, 6, 0]), (1.25, [70, 65, 60]), (3, [70, 68, 66])]
)
def test_captures_get_on_with_a_slow_server(folder, clock, one_slot, seconds, expected):
    backlog(folder, one_slot, 70).close()
    one_slot.seconds, pending = seconds, []
    for _ in expected:
        one_slot.caller_dies_at = clock.now + Step.CAPTURE.seconds
        with Store(folder) as store:
            with suppress(ModelError, KeyboardInterrupt):
                hooks.embed_newest(store, 5)
            pending.append(store.stats().pending_vectors)
        clock.now += 120
    assert pending == expected


def test_a_text_that_hangs_the_server_holds_up_no_backlog(folder, one_slot):
    one_slot.hangs_on = "peanuts 4"
    with backlog(folder, one_slot, 5) as store:
        assert store.optimize().pending_vectors == 1
    assert write(folder, one_slot) == 1


def test_a_prompt_that_gives_up_pauses_other_prompts_and_no_write(folder, clock, monkeypatch):
    asked, answer = threading.Event(), threading.Event()

    def hang_once(body):
        if not asked.is_set():
            asked.set()
            answer.wait(60)
            return 404, {}
        return embeddings_reply(body)

    def give_up_once_asked(future, deadline):
        assert asked.wait(60)
        return lazy.result_by(future, 0)

    def prompt():
        with Store(folder) as store:
            found = hooks.prompt_context(
                store, "Any peanuts?", ["a"], "chat", deadline=time.monotonic() + 60
            )
        return found.model_failure

    with serving(hang_once) as server:
        try:
            backlog(folder, server, 1).close()
            with monkeypatch.context() as patch:
                patch.setattr(query_embedder, "result_by", give_up_once_asked)
                assert isinstance(prompt(), lazy.StillLoadingError)
            assert "did not answer an earlier prompt" in str(prompt())
            assert len(server.requests) == 1
            assert write(folder, server) == 1
            assert prompt() is None
        finally:
            answer.set()


@pytest.mark.slow
def test_a_pause_outlives_the_hook_that_began_it(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    with failing((429, {}, {"Retry-After": "600"})) as server:
        opened(folder, server).close()
        chat = Chat("first", project := repository(tmp_path / "app"), folder)
        chat.log.exchange("I'm allergic to peanuts.", "Noted.")
        prompt = Chat("later", project, folder).event("UserPromptSubmit", prompt="Any peanuts?")
        for event in (chat.event("Stop"), prompt):
            done = hook(event, "claude-code", "--store", folder, "--patience", "60")
    assert b"keywords only" in done.stderr
    assert len(server.requests) == 1


def refusing(refusal, characters=500, inputs=32):
    def answer(body):
        fits = max(map(len, body["input"])) <= characters and len(body["input"]) <= inputs
        return embeddings_reply(body) if fits else refusal

    return serving(answer)


@pytest.mark.parametrize("refusal", TOO_LONG.values(), ids=TOO_LONG)
def test_what_is_too_long_for_the_server_is_embedded_in_parts(folder, clock, caplog, refusal):
    with refusing(refusal) as server:
        with opened(folder, server) as store:
            store.session("a").add(HASHES)
            store.session("a").add_many({"text": t} for t in ("trains", TRACEBACK, "peanuts"))
            assert store.stats().pending_vectors == 0
        with opened(folder, server) as store:
            hits = store.recall(TRACEBACK + "KeyError", mode="vector")
    assert (hits[0].text, hits.notes, caplog.text, clock.waits) == (TRACEBACK, [], "", [])


def test_every_part_has_the_prefix_and_counts_and_the_order_is_kept():
    long = "peanuts " * 10 + "trains, " * 10
    given = ["one", "two", long, "three", "four"]
    with refusing(TOO_LONG["other words"], characters=100, inputs=2) as server:
        found = OpenAIEmbedder("m", base_url=server.url, document_prefix="d: ").embed_documents(
            given
        )
    assert all(t[:3] == "d: " for r in server.requests for t in r.body["input"] if t != "A sample")
    expected = np.array([WORDS.embed_query(f"d: {text}") for text in given])
    cosines = (found * expected).sum(1) / np.linalg.norm([found, expected], axis=2).prod(0)
    assert cosines == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("failure", "said", "requests"),
    [
        ((400, {"error": "API key not valid"}), "API key not valid", 2),
        ((422, {"error": "no such model"}), "model's name", 2),
        (TOO_LONG["vLLM"], r"\. The input is too long for it", 2),
        ((501, {"error": "Start it with `--embeddings`"}), "does not offer this service", 1),
    ],
)
def test_a_refusal_that_no_shortening_ends_costs_few_requests(failure, said, requests):
    with failing(None) as server:
        embedder = OpenAIEmbedder("words", base_url=server.url)
        embedder.embed_query("peanuts")
        server.failure = failure
        with pytest.raises(ModelError, match=said):
            embedder.embed_documents([HASHES] * 32)
    assert len(server.requests) == 1 + requests
    assert server.requests[0].headers["Accept"] == "application/json"


@pytest.mark.parametrize("status", [500, 502, 504])
def test_an_unexplained_failure_on_long_input_is_waited_out_once(folder, clock, status):
    failure = status, {"error": "do embedding request: EOF"}, {}
    with refusing(failure, characters=200) as server, opened(folder, server) as store:
        store.session("a").add(HASHES)
        assert (store.stats().pending_vectors, clock.waits) == (0, [0.5, 1])


@pytest.mark.parametrize("status", [500, 502, 503, 524])
def test_a_text_that_breaks_the_server_pauses_nothing(folder, status):
    broken = status, {"error": "unsupported value: NaN"}, {}
    with serving(lambda b: broken if "peanuts 1" in b["input"] else embeddings_reply(b)) as server:
        assert [write(folder, server, 3), write(folder, server)] == [1, 1]


def test_a_backlog_waits_for_a_crashed_server_to_restart(folder, clock):
    def answer(body):
        if clock.now >= server.up_at and "peanuts 1" in body["input"]:
            server.up_at = clock.now + 1
        return (502, b"Bad gateway", {}) if clock.now < server.up_at else embeddings_reply(body)

    with serving(answer) as server, backlog(folder, server, 4) as store:
        server.up_at = 0
        assert store.optimize().pending_vectors == 1
