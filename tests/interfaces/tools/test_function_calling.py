"""The dispatcher in a loop with each real SDK, whose transport plays the model."""

import json

import anthropic
import httpx2
import openai
import pytest

from harkback import InvalidInputError
from harkback.interfaces.tools import MemoryTools

pytestmark = pytest.mark.sqlite_only

CALLS = [("remember", {"text": "Likes oolong"}), ("recall", {"query": "oolong"}), ("recall", {})]


@pytest.fixture
def tools(store):
    return MemoryTools(store, prefix="alice")


def scripted(client, reply):
    """A client whose every request is answered with `reply`, and the bodies that it sends."""
    sent = []

    def answer(request):
        sent.append(json.loads(request.content))
        return httpx2.Response(200, json=reply)

    transport = httpx2.Client(transport=httpx2.MockTransport(answer))
    return client(api_key="none", base_url="http://model.invalid", http_client=transport), sent


def assert_answered(replies, id_field, text_field):
    assert [reply[id_field] for reply in replies] == ["c0", "c1", "c2"]
    saved, found, failed = (reply[text_field] for reply in replies)
    assert saved.startswith("Remembered")
    assert "> Likes oolong" in found
    assert "recall needs query" in failed


def test_chat_completions(tools):
    calls = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(a)}}
        for n, (name, a) in enumerate(CALLS)
    ]
    reply = {"choices": [{"message": {"role": "assistant", "tool_calls": calls}}]}
    client, sent = scripted(openai.OpenAI, reply)
    ask = {"model": "m", "tools": tools.to_openai()}
    message = client.chat.completions.create(messages=[], **ask).choices[0].message
    replies = [tools.dispatch(call) for call in message.tool_calls]
    client.chat.completions.create(messages=[message, *replies], **ask)
    assert_answered(sent[1]["messages"][1:], "tool_call_id", "content")
    assert replies[2]["content"].startswith("Error: ")
    for tool in sent[0]["tools"]:
        openai.types.chat.ChatCompletionFunctionTool.model_validate(tool)


def test_responses(tools):
    calls = [
        {"type": "function_call", "call_id": f"c{n}", "name": name, "arguments": json.dumps(a)}
        for n, (name, a) in enumerate(CALLS)
    ]
    client, sent = scripted(openai.OpenAI, {"output": calls})
    ask = {"model": "m", "tools": tools.to_openai("responses")}
    output = client.responses.create(input="hello", **ask).output
    client.responses.create(input=[tools.dispatch(call) for call in output], **ask)
    assert_answered(sent[1]["input"], "call_id", "output")
    for tool in sent[0]["tools"]:
        openai.types.responses.FunctionTool.model_validate(tool)


def test_anthropic_messages(tools):
    calls = [
        {"type": "tool_use", "id": f"c{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(CALLS)
    ]
    client, sent = scripted(anthropic.Anthropic, {"role": "assistant", "content": calls})
    ask = {"model": "m", "max_tokens": 100, "tools": tools.to_anthropic()}
    blocks = client.messages.create(messages=[], **ask).content
    results = [tools.dispatch(block) for block in blocks]
    client.messages.create(messages=[{"role": "user", "content": results}], **ask)
    assert_answered(sent[1]["messages"][0]["content"], "tool_use_id", "content")
    assert [result["is_error"] for result in results] == [False, False, True]


def test_what_is_not_a_call_is_the_programs_error(tools):
    with pytest.raises(InvalidInputError, match="not a tool call"):
        tools.dispatch({"type": "text", "text": "hello"})
