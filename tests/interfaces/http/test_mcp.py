"""MCP over streamable HTTP, with the SDK's own client."""

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from harkback import Store, StoreError
from tests.interfaces.http.examples import populate


def converse(service, token, *calls, mode="auto"):
    """Return the names of the tools, and each call's result."""

    async def run():
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False, verify=False) as http:
            transport = streamable_http_client(f"{service.server.url}/mcp", http_client=http)
            async with Client(transport, mode=mode) as client:
                names = [tool.name for tool in (await client.list_tools()).tools]
                return names, [await client.call_tool(*call) for call in calls]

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


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff",
        b"[]",
        pytest.param(b"[" * 100_000, id="deep"),
        b'{"jsonrpc": "2.0", "id": "\\ud800", "method": "\\ud800"}',
    ],
)
@pytest.mark.parametrize("version", ["2025-06-18", "2026-07-28"])
def test_a_malformed_message_is_the_clients_fault(api, body, version):
    headers = {"Content-Type": "application/json", "MCP-Protocol-Version": version}
    assert 400 <= api.post("/mcp", content=body, headers=headers).status_code < 500


def test_a_failing_store_does_not_tell_the_model_where_it_is(service, space, monkeypatch, caplog):
    def fail(*_, **__):
        raise StoreError("/srv/place is damaged.")

    monkeypatch.setattr(Store, "recall", fail)
    _, (result,) = converse(service, service.token(space), ("recall", {"query": "x"}))
    assert result.is_error
    assert "/srv/place" not in result.content[0].text
    assert "/srv/place" in caplog.text
