import asyncio
import contextvars
import inspect
import subprocess
import sys
import threading

import pytest

import harkback
from harkback import AsyncStore, InvalidInputError, NotFoundError, Store, StoreError
from harkback.memory.asynchronous import store as async_store
from harkback.memory.asynchronous.handles import AsyncHandle
from harkback.memory.store import core_of
from tests.support import ROOT, WordEmbedder, texts, wait_until


class GatedEmbedder(WordEmbedder):
    """Holds each batch until the test lets it go."""

    def __init__(self):
        super().__init__()
        self.entered, self.gate = threading.Event(), threading.Event()

    def embed_documents(self, texts):
        self.entered.set()
        assert self.gate.wait(60)
        return super().embed_documents(texts)


async def reached(event):
    assert await asyncio.to_thread(event.wait, 60)


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def assert_twins(ours, theirs):
    assert public(theirs) - public(ours) == set(), f"{type(ours).__name__} lacks these"
    for name in public(theirs):
        twin, original = getattr(ours, name), getattr(theirs, name)
        if isinstance(twin, AsyncHandle):
            assert_twins(twin, original)
        elif not callable(original):
            assert twin == original
        elif name in ("session", "as_of"):  # They only make a handle.
            argument = "a" if name == "session" else "2030-01-01"
            assert_twins(twin(argument), original(argument))
        else:
            assert inspect.iscoroutinefunction(twin), name
            assert inspect.signature(twin) == inspect.signature(original), name
            if name != "close":
                assert twin.__wrapped__ is original.__func__


def test_it_has_all_that_a_store_and_its_handles_have(folder):
    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            assert_twins(store, store.sync)

    asyncio.run(main())
    assert inspect.signature(AsyncStore) == inspect.signature(Store)


def test_every_option_reaches_the_store(monkeypatch):
    options = {name: name for name in list(inspect.signature(Store).parameters)[1:]}
    monkeypatch.setattr(async_store, "Store", lambda *place, **given: (place, given))
    assert asyncio.run(AsyncStore("there", **options).open()).sync == (("there",), options)


def test_no_transaction_opening_or_closing_is_on_the_loops_thread(folder, monkeypatch):
    threads = {}

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*arguments, **options):
            threads.setdefault(name, set()).add(threading.get_ident())
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)

    with Store(folder, embedder=WordEmbedder()) as plain:
        database = type(core_of(plain).database)
    for name in ("__init__", "read", "write", "close"):
        watch(database, name)

    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            chat = store.session("alice/trip")
            said = await asyncio.gather(*(chat.add(f"peanuts {n}") for n in range(30)))
            assert set(await chat.messages()) == set(said)
            await chat.files.write("plan.md", "Lisbon")
            before = await store.mark()
            await chat.files.edit("plan.md", "Lisbon", "Porto")
            assert await chat.files.as_of(before).read("plan.md") == "Lisbon"
            await chat.qa.add("Where?", "Porto")
            memory = await store.remember("Likes window seats", session="alice")
            await store.memories.update(memory.id, text="Likes aisle seats")
            assert texts(await store.recall("aisle", k=1)) == ["Likes aisle seats"]
            assert (await store.sessions.count()).sessions == 2
            with pytest.raises(NotFoundError):
                await store.get("nothing")

    asyncio.run(main())
    assert len(threads) == 4
    assert threading.get_ident() not in set().union(*threads.values())


def test_it_opens_at_its_first_call_and_serves_one_loop_after_another(folder):
    store = AsyncStore(folder, embedder=WordEmbedder())
    chat = store.session("a")
    assert not folder.exists()
    with pytest.raises(StoreError, match="not open yet"):
        _ = store.sync
    with pytest.raises(InvalidInputError):
        store.session("a//b")
    asyncio.run(chat.add("one"))
    assert texts(asyncio.run(chat.messages())) == ["one"]
    asyncio.run(store.close())
    asyncio.run(store.close())
    with pytest.raises(StoreError, match="closed"):
        asyncio.run(chat.messages())


def test_an_open_that_failed_can_be_tried_again(folder):
    store = AsyncStore(folder, embedder=WordEmbedder(), create=False)
    with pytest.raises(harkback.HarkbackError):
        asyncio.run(store.open())
    Store(folder, embedder=WordEmbedder()).close()
    assert asyncio.run(store.stats()).records == 0
    asyncio.run(store.close())


def test_a_cancelled_write_returns_at_once_and_closing_waits_for_it(folder):
    embedder = GatedEmbedder()

    async def main():
        store = AsyncStore(folder, embedder=embedder)
        write = asyncio.create_task(store.session("a").add("kept"))
        await reached(embedder.entered)
        assert texts(await store.recall("kept", mode="keyword")) == ["kept"]
        write.cancel()
        with pytest.raises(asyncio.CancelledError):
            await write
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(store.close(), 0.05)
        embedder.gate.set()

    asyncio.run(main())
    with Store(folder) as store:
        assert (store.stats().messages, store.stats().pending_vectors) == (1, 0)


