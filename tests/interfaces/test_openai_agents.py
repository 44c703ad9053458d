import asyncio
import base64
import io
import json
import random

import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession, function_tool
from agents.memory import Session
from agents.testing import ScriptedModel, assistant_message, function_call

from harkback import AsyncStore, InvalidInputError, Store
from harkback.interfaces.openai_agents import HarkbackSession
from tests.support import WordEmbedder, snapshot, texts

pytestmark = pytest.mark.sqlite_only

QUIET = RunConfig(tracing_disabled=True)
PHOTO = "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(2_000_000)).decode()
LONG = "zyxmarker" + " " * 1_200_000
ITEMS = [
    {"role": "developer", "content": "Be brief."},
    {"content": " leading\r\n\x00 and 日本語 ", "role": "user"},
    {"role": "user", "content": ""},
    {"role": "user", "content": [{"type": "input_image", "image_url": "data:,x", "detail": None}]},
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"},
    {
        "type": "reasoning",
        "id": "rs_2",
        "summary": [{"type": "summary_text", "text": "Hmm, tides"}],
    },
    {"type": "function_call", "call_id": "c1", "name": "tide", "arguments": '{"port": "Leith"'},
    {"type": "function_call", "call_id": "", "name": "\n", "arguments": ""},
    {"type": "function_call_output", "call_id": "c1", "output": ""},
    {"type": "web_search_call", "id": "ws", "action": {"type": "search", "query": "ferry times"}},
    {"type": "not_invented_yet", "numbers": [1, 1.0, True, None, 10**30], "text": "t"},
    {"id": "reference"},
    {
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [
            {"type": "output_text", "text": "High tide", "annotations": [], "logprobs": []},
            {"type": "refusal", "refusal": "No more."},
        ],
    },
]


def said(text):
    return {"role": "user", "content": text}


@function_tool
def weather(city: str) -> str:
    """The weather in a city."""
    return f"Drizzle in {city}"


async def converse(session, streamed):
    """Return what the model was shown at each step of two runs."""
    calls = [function_call("weather", {"city": city}, call_id=city) for city in ("Oslo", "Bergen")]
    model = ScriptedModel(
        [calls, [assistant_message("Take an umbrella.")], [assistant_message("Yes.")]]
    )
    agent = Agent(name="guide", model=model, tools=[weather])
    for question in ("What should I pack?", "Are you sure?"):
        if streamed:
            run = Runner.run_streamed(agent, question, session=session, run_config=QUIET)
            async for _ in run.stream_events():
                pass
        else:
            await Runner.run(agent, question, session=session, run_config=QUIET)
    model.assert_complete()
    return [call.input for call in model.calls], await session.get_items()


@pytest.mark.parametrize("streamed", [False, True])
def test_the_runner_shows_its_model_the_same_as_with_the_sdks_own_session(store, streamed):
    ours, theirs = HarkbackSession(store, "trip", prefix="alice"), SQLiteSession("trip")
    assert isinstance(ours, Session)
    shown, items = asyncio.run(converse(ours, streamed))
    assert (shown, items) == asyncio.run(converse(theirs, streamed))
    theirs.close()
    assert len(shown[-1]) == 7

    chat = store.session("alice/trip")
    assert texts(store.recall("umbrella", prefix="alice", k=1)) == ["Take an umbrella."]
    assert [(call.name, call.output) for call in chat.tools.list()] == [
        ("weather", "Drizzle in Oslo"),
        ("weather", "Drizzle in Bergen"),
    ]
    assert chat.window().to_openai()[-1] == {"role": "assistant", "content": "Yes."}


def test_every_item_comes_back_exactly_even_from_an_export(store, tmp_path):
    photo = {"type": "input_image", "image_url": PHOTO}
    items = [*ITEMS, said([{"type": "input_text", "text": "My cat"}, photo])]
    before = json.dumps(items)
    asyncio.run(HarkbackSession(store, "a").add_items(items))
    store.export(exported := io.StringIO())
    with Store(tmp_path / "copy", embedder=WordEmbedder()) as copy:
        copy.import_(io.StringIO(exported.getvalue()))
        for each in (store, copy):
            assert json.dumps(asyncio.run(HarkbackSession(each, "a").get_items())) == before
    assert json.dumps(items) == before
    assert store.check().ok
    for query, text in [("ferry", "ferry times"), ("high", "High tide\nNo more.")]:
        assert texts(store.recall(query, mode="keyword")) == [text]
    assert store.recall("opaque base64 png", mode="keyword") == []
    assert "Hmm, tides" not in texts(store.session("a").window().messages)


