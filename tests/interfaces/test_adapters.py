"""The framework adapters together: what one writes, the others recall."""

import asyncio
import re
import sys
import time

import pytest

from harkback import AsyncStore, HarkbackError, MemoryTools
from harkback.interfaces.anthropic_memory import AsyncHarkbackMemoryTool
from harkback.interfaces.langgraph import HarkbackStore
from harkback.interfaces.openai_agents import HarkbackSession
from harkback.memory import hooks
from tests.support import WordEmbedder, texts

pytestmark = pytest.mark.sqlite_only

FACTS = {
    "cello": "Plays the cello",
    "Porto": "Moving to Porto",
    "peanuts": "Allergic to peanuts",
    "Miso": "Her cat is Miso",
    "aisle": "Prefers aisle seats",
}


async def write_in_every_way(store, prefix, facts):
    first, second, third, fourth, fifth = facts
    await store.session(f"{prefix}/chat").add(first)
    content = [{"type": "input_text", "text": second}]
    session = HarkbackSession(store, "agents", prefix=prefix)
    await session.add_items([{"role": "user", "content": content}])
    await HarkbackStore(store, prefix=prefix).aput(("facts",), "1", {"content": third})
    created = {"command": "create", "path": "/memories/pets.md", "file_text": fourth}
    await AsyncHarkbackMemoryTool(store, prefix).call(created)
    MemoryTools(store.sync, prefix=prefix).call("remember", {"text": fifth})


def test_each_recalls_as_plain_text_what_the_others_wrote_under_its_prefix(folder):
    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            await write_in_every_way(store, "alice", FACTS.values())
            await write_in_every_way(store, "alice2", [f"{word} secret" for word in FACTS])
            graph = HarkbackStore(store, prefix="alice")
            tools = MemoryTools(store.sync, prefix="alice")
            for word, fact in FACTS.items():
                assert texts(await store.recall(word, prefix="alice", k=1)) == [fact]
                found = await graph.asearch((), query=word)
                assert fact in found[0].value.values()
                assert found[0].value.keys() <= {"text", "content", "role"}
                use = {"type": "tool_use", "id": "1", "name": "recall", "input": {"query": word}}
                shown = tools.dispatch(use)["content"]
                assert fact in shown
                assert "secret" not in f"{found} {shown}"

            chat = HarkbackSession(store, "chat", prefix="alice")
            assert await chat.get_items() == [{"role": "user", "content": FACTS["cello"]}]
            await store.session("alice").files.write("plan.md", "Visit Leith")
            viewed = {"command": "view", "path": "/memories/plan.md"}
            assert "Visit Leith" in await AsyncHarkbackMemoryTool(store, "alice").call(viewed)
            assert (await store.check()).ok

    asyncio.run(main())


@pytest.mark.parametrize(
    ("adapter", "package", "extra"),
    [
        ("openai_agents", "agents", "openai-agents"),
        ("langgraph", "langgraph.store.base", "langgraph"),
        ("anthropic_memory", "anthropic.tools.memory", "anthropic"),
    ],
)
def test_an_adapter_names_the_extra_that_it_lacks(monkeypatch, adapter, package, extra):
    module = f"harkback.interfaces.{adapter}"
    for name in [name for name in sys.modules if name.startswith(module)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"`{extra}` extra") as raised:
        __import__(module)
    assert isinstance(raised.value, HarkbackError)


def test_what_has_no_text_of_its_own_is_kept_but_never_recalled(store):
    photo = {"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}
    session, graph = HarkbackSession(store, "agents"), HarkbackStore(store)
    asyncio.run(session.add_items([photo]))
    graph.put(("settings",), "theme", {"dark": True}, index=False)
    store.remember("Plays the cello")
    assert texts(store.recall("no text, not indexed")) == ["Plays the cello"]
    assert asyncio.run(session.get_items()) == [photo]
    assert graph.get(("settings",), "theme").value == {"dark": True}
    assert store.check().ok


@pytest.mark.both_databases
def test_no_block_for_a_prompt_quotes_a_placeholder(store):
    photo = {"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}
    question = {"role": "user", "content": "Which port does the staging database use?"}
    silence = {"role": "assistant", "content": [{"type": "output_text", "text": ""}]}
    items = [photo, question, silence, photo, {"role": "assistant", "content": ""}]
    asyncio.run(HarkbackSession(store, "a/chat").add_items(items))
    HarkbackStore(store).put(("a",), "theme", {"dark": True}, index=False)
    store.memories.pin(store.memories.list()[0].id)
    never = time.monotonic() + 600
    blocks = [
        store.context("staging database port", min_relevance=0, profile=True),
        store.context("Where were we?"),
        hooks.briefing(store, ["a"], "another"),
        hooks.prompt_context(store, question["content"], ["a"], "another", deadline=never).context,
        MemoryTools(store, prefix="a").call("recall", {"query": "staging text indexed"}).text,
    ]
    for block in blocks:
        assert question["content"] in block
        assert not re.search("no text|not indexed", block), block
