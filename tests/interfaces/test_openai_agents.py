import asyncio
import base64
import io
import json
import math
import random

import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession, ToolOutputFileContent, function_tool
from agents.memory import Session
from agents.testing import ScriptedModel, assistant_message, function_call

from harkback import AsyncStore, InvalidInputError, RemoteStore, Store
from harkback.interfaces.openai_agents import HarkbackSession
from harkback.interfaces.remote import batches
from harkback.memory.batch import NewRecord, atomically
from tests.support import WordEmbedder, snapshot, texts
from tests.support.service import Service

pytestmark = pytest.mark.sqlite_only

QUIET = RunConfig(tracing_disabled=True)
PHOTO = "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(2_000_000)).decode()
LONG = "zyxmarker" + " " * 1_200_000
LOGPROBS = [{"token": "a", "logprob": -0.5, "bytes": [97], "top_logprobs": []}] * 9000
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


async def converse(session, streamed, tool=weather):
    """Return what the model was shown at each step of two runs."""
    calls = [function_call("weather", {"city": city}, call_id=city) for city in ("Oslo", "Bergen")]
    model = ScriptedModel(
        [calls, [assistant_message("Take an umbrella.")], [assistant_message("Yes.")]]
    )
    agent = Agent(name="guide", model=model, tools=[tool])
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


@pytest.mark.both_databases
def test_a_turn_whose_tools_return_large_files_is_kept(store):
    """Each file is longer than a text may be, and the two are more than a server's request."""
    pdf = "data:application/pdf;base64," + "JVBE" * 2_800_000

    @function_tool
    def weather(city: str) -> ToolOutputFileContent:
        return ToolOutputFileContent(file_data=pdf, filename=f"{city}.pdf")

    shown, items = asyncio.run(converse(HarkbackSession(store, "a"), False, weather))
    files = [item["output"][0] for item in items if "output" in item]
    assert [(file["filename"], file["file_data"] == pdf) for file in files] == [
        ("Oslo.pdf", True),
        ("Bergen.pdf", True),
    ]
    assert (len(items), shown[-1] == items[:-1]) == (8, True)


@pytest.mark.slow
def test_a_turn_that_a_server_takes_in_parts_is_added_whole_or_not_at_all(tmp_path, monkeypatch):
    service = Service(tmp_path / "store")
    token, photo = service.token(), said([{"type": "input_image", "image_url": PHOTO[:60_000]}])
    with (
        service.running(max_body_bytes=100_000),
        RemoteStore(service.server.url, token=token) as store,
    ):
        session = HarkbackSession(store, "a")
        asyncio.run(session.add_items(kept := [said("Look"), photo, photo, photo]))
        large = said(photo["content"] * 2)
        for items in ([large], [large, *kept], [said("Call"), large], [*kept, large, photo]):
            with pytest.raises(InvalidInputError, match="--max-body-mb"):
                asyncio.run(session.add_items(items))
            assert asyncio.run(session.get_items()) == kept
        monkeypatch.setattr(batches, "MAX_BATCH", 3)
        asyncio.run(session.add_items(ITEMS))
        assert asyncio.run(session.get_items()) == [*kept, *ITEMS]


@pytest.mark.slow
@pytest.mark.local
@pytest.mark.parametrize(
    "item",
    [
        {"type": "function_call_output", "call_id": "c", "output": " " * 10_000_000 + "end"},
        {"type": "function_call", "call_id": "c", "name": "save", "arguments": "\n" * 5_000_000},
        said([{"type": "input_audio", "input_audio": {"data": "UklG" * 3_000_000}}]),
    ],
)
def test_a_string_may_be_longer_than_a_text(store, tmp_path, item):
    asyncio.run(HarkbackSession(store, "a").add_items([item]))
    store.export(exported := io.StringIO())
    with Store(tmp_path / "copy", embedder=WordEmbedder()) as copy:
        copy.import_(io.StringIO(exported.getvalue()))
        for each in (store, copy):
            assert asyncio.run(HarkbackSession(each, "a").get_items()) == [item]


