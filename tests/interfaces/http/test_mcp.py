"""MCP over streamable HTTP, with the SDK's own client."""

import anyio
import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from harkback import MemoryTools, Store, StoreError
from tests.interfaces.http.examples import populate


def converse(service, token, *calls, mode="auto"):
    """Return the tools by name, and each call's result or protocol error."""

    async def outcome(client, call):
        try:
            return await client.call_tool(*call)
        except MCPError as error:
            return error

    async def run():
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False, verify=False) as http:
            transport = streamable_http_client(f"{service.server.url}/mcp", http_client=http)
            async with Client(transport, mode=mode) as client:
                tools = {tool.name: tool for tool in (await client.list_tools()).tools}
                return tools, [await outcome(client, call) for call in calls]

    return anyio.run(run)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tools_work_within_the_tokens_binding(service, library, space, mode):
    theirs = populate(library, "bob", "xylophone")
    _, (saved, found, *refused) = converse(
        service,
        service.token(space, prefix="alice"),
        ("remember", {"text": "Allergic to peanuts"}),
        ("recall", {"query": "peanuts xylophone"}),
        ("recall", {"query": "peanuts", "prefix": "bob"}),
        ("read", {"id": theirs["message"]}),
        ("forget", {"id": theirs["memory"]}),
        ("remember", {"text": "planted", "session": "bob"}),
        mode=mode,
    )
    (memory,) = library.memories.list(prefix="alice")
    assert memory.id in saved.content[0].text
    assert memory.id in found.content[0].text
    assert "xylophone" not in found.content[0].text
    assert [result.is_error for result in refused] == [True] * 4


def test_a_reader_has_no_tool_that_writes_and_sees_no_other_space(service, library, space):
    library.remember("Allergic to peanuts")
    names, (written, found) = converse(
        service,
        service.token(f"{space}-other", rights="read"),
        ("remember", {"text": "planted"}),
        ("recall", {"query": "peanuts"}),
    )
    assert "recall" in names
    assert "remember" not in names
    assert written.is_error
    assert found.content[0].text == "Nothing found."


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_unknown_tool_is_a_protocol_error(service, space, mode):
    calls = [(name, {}) for name in ("erase", "Recall", "")]
    _, errors = converse(service, service.token(space), *calls, mode=mode)
    assert [error.code for error in errors] == [-32602] * 3
    assert "Use: recall, read" in errors[0].message


def test_each_tools_hints_say_what_it_does(service, library, space):
    tools, _ = converse(service, service.token(space))
    library.remember("Works at Acme", key="employer")
    library.session("default").files.write("plan.md", "Step one")
    first, second = (library.remember(text).id for text in ("Likes tea", "Likes rye"))
    calls = {
        "recall": {"query": "tea"},
        "read": {"id": first},
        "remember": {"text": "Works at Initech", "key": "employer"},
        "update_memory": {"id": first, "text": "Likes coffee"},
        "forget": {"id": second},
        "scratchpad_write": {"path": "plan.md", "text": "Step two"},
        "scratchpad_edit": {"path": "plan.md", "old": "two", "new": "two b"},
    }

    def versions():
        return {(record.id, record.stored_at) for record in library.records()}

    for name, tool in tools.items():
        before = versions()
        assert not MemoryTools(library, prefix=None).call(name, calls.get(name)).is_error
        after = versions()
        MemoryTools(library, prefix=None).call(name, calls.get(name))
        assert tool.annotations.model_dump(exclude_none=True) == {
            "read_only_hint": after == before,
            "destructive_hint": not after >= before,
            "idempotent_hint": versions() == after,
            "open_world_hint": False,
        }, name


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32600),
        (b"{", -32700),
        (b"\xff", -32700),
        (b"[]", -32600),
        pytest.param(b"[" * 100_000, -32700, id="deep"),
        (b'{"jsonrpc": "2.0", "id": "\\ud800", "method": "\\ud800"}', -32700),
    ],
)
@pytest.mark.parametrize("version", ["2025-06-18", "2026-07-28"])
def test_a_malformed_message_is_the_clients_fault(api, body, code, version):
    headers = {"Content-Type": "application/json", "MCP-Protocol-Version": version}
    response = api.post("/mcp", content=body, headers=headers)
    assert (response.status_code, response.json()["error"]["code"]) == (400, code)


def test_a_failing_store_does_not_tell_the_model_where_it_is(service, space, monkeypatch, caplog):
    def fail(*_, **__):
        raise StoreError("/srv/place is damaged.")

    monkeypatch.setattr(Store, "recall", fail)
    _, (result,) = converse(service, service.token(space), ("recall", {"query": "x"}))
    assert result.is_error
    assert "/srv/place" not in result.content[0].text
    assert "/srv/place" in caplog.text
