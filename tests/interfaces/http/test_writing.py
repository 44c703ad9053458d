"""Providers' messages and durations, over HTTP."""

from datetime import timedelta

from anthropic.types import Message
from openai.types.chat import ChatCompletionMessage


def test_providers_messages_go_wherever_messages_do(api, library):
    use = {"type": "tool_use", "id": "t", "name": "weather", "input": {}}
    about = {"id": "m", "model": "m", "usage": {"input_tokens": 1, "output_tokens": 1}}
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "name": "Ana", "content": [{"type": "text", "text": "Rain?"}]},
        Message(type="message", role="assistant", content=[use], **about).model_dump(),
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "No"}]},
        ChatCompletionMessage(role="assistant", content="Dry.").model_dump(),
        {"type": "function_call", "call_id": "c", "name": "clock", "arguments": "{}"},
    ]
    added = api("messages/add_many", session="a", messages=messages)["messages"]
    assert added == [each.to_dict() for each in library.session("a").messages()]
    assert [each["text"] for each in added] == ["Be brief.", "Rain?", "", "No", "Dry.", ""]
    saved = api("snapshots/save", session="a", messages=messages)
    assert saved["details"]["message_ids"] == [each["id"] for each in added]
    assert api("recall", query="rain", recent=messages)["hits"]


def test_a_field_that_no_provider_has_is_refused_by_name(api, library):
    for name in ("contents", "copy"):
        messages = [{"role": "user", "content": "Hello", name: "Hi"}]
        assert repr(name) in api("messages/add_many", 422, session="a", messages=messages)
        assert repr(name) in api("recall", 422, query="hello", recent=messages)
    assert library.records() == []


def test_an_expiry_may_be_a_duration(api, library):
    day = {"session": "a", "expires_at": "1d"}
    api("messages/add", text="a", **day)
    api("messages/add_many", session="a", messages=[{"content": "b", "expires_at": "1d"}])
    api("remember", text="c", **day)
    api("remember_many", memories=[{"text": "d", **day}])
    api("memories/update", id=library.remember("e").id, expires_at="1d")
    assert len(library.records(as_of=library.mark() + timedelta(hours=23))) == 5
    assert library.records(as_of=library.mark() + timedelta(hours=25)) == []