@pytest.mark.both_databases
def test_limits_and_pops_agree_with_the_sdks_own_session(store):
    async def exercise(session):
        seen = [await session.pop_item(), await session.add_items([])]
        await session.add_items(ITEMS)
        seen += [await session.get_items(limit) for limit in (None, 0, 1, 3, 100)]
        seen += [await session.pop_item(), await session.pop_item(), await session.get_items(99)]
        return [*seen, await session.clear_session(), await session.get_items()]

    settings = {"session_settings": {"limit": 2}}
    theirs = SQLiteSession("a", **settings)
    assert asyncio.run(exercise(HarkbackSession(store, "a", **settings))) == asyncio.run(
        exercise(theirs)
    )
    theirs.close()


def test_deleting_forgets_this_sessions_messages_and_nothing_else(store):
    for name in ("alice", "alice/trip/day", "alice/trip2", "trip"):
        store.session(name).add("other")
    store.remember("kept", session="alice/trip")
    session = HarkbackSession(store, "trip", prefix="alice/")
    items = [said([{"type": "input_image", "image_url": PHOTO}])] * 2
    asyncio.run(session.add_items(items))
    assert asyncio.run(session.pop_item()) == items[1]
    asyncio.run(session.clear_session())
    assert sorted(texts(store.records())) == ["kept", *["other"] * 4]
    store.restore(session="alice/trip", kind="message")
    assert asyncio.run(session.get_items()) == items


@pytest.mark.parametrize(
    "item",
    [
        {"type": "function_call_output", "call_id": "c", "output": LONG},
        {"type": "function_call", "call_id": "c", "name": "save", "arguments": LONG},
        said([{"type": "input_text", "text": LONG}, {"type": "input_text", "text": "And this"}]),
        said([{"type": "input_image", "image_url": f"{PHOTO}zyxmarker"}]),
    ],
)
def test_erasing_a_long_message_leaves_no_copy(store, folder, item):
    asyncio.run(HarkbackSession(store, "a").add_items([item]))
    assert asyncio.run(HarkbackSession(store, "a").get_items()) == [item]
    store.erase(store.plan_erase(store.session("a").messages()[0].id).token)
    assert not any(b"zyxmarker" in content for content in snapshot(folder).values())


@pytest.mark.parametrize("session_id", ["../bob", "/bob", "", None])
def test_an_id_cannot_leave_the_prefix(store, session_id):
    with pytest.raises(InvalidInputError, match="session_id"):
        HarkbackSession(store, session_id, prefix="alice")


@pytest.mark.parametrize("bad", ["text", said(b"bytes"), said("\ud800"), {"k" * 2_000_000: 1}])
def test_a_bad_item_adds_nothing(store, bad):
    photo = said([{"type": "input_image", "image_url": PHOTO}])
    with pytest.raises(InvalidInputError):
        asyncio.run(HarkbackSession(store, "a").add_items([photo, bad]))
    assert store.records() == []


def test_an_item_that_grows_when_escaped_is_kept_whole(store):
    item = {"type": "reasoning", "summary": [], "encrypted_content": "\x1b" * 200_000}
    asyncio.run(HarkbackSession(store, "a").add_items([item]))
    assert asyncio.run(HarkbackSession(store, "a").get_items()) == [item]


def test_messages_written_in_other_ways_are_plain_turns(store):
    chat = store.session("a")
    chat.add("Hello", metadata={"openai_agents": "another program's note"})
    chat.add(role="assistant", tool_calls=[{"id": "c", "name": "look"}])
    chat.add("result", role="tool", tool_call_id="c")
    assert asyncio.run(HarkbackSession(store, "a").get_items(1)) == [said("Hello")]
    assert asyncio.run(HarkbackSession(store, "a").get_items(-1)) == []


def test_callers_that_pop_together_get_different_items(folder):
    async def main():
        async with AsyncStore(folder, embedder=WordEmbedder()) as store:
            session = HarkbackSession(store, "a")
            await session.add_items([said(str(number)) for number in range(8)])
            return await asyncio.gather(*(session.pop_item() for _ in range(10)))

    popped = asyncio.run(main())
    assert sorted(item["content"] for item in popped if item) == list("01234567")
