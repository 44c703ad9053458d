"""Chat models: a caller's function, or a model behind OpenAI's or Anthropic's API."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from harkback.errors import InvalidInputError, ModelError
from harkback.models.checked import blaming
from harkback.models.clients import SdkClient
from harkback.models.endpoint import checked_url
from harkback.models.remote import ANTHROPIC, OPENAI, Limits, RefusedError, Server, Vendor

ChatModel = Callable[[list[dict[str, str]]], str]
"""Takes messages, each a `role` (system, user or assistant) and `content`. Returns the reply."""

KEY_VARIABLE = "HARKBACK_LLM_API_KEY"
TIMEOUT_SECONDS = 600.0  # For each attempt. A model on a CPU may write a few tokens a second.
_MAX_RETRIES = 2
_RETRY_SECONDS = 120.0  # Rate limits are counted by the minute.

# Errors never quote the name, which may contain an API key.
_FORMS = (
    "Name an LLM as openai:MODEL, openai:MODEL@URL, anthropic:MODEL or anthropic:MODEL@URL, such "
    "as openai:llama3.2@http://localhost:11434/v1, or pass a function from messages to text."
)
# Without a URL, a name has no @ or /, so that a mistyped URL cannot send texts to the vendor.
_NAME = re.compile(
    r"(?P<api>openai|anthropic):"
    r"(?:(?P<hosted>[\w.:-]+)|(?P<model>(?:(?!://)\S)+?)@(?P<url>https?://.*))"
)


def chat_model(given: object, *, schema: Mapping[str, Any], max_reply_tokens: int) -> ChatModel:
    """Return the model that `given` is or names. It fails only with ModelError.

    `schema` is the reply's JSON Schema. Only some servers enforce it, so the prompt must describe
    the reply too, and the caller must validate it: it may also be empty or cut off.
    """
    if inspect.iscoroutinefunction(given):
        raise InvalidInputError(
            "The LLM is an async function. Pass an ordinary one: it runs on a thread."
        )
    ask = given if callable(given) else _named(given, schema, max_reply_tokens)

    def checked(messages: list[dict[str, str]]) -> str:
        with blaming("LLM"):
            reply = ask(messages)
        if not isinstance(reply, str):
            raise ModelError(
                f"The LLM returned {type(reply).__name__}. It must return the reply as a string."
            )
        return reply

    return checked


def _named(name: object, schema: Mapping[str, Any], max_reply_tokens: int) -> ChatModel:
    if not (isinstance(name, str) and name.isprintable() and (match := _NAME.fullmatch(name))):
        raise InvalidInputError(f"The LLM is neither a function nor a model's name. {_FORMS}")
    model = match["hosted"] or match["model"]
    if match["api"] == "openai":
        server = _server(OPENAI, match["url"], route="/chat/completions")
        return _OpenAIChat(server, model, schema, max_reply_tokens)
    server = _server(ANTHROPIC, match["url"], route="/v1(/messages)?")
    return _AnthropicChat(server, model, max_reply_tokens)


def _server(vendor: Vendor, url: str | None, route: str) -> Server:
    """`route` matches what the SDK appends to the URL, and people often include."""
    url = re.sub(f"{route}$", "", checked_url(url or vendor.url, _FORMS, KEY_VARIABLE))
    server = Server(vendor, url, KEY_VARIABLE)
    if server.is_vendors and not server.key:  # Or texts would be sent only to be refused.
        raise ModelError(
            f"{vendor.name} needs an API key. Put it in ${KEY_VARIABLE} or ${vendor.key_variable}."
        )
    return server


def _request(server: Server, client: SdkClient, send: Callable[[Any], Any]) -> Any:
    limits = Limits(TIMEOUT_SECONDS, _MAX_RETRIES, _RETRY_SECONDS)
    return server.request(partial(client.call, send), limits)


class _OpenAIChat:
    """Chat Completions. Servers differ in what they accept, which only their refusals reveal."""

    def __init__(
        self, server: Server, model: str, schema: Mapping[str, Any], max_reply_tokens: int
    ) -> None:
        self._server, self._client = server, SdkClient(server)
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
        limit = "max_completion_tokens" if server.is_vendors else "max_tokens"
        shape = {"name": "reply", "strict": True, "schema": dict(schema)}
        self._options: dict[str, Any] = {
            "model": model,
            limit: max_reply_tokens,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": shape},
        }

    def __call__(self, messages: list[dict[str, str]]) -> str:
        options = dict(self._options)

        def send(client: Any) -> Any:
            return client.chat.completions.with_raw_response.create(messages=messages, **options)

        while True:
            try:
                response = _request(self._server, self._client, send)
                break
            except RefusedError as refusal:
                if not _concede(options, str(refusal)):
                    raise
        # Only now, so that a prompt refused for its length does not cost later ones their schema.
        self._options = options
        return _text(self._server, response, lambda r: r["choices"][0]["message"].get("content"))


def _concede(options: dict[str, Any], reason: str) -> bool:
    """Change the option that a server probably refused. Return False if none is left."""
    if "max_tokens" in options and "max_completion_tokens" in reason:
        options["max_completion_tokens"] = options.pop("max_tokens")
    elif "temperature" in options and "temperature" in reason.lower():
        del options["temperature"]
    elif "response_format" in options:  # Refusals of it have no common wording.
        del options["response_format"]
    else:
        return False
    return True


class _AnthropicChat:
    """The Messages API, whose SDK takes no temperature."""

    def __init__(self, server: Server, model: str, max_reply_tokens: int) -> None:
        self._server, self._client = server, SdkClient(server)
        self._options = {"model": model, "max_tokens": max_reply_tokens}

    def __call__(self, messages: list[dict[str, str]]) -> str:
        # The API refuses a blank turn, such as an empty reply that is sent back to be corrected.
        turns = [m for m in messages if m["role"] != "system" and m["content"].strip()]
        options = self._options | {"messages": turns}
        if system := "\n\n".join(m["content"] for m in messages if m["role"] == "system"):
            options["system"] = system
        response = _request(
            self._server, self._client, lambda c: c.messages.with_raw_response.create(**options)
        )
        return _text(self._server, response, lambda reply: reply["content"])


def _text(server: Server, response: Any, content_of: Callable[[Any], Any]) -> str:
    """Return a reply's text. Its content is null, a string, or blocks that may include thinking."""
    try:
        content = content_of(response.json()) or ""
        if isinstance(content, str):
            return content
        return "".join(block["text"] for block in content if block["type"] == "text")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ModelError(
            f"{server.url} did not answer with a chat reply. "
            "Check the URL: most OpenAI-compatible ones end in /v1"
        ) from None
