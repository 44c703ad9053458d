"""`add_many` takes messages as OpenAI and Anthropic give them."""

import json

import anthropic.types as claude
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types import chat as gpt
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

from harkback import ConflictError, InvalidInputError
from harkback.core.providers.messages import PROVIDER_FIELDS
from harkback.core.rows import MESSAGE_FIELDS, plain_messages

PICTURE = {"type": "base64", "media_type": "image/png", "data": "QUJD"}
THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
FORMS = {
    "object": lambda made: made,
    "dump": lambda made: made.model_dump(),
    "json": lambda made: json.loads(made.to_json()),
}
in_every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def text(said, **more):
    return {"type": "text", "text": said, **more}


def result(id, content, **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **more}


def use(id, type="tool_use", name="weather"):
    return {"type": type, "id": id, "name": name, "input": {"city": id}}


def reply(*content):
    usage = {"input_tokens": 1, "output_tokens": 2}
    about = {"id": "msg_1", "type": "message", "model": "m", "stop_reason": "end_turn"}
    return claude.Message(role="assistant", content=list(content), usage=usage, **about)


def said(*messages):
    return [(each["role"], each.get("text", "")) for each in plain_messages(messages)]


def test_a_chat_in_openais_format(store):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    chat = store.session("ana")
    added = chat.add_many(
        [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "name": "Ana", "content": "Rain in Porto?", "at": "2025-03-14"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "name": "weather", "content": [text("Drizzle")]},
            {"role": "assistant", "content": "A little.", "tool_calls": None, "tags": "weather"},
        ]
    )
    assert added == chat.messages()
    assert [(m.role, m.author, m.text) for m in added] == [
        ("system", None, "Be brief."),
        ("user", "Ana", "Rain in Porto?"),
        ("assistant", None, ""),
        ("tool", None, "Drizzle"),
        ("assistant", None, "A little."),
    ]
    assert (added[1].at.month, added[4].tags) == (3, ["weather"])
    assert chat.tools.get("c1").output == "Drizzle"
    assert store.recall("Porto")[0].id == added[1].id


@in_every_form
def test_openais_replies(form):
    def read(**fields):
        return plain_messages([form(gpt.ChatCompletionMessage(role="assistant", **fields))])

    audio = {"id": "a", "data": "QUJD", "expires_at": 1, "transcript": "Hello"}
    for fields in ({"content": "Hello", "annotations": []}, {"refusal": "Hello"}, {"audio": audio}):
        assert read(**fields) == [{"role": "assistant", "text": "Hello"}]
    calls = [
        {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}},
        {"id": "2", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}},
    ]
    assert read(tool_calls=calls)[0]["tool_calls"] == [
        {"id": "1", "name": "f", "arguments": "{}"},
        {"id": "2", "name": "sql", "arguments": "SELECT 1"},
    ]
    assert read(content="") == []


def test_unused_fields_may_be_null():
    assert said(dict.fromkeys(PROVIDER_FIELDS) | {"role": "user", "text": "Hi"}) == [("user", "Hi")]


def test_the_older_function_calls_find_their_results(store):
    asked = {"role": "assistant", "function_call": {"name": "clock", "arguments": "{}"}}
    answers = [{"role": "function", "name": "clock", "content": time} for time in ("9:00", "9:05")]
    chat = store.session("ana")
    chat.add_many([asked, answers[0], asked, answers[1]])
    assert [call.output for call in chat.tools.list()] == ["9:00", "9:05"]


@in_every_form
def test_the_items_of_the_responses_api(store, form):
    answer = [{"type": "output_text", "text": "It rains.", "annotations": []}]
    done = {"status": "completed"}
    output = [
        {"type": "reasoning", "id": "r", "summary": []},
        {"type": "web_search_call", "id": "w", "action": {"type": "search", "query": "q"}, **done},
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "message", "id": "m", "role": "assistant", "content": answer, **done},
    ]
    chat = store.session("ana")
    chat.add_many(
        [
            {"role": "user", "content": [{"type": "input_text", "text": "Rain?"}]},
            *map(form, TypeAdapter(list[ResponseOutputItem]).validate_python(output)),
            {"type": "function_call_output", "call_id": "c", "output": "Wet", **done},
        ]
    )
    assert [m.text for m in chat.messages() if m.text] == ["Rain?", "It rains.", "Wet"]
    search, call = chat.tools.list()
    assert (search.name, search.arguments["query"], search.status) == ("web_search", "q", "success")
    assert (call.id, call.output, call.status) == ("c", "Wet", "success")