def test_a_call_that_had_not_begun_is_dropped(folder, monkeypatch):
    monkeypatch.setattr(async_store, "_THREADS", 1)
    embedder = GatedEmbedder()

    async def main():
        async with AsyncStore(folder, embedder=embedder) as store:
            first = asyncio.create_task(store.session("a").add("first"))
            await reached(embedder.entered)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(store.session("a").add("second"), 0.02)
            embedder.gate.set()
            await first
            assert texts(await store.session("a").messages()) == ["first"]

    asyncio.run(main())


def test_a_failure_that_nobody_awaits_is_logged(folder, caplog):
    entered, gate = threading.Event(), threading.Event()

    def messages():
        entered.set()
        gate.wait(60)
        yield {"txet": "misspelt"}

    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            write = asyncio.create_task(store.session("a").add_many(messages()))
            await reached(entered)
            write.cancel()
            await asyncio.wait([write])
            gate.set()

    asyncio.run(main())
    assert "txet" in caplog.text


def test_a_cancelled_optimize_stops_and_resumes(folder, caplog):
    embedder = GatedEmbedder()

    async def main():
        async with AsyncStore(folder, embedder=embedder) as store:
            await store.session("a").add_many([{"text": f"n{n}"} for n in range(200)], defer=True)
            long = asyncio.create_task(store.optimize())
            await reached(embedder.entered)
            long.cancel()
            await asyncio.wait([long])
            embedder.gate.set()
        async with AsyncStore(folder, embedder=embedder) as store:
            pending, steps = (await store.stats()).pending_vectors, []
            assert 0 < pending < 200
            await store.optimize(progress=lambda *step: steps.append(step))
            assert steps[-1] == (pending, pending)

    asyncio.run(main())
    assert caplog.text == ""


def test_a_store_whose_opening_was_cancelled_is_closed(folder, monkeypatch):
    entered, gate, opened = threading.Event(), threading.Event(), []

    def slowly(*arguments, **options):
        entered.set()
        gate.wait(60)
        opened.append(Store(*arguments, **options))
        return opened[0]

    async def use():
        async with AsyncStore(folder, embedder=WordEmbedder()):
            pytest.fail("it was cancelled")

    async def main():
        task = asyncio.create_task(use())
        await reached(entered)
        task.cancel()
        await asyncio.wait([task])
        gate.set()

    monkeypatch.setattr(async_store, "Store", slowly)
    asyncio.run(main())
    with pytest.raises(StoreError, match="closed"):
        opened[0].stats()
    wait_until(lambda: not any("harkback-async" in t.name for t in threading.enumerate()))


def test_callbacks_see_the_callers_context(folder):
    request, seen = contextvars.ContextVar("request"), set()

    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            await store.session("a").add("hello")
            request.set(7)
            await store.session("a").window(count_tokens=lambda text: seen.add(request.get()) or 1)

    asyncio.run(main())
    assert seen == {7}


TYPED = """
from typing import assert_type
from harkback import AsyncSession, AsyncStore, Hits, Message, Record
from harkback import AsyncStor  # type: ignore[attr-defined]

async def use() -> None:
    async with AsyncStore("here") as store:
        assert_type(store.session("a"), AsyncSession)
        assert_type(await store.recall("q", k=3, prefix="a"), Hits)
        assert_type(await store.session("a").add("text", role="user"), Message)
        assert_type(await store.session("a").files.read("path"), str)
        assert_type(await store.memories.list(limit=1), list[Record])
        await store.recall("q", k="3")  # type: ignore[arg-type]
        await store.recall("q", prefx="a")  # type: ignore[call-arg]
        store.stats()  # type: ignore[unused-coroutine]
"""


@pytest.mark.slow
def test_a_type_checker_knows_each_signature(tmp_path):
    pytest.importorskip("mypy")
    (config := tmp_path / "mypy.ini").write_text(
        f"[mypy]\nstrict = True\nfollow_imports = silent\ncache_dir = {tmp_path / 'cache'}\n"
        # These take long to read, and are in no signature.
        "[mypy-openai.*,huggingface_hub.*,lancedb.*,onnx.*,psycopg.*,sentence_transformers.*]\n"
        "follow_imports = skip\n"
    )
    command = [sys.executable, "-m", "mypy", "--config-file", config, "-c", TYPED]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_a_callback_that_raises_stop_iteration_fails_the_call(folder):
    spent = iter(())

    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            await store.remember("Likes window seats", session="alice")
            asked = store.context("window seats", count_tokens=lambda text: next(spent))
            with pytest.raises(RuntimeError, match="StopIteration"):
                await asyncio.wait_for(asked, 20)

    asyncio.run(main())
