import json
import socket
import sys
import threading
import traceback
from dataclasses import replace

import pytest

from harkback import InvalidInputError, ModelError
from harkback.models import chat
from tests.support import llama, output_of, python
from tests.support.model_servers import chat_reply, serving

KEY = "sk-made-up-0123456789"
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "is_capital": {"type": "boolean"}},
    "required": ["city", "is_capital"],
    "additionalProperties": False,
}
MESSAGES = [
    {"role": "system", "content": "Answer in JSON."},
    {"role": "user", "content": "What is the capital of France?"},
]
both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    monkeypatch.delenv(chat.KEY_VARIABLE, raising=False)


def model(given):
    return chat.chat_model(given, schema=SCHEMA, max_reply_tokens=50)


def paris(body):
    return chat_reply("Paris")


def refusal(reason, status=400):
    return status, {"error": {"message": reason}}


def pose_as_vendor(monkeypatch, api, server):
    monkeypatch.setattr(chat, api.upper(), replace(getattr(chat, api.upper()), url=server.url))


def test_a_function_is_a_model():
    assert model(lambda messages: messages[0]["content"])(MESSAGES) == "Answer in JSON."
    with pytest.raises(ModelError, match="returned dict"):
        model(lambda messages: messages[0])(MESSAGES)
    with pytest.raises(ModelError, match="The LLM failed: IndexError") as raised:
        model(lambda messages: messages[9])(MESSAGES)
    assert isinstance(raised.value.__cause__, IndexError)


def test_making_a_model_imports_no_sdk_and_sends_nothing():
    code = """
        import sys
        from harkback.models.chat import chat_model

        for api in ("openai", "anthropic"):
            chat_model(f"{api}:m@{sys.argv[1]}", schema={}, max_reply_tokens=1)
            assert api not in sys.modules
    """
    with serving(paris) as server:
        output_of(python(code, server.url))
    assert server.requests == []


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_an_openai_compatible_server_gets_the_schema(path):
    with serving(paris) as server:
        assert model(f"openai:org/m:8b@v2@{server.url}{path}")(MESSAGES) == "Paris"
    (request,) = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.body == {
        "model": "org/m:8b@v2",
        "messages": MESSAGES,
        "max_tokens": 50,
        "temperature": 0,
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA},
        },
    }


@pytest.mark.parametrize("path", ["", "/v1", "/v1/messages"])
def test_anthropic_gets_the_system_prompt_apart_and_no_blank_turn(path):
    again = [{"role": "assistant", "content": ""}, {"role": "user", "content": "Try again."}]
    with serving(paris) as server:
        assert model(f"anthropic:m@{server.url}{path}")(MESSAGES + again) == "Paris"
    (request,) = server.requests
    assert request.path == "/v1/messages"
    assert request.body == {
        "model": "m",
        "system": "Answer in JSON.",
        "messages": [MESSAGES[1], again[1]],
        "max_tokens": 50,
    }


@pytest.mark.parametrize(
    ("refused", "kept"),
    [
        (["response_format"], {"max_tokens", "temperature"}),
        (["temperature"], {"max_tokens", "response_format"}),
        (["max_tokens", "temperature"], {"max_completion_tokens", "response_format"}),
        (["response_format", "temperature", "max_tokens"], {"max_completion_tokens"}),
    ],
)
def test_what_a_server_refuses_is_not_sent_again(refused, kept):
    reasons = {
        "max_tokens": "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "response_format": "Bad request",
    }

    def answer(body):
        return next((refusal(reasons[name]) for name in refused if name in body), paris(body))

    with serving(answer) as server:
        ask = model(f"openai:m@{server.url}")
        assert [ask(MESSAGES), ask(MESSAGES)] == ["Paris", "Paris"]
    assert len(server.requests) == len(refused) + 2
    assert server.requests[-1].body.keys() == kept | {"model", "messages"}


def test_a_refused_prompt_does_not_cost_the_next_its_schema():
    with serving(lambda b: refusal("Too long") if b["messages"][1:] else paris(b)) as server:
        ask = model(f"openai:m@{server.url}")
        with pytest.raises(ModelError, match=r"400: 'Too long'\. The input is too long"):
            ask(MESSAGES)
        ask(MESSAGES[1:])
    assert ["response_format" in r.body for r in server.requests] == [True, False, True]


@both_apis
@pytest.mark.parametrize(
    ("content", "text"),
    [
        (None, ""),
        ([], ""),
        ('{"city": "Pa', '{"city": "Pa'),
        ([{"type": "thinking", "thinking": "Hm."}, *[{"type": "text", "text": "a"}] * 2], "aa"),
    ],
)
def test_the_text_of_a_reply_is_returned_as_it_is(api, content, text):
    with serving(lambda body: chat_reply(content)) as server:
        assert model(f"{api}:m@{server.url}")(MESSAGES) == text