@in_every_form
def test_anthropics_calls_and_several_results_in_one_message(store, form):
    results = [result("a", "Sun"), result("b", [text("No such city")], is_error=True)]
    chat = store.session("ana")
    added = chat.add_many(
        [
            form(reply(THINKING, text("Looking."), use("a"), use("b"))),
            {"role": "user", "content": [*results, text("Thanks")], "metadata": {"turn": 2}},
        ]
    )
    assert [(m.role, m.text, m.status, m.metadata) for m in added] == [
        ("assistant", "Looking.", None, {}),
        ("tool", "Sun", "success", {"turn": 2}),
        ("tool", "No such city", "error", {"turn": 2}),
        ("user", "Thanks", None, {"turn": 2}),
    ]
    assert [call.arguments for call in chat.tools.list()] == [{"city": "a"}, {"city": "b"}]


def test_the_blocks_of_a_reply_may_be_objects_in_a_dictionary():
    content = reply(THINKING, text("Hello")).content
    assert said({"role": "assistant", "content": content}) == [("assistant", "Hello")]
    assert said(reply(THINKING), reply()) == []


@in_every_form
def test_anthropics_own_search_and_its_citations(form):
    page = {"url": "https://example.com", "title": "Rain"}
    found = [{"type": "web_search_result", "encrypted_content": "QUJD", **page}]
    cites = [
        {"type": "web_search_result_location", "cited_text": "", "encrypted_index": "", **page}
    ]
    message = reply(
        use("s", "server_tool_use", "web_search"),
        result("s", found, type="web_search_tool_result"),
        *(text("They say "), text("it rains", citations=cites), text(".")),
    )
    call, (_, output), answer = said(form(message))
    assert (call, answer) == (("assistant", ""), ("assistant", "They say it rains."))
    assert json.loads(output)[0].items() >= page.items()
    assert "QUJD" not in output