def test_an_item_of_very_many_small_parts_is_kept_whole(store):
    part = {"type": "output_text", "text": "High tide", "logprobs": LOGPROBS, "image_url": PHOTO}
    session, item = HarkbackSession(store, "a"), {"role": "assistant", "content": [part]}
    asyncio.run(session.add_items([item]))
    (message,) = store.recall("tide")
    store.session("a").add("A copy", metadata=message.metadata)
    assert asyncio.run(session.get_items()) == [item, said("A copy")]


def test_an_item_with_attachments_from_an_earlier_release_is_read(store):
    kept = {"item": said([{"text": None}, {"image_url": None}]), "text": ["content", 0, "text"]}
    kept["attached"] = [["content", 1, "image_url"]]
    fields = {"text": "My cat", "metadata": {"openai_agents": kept}, "attachments": ["data:,x"]}
    atomically(store, lambda batch: batch.add([NewRecord("message", "a", fields)]))
    assert asyncio.run(HarkbackSession(store, "a").get_items()) == [
        said([{"text": "My cat"}, {"image_url": "data:,x"}])
    ]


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


@pytest.mark.both_databases
def test_any_id_has_a_session_of_its_own_under_the_prefix(store):
    names = ["a/b", "a%2F%2Fb", "a b", "user:1@example.com", "日本", "x" * 994]
    others = ["https://example.com/c?id=1#top", "a//b", "a///b", "a/b/", "/a/b", "a/./b", "../bob"]
    others += [
        "",
        " ",
        ".",
        "..",
        "/",
        "a\nb",
        "a\x00b",
        "\ud800",
        "x" * 995,
        "x" * 996,
        "é/" * 999,
    ]
    for id in (ids := [*names, *others, 42]):
        asyncio.run(HarkbackSession(store, id, prefix="alice").add_items([said(ascii(id))]))
    for id in ids:
        session = HarkbackSession(store, id, prefix="alice")
        assert (session.session_id, asyncio.run(session.get_items())) == (id, [said(ascii(id))])
    sessions = {record.text: record.session for record in store.records(prefix="alice", limit=None)}
    assert len(sessions) == len(ids)
    assert [sessions[ascii(id)] for id in (*names, 42)] == [f"alice/{id}" for id in (*names, 42)]
    assert sessions["'a//b'"] == "alice/a/%2Fb%%7a9acf331a5dc1e020c17901e85936a2"
    with pytest.raises(InvalidInputError, match="session_id"):
        HarkbackSession(store, None)


def nested(depth):
    return {"in": nested(depth - 1)} if depth else "x"


@pytest.mark.both_databases
def test_surrogates_and_nan_come_back_as_from_the_sdks_own_session(store):
    odd = ["listed a\udcffb", "\ud83d\ude00 \ude00\ud83d", "\\\ud800", "\ufffdNaN", '"\ufffdNaN"']
    odd += ["\ufffd\U0010dcff", "\U0010fffd\ufffd", "NaN", math.nan, math.inf, -math.inf]
    items = [{"type": "function_call_output", "call_id": "c", "output": each} for each in odd]
    items += [
        {"type": "function_call", "call_id": "\udc80", "name": "\udc80", "arguments": '"\udc80"'},
        {"\udc80": odd, "more": {"text": "\udc81"}},
        said([{"type": "input_image", "image_url": f"{PHOTO}\udcff"}]),
    ]

    async def round_trip(session):
        await session.add_items(items)
        return ascii([await session.get_items(), await session.pop_item()])

    theirs = SQLiteSession("a")
    assert asyncio.run(round_trip(HarkbackSession(store, "a"))) == asyncio.run(round_trip(theirs))
    theirs.close()
    assert len(store.recall("listed", mode="keyword")) == 1


def test_an_item_with_a_surrogate_is_still_redacted(folder):
    with Store(folder, embedder=WordEmbedder(), redact=True) as store:
        session = HarkbackSession(store, "a")
        asyncio.run(session.add_items([said(f"sk-ant-api03-{'aB3dE6' * 12} in a\udcffb")]))
        assert asyncio.run(session.get_items()) == [said("[redacted API key] in a\udcffb")]


@pytest.mark.parametrize("bad", ["text", said(b"bytes"), nested(500)])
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