@both_apis
def test_what_is_meant_for_the_vendor_goes_to_no_other_host(api, monkeypatch):
    ambient = f"Authorization: {KEY}\nauthorization: {KEY}\nX-Api-Key: {KEY}\nX-Gateway: {KEY}"
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WORKSPACE_ID"):
        monkeypatch.setenv(f"{api.upper()}_{name}", KEY)
    monkeypatch.setenv(f"{api.upper()}_CUSTOM_HEADERS", ambient)
    monkeypatch.setenv("HARKBACK_EMBEDDER_API_KEY", KEY)
    with serving(paris) as server, serving(paris) as elsewhere:
        monkeypatch.setenv(f"{api.upper()}_BASE_URL", elsewhere.url)
        model(f"{api}:m@{server.url}")(MESSAGES)
        monkeypatch.setenv(chat.KEY_VARIABLE, "ours\n")
        model(f"{api}:m@{server.url}")(MESSAGES)
    assert not any(KEY in str(request.headers) for request in server.requests)
    assert server.requests[1].headers.get_all("Authorization") == ["Bearer ours"]
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("api", "limit"), [("openai", "max_completion_tokens"), ("anthropic", "max_tokens")]
)
def test_the_vendor_needs_a_key_and_may_have_its_own(api, limit, monkeypatch):
    with serving(paris) as server, serving(paris) as elsewhere:
        pose_as_vendor(monkeypatch, api, server)
        monkeypatch.setenv(f"{api.upper()}_BASE_URL", elsewhere.url)
        with pytest.raises(ModelError, match=f"{api.upper()}_API_KEY"):
            model(f"{api}:m")
        monkeypatch.setenv(f"{api.upper()}_API_KEY", KEY)
        model(f"{api}:ft:m-4.1:acme")(MESSAGES)
        monkeypatch.setenv(chat.KEY_VARIABLE, "ours")
        model(f"{api}:m")(MESSAGES)
    keys = [request.headers["Authorization"] for request in server.requests]
    assert keys == [f"Bearer {KEY}", "Bearer ours"]
    assert (server.requests[0].body[limit], elsewhere.requests) == (50, [])


@both_apis
@pytest.mark.parametrize(
    ("answer", "said", "tries"),
    [
        (refusal(f"Bad key {KEY[:9]}", 401), r"\$HARKBACK_LLM_API_KEY\.$", 1),
        (refusal(f"No model, {KEY}", 404), r"404: 'No model, \[key\]'.*model's name", 1),
        ((503, b"busy"), "busy.*Try again", 3),
        ((429, b"slow down", {"Retry-After": "300"}), "slow down.*Try again", 1),
        ((429, {"error": {"code": "insufficient_quota"}}), "no credit left", 1),
        ((200, b"<html>"), "did not answer with a chat reply", 1),
        ((200, {"choices": []}), "did not answer with a chat reply", 1),
        (chat_reply(7), "did not answer with a chat reply", 1),
    ],
)
def test_a_bad_answer_is_explained_without_the_key(api, answer, said, tries, monkeypatch):
    monkeypatch.setenv(chat.KEY_VARIABLE, KEY)
    with serving(lambda body: answer) as server, pytest.raises(ModelError, match=said) as raised:
        model(f"{api}:m@{server.url}")(MESSAGES)
    assert KEY[:9] not in "".join(traceback.format_exception(raised.value))
    assert len(server.requests) == tries


@both_apis
def test_a_server_that_hangs_or_is_down_is_reported(api, monkeypatch):
    monkeypatch.setattr(chat, "TIMEOUT_SECONDS", 0.2)
    done = threading.Event()
    with serving(lambda body: done.wait(60) and paris(body)) as server:
        with pytest.raises(ModelError, match=r"did not answer within 0\.2 seconds"):
            model(f"{api}:m@{server.url}")(MESSAGES)
        done.set()
    assert len(server.requests) == 1
    with socket.socket() as unused:  # Bound, so that nothing else can be at this port.
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="start the server"):
            model(f"{api}:m@http://127.0.0.1:{unused.getsockname()[1]}")(MESSAGES)


@both_apis
def test_a_missing_sdk_is_named(api, monkeypatch):
    monkeypatch.setitem(sys.modules, api, None)
    with serving(paris) as server, pytest.raises(ModelError, match=f"`{api}` extra"):
        model(f"{api}:m@{server.url}")(MESSAGES)


@pytest.mark.parametrize(
    "given",
    [
        None,
        KEY,
        KEY.encode(),
        f"gemini:{KEY}",
        "openai:",
        "openai:m@",
        "openai:m@host.invalid:8000",
        "openai:m http://host.invalid",
        "openai:http://host.invalid/v1",
        "openai:@http://host.invalid",
        "anthropic:m@ftp://host.invalid",
        "openai:m@http://host.invalid:port",
    ],
)
def test_anything_else_is_refused_with_the_forms(given):
    with pytest.raises(InvalidInputError, match="anthropic:MODEL@URL") as raised:
        model(given)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("url", [f"me:{KEY}@host.invalid", f"host.invalid/v1?key={KEY}"])
def test_a_key_in_the_url_is_refused_and_not_quoted(url):
    with pytest.raises(InvalidInputError, match=chat.KEY_VARIABLE) as raised:
        model(f"openai:m@http://{url}")
    assert KEY not in str(raised.value)


@pytest.mark.llama
def test_a_real_model_keeps_to_the_schema():
    with llama.serving() as name:
        reply = json.loads(model(name)(MESSAGES))
    assert reply.keys() == {"city", "is_capital"}
    assert isinstance(reply["is_capital"], bool)
    assert "Paris" in reply["city"]  # Weights converted wrongly would still keep to the schema.