@pytest.mark.parametrize(
    ("part", "left"),
    [
        ({"type": "image", "source": PICTURE}, "[image]"),
        ({"type": "image", "source": {"type": "url", "url": "http://a/b"}}, "[image: http://a/b]"),
        ({"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}, "[image]"),
        ({"type": "image_url", "image_url": {"url": "http://a/b"}}, "[image: http://a/b]"),
        ({"type": "input_image", "image_url": "data:image/png;base64,QUJD"}, "[image]"),
        ({"type": "input_audio", "input_audio": {"data": "QUJD", "format": "wav"}}, "[audio]"),
        ({"type": "file", "file": {"filename": "a.pdf", "file_data": "QUJD"}}, "[file: a.pdf]"),
        ({"type": "document", "source": {"type": "text", "data": "Terms"}}, "[file]\nTerms"),
        ({"type": "search_result", "title": "A", "content": [text("B")]}, "[search result: A]\nB"),
    ],
)
def test_media_leave_a_marker(part, left):
    assert said({"role": "user", "content": [text("See"), part]}) == [("user", f"See\n\n{left}")]
    assert said({"role": "user", "content": [result("a", [part])]}) == [("tool", left)]


def test_a_split_message_is_safe_to_send_again(store):
    content = [result("a", "Sun"), result("b", "Rain"), text("Thanks")]
    message = {"role": "user", "content": content, "tokens": 100, "duration_ms": 7}
    chat = store.session("ana")
    first = chat.add_many([message | {"key": "k"}])
    assert [(m.key, m.duration_ms) for m in first] == [("k", 7), ("k#2", 7), ("k#3", None)]
    assert sum(m.tokens for m in first) == 100
    assert chat.add_many([message | {"key": "k"}]) == first
    with pytest.raises(ConflictError):
        chat.add_many([{"role": "user", "content": "Other", "key": "k"}])
    imported = [store.session("bo").import_([message | {"source_id": "s"}]) for _ in range(2)]
    assert [(each.added, each.present) for each in imported] == [(3, 0), (0, 3)]
    with pytest.raises(InvalidInputError, match=r"messages\[1\] has no source_id"):
        chat.import_([message | {"source_id": "t"}, message])


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ({"role": "user", "contnet": "x"}, "no field 'contnet'. Use: .*content"),
        ({"role": "user", "content": "x", "metdata": {}}, "no field 'metdata'"),
        ({"text": "x", "id": "1"}, "no field 'id'"),
        ({"text": "x", "content": "y"}, "Give only one"),
        ({"role": "human", "content": "x"}, "role is 'human'"),
        ({"role": "user", "content": None}, "content is blank"),
        ({"role": "user", "content": 5}, "content is 5"),
        ({"role": "user", "content": [{"text": "x"}]}, "Give it a type"),
        ({"role": "user", "content": [{"type": "txet", "text": "x"}]}, "type 'txet'"),
        ({"role": "user", "content": [{"type": "text", "txet": "x"}]}, "text of a part"),
        ({"role": "user", "content": [result("a", "x", is_eror=True)]}, "no field 'is_eror'"),
        ({"role": "user", "content": [use("a")]}, "Only an assistant"),
        ({"role": "tool", "content": "x", "tool_calls": [use("a")]}, "Only an assistant"),
        ({"role": "tool", "content": {1}, "tool_call_id": "a"}, "not JSON"),
        ({"type": "computer_call", "call_id": "c"}, "type is 'computer_call'"),
        ({"id": "c", "choices": []}, "whole response"),
    ],
)
def test_a_mistake_is_refused_by_its_place_in_the_list(message, error):
    split = {"role": "user", "content": [result("a", "x"), text("y")]}
    with pytest.raises(InvalidInputError, match=rf"messages\[1\]: .*{error}"):
        plain_messages([split, message])


@pytest.mark.parametrize("form", ["to_openai", "to_anthropic"])
def test_a_window_comes_back_as_it_went(store, form):
    chat, copy = store.session("ana"), store.session("copy")
    chat.add("Looking.", role="assistant", tool_calls=[use("a"), use("b"), use("c")])
    chat.tools.finish("a", "Sun")
    chat.tools.finish("b", "", status="error")
    chat.tools.finish("c", "")
    chat.add_many([{"text": "Thanks"}, {"text": "Welcome", "role": "assistant"}])
    sent = getattr(chat.window(), form)()
    assert len(copy.add_many(sent)) == 6
    assert getattr(copy.window(), form)() == sent


def test_recent_messages_and_snapshots_take_them_too(store):
    chat = store.session("ana")
    messages = [{"role": "user", "content": "We fly to Lisbon"}, reply(text("Lovely city"))]
    added = chat.add_many(messages)
    assert chat.snapshots.save(messages).message_ids == [m.id for m in added]
    hotel = store.remember("The Lisbon hotel is booked")
    assert hotel.id in [hit.id for hit in store.recall("and there?", recent=messages)]


NAMES = [*MESSAGE_FIELDS, *PROVIDER_FIELDS, "source", "tool_use_id", "citations", "data", "url"]
WORDS = ["", "x", "user", "assistant", "tool", "function", "text", "image", "document", "content"]
WORDS += ["tool_use", "tool_result", "search_result", "mcp_call", "function_call_output"]
LEAVES = st.sampled_from([*WORDS, None, 1, True, [], {}])


def _objects(values):
    usual = dict.fromkeys(("type", "role", "content"), values)
    others = st.dictionaries(st.sampled_from(NAMES), values, max_size=2)
    return st.builds(dict.__or__, others, st.fixed_dictionaries({}, optional=usual))


@given(_objects(st.recursive(LEAVES, lambda one: st.lists(one, max_size=2) | _objects(one))))
def test_anything_is_refused_or_becomes_plain_arguments(message):
    try:
        plain = plain_messages([message])
    except InvalidInputError:
        return
    assert plain_messages(json.loads(json.dumps(plain))) == plain
