"""Serve one MCP client over standard input and output, until its input ends."""

import json
import os
import sys
import threading
from contextlib import ExitStack
from typing import Any, NoReturn, TextIO

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from harkback.interfaces.mcp.projects import ProjectTools
from harkback.interfaces.mcp.server import build_server
from harkback.memory.maintenance.embed_pending import embedding_in_background

_DRAIN_SECONDS = 15.0
_CLOSE_TIMEOUT_SECONDS = 1.0


def serve(tools: ProjectTools) -> NoReturn:
    """Serve until the input ends, then close the store and exit the process."""
    server = build_server(lambda _: tools.listed(), tools.listed().instructions, tools.for_call)
    wire, store = _take_standard_output(), tools.store
    with ExitStack() as opened:
        opened.enter_context(store)
        opened.enter_context(embedding_in_background(store))
        try:
            anyio.run(_run_server, server, wire)
        except* BrokenPipeError:
            pass  # The client has gone without closing our input first.
        _exit_after(opened.pop_all())


async def _run_server(server: Server[Any], wire: TextIO) -> None:
    """Run the server, holding back the end of input until every request has been answered.

    The SDK would otherwise drop the calls in flight.
    """
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: set[object] = set()

    async def pass_requests() -> None:
        async with to_server:
            async for item in from_client:
                if isinstance(item, ValidationError) and (refusal := _refusal(item)):
                    await to_client.send(SessionMessage(refusal))
                match getattr(item, "message", None):
                    case types.JSONRPCRequest(id=id):
                        unanswered.add(id)
                    case types.JSONRPCNotification(
                        method="notifications/cancelled", params={"requestId": str(id) | int(id)}
                    ):
                        unanswered.discard(id)
                await to_server.send(item)
            with anyio.move_on_after(_DRAIN_SECONDS):
                while unanswered:
                    await anyio.sleep(0.01)

    async def pass_replies() -> None:
        async with to_client:
            async for item in from_server:
                await to_client.send(item)
                if not isinstance(item.message, types.JSONRPCRequest):  # Those have their own ids.
                    unanswered.discard(getattr(item.message, "id", None))

    async with (
        stdio_server(stdout=anyio.wrap_file(wire)) as (from_client, to_client),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_replies)
        await server.run(requests, replies, server.create_initialization_options())


def _refusal(error: ValidationError) -> types.JSONRPCError | None:
    """Return the reply that JSON-RPC owes a malformed line, unless the SDK has sent one.

    It answers only JSON with an id and a method, so a client would wait for ever on the rest.
    """
    kinds = ("json_invalid", "model_type", "missing")
    whole = [each for each in error.errors() if each["type"] in kinds]
    match whole[0] if whole else None:
        case {"type": "json_invalid", "input": str(line)}:
            return _error(types.PARSE_ERROR, "Parse error") if _is_not_json(line) else None
        case None | {"input": {"id": _, "method": _}}:
            return None
        case {"input": {"method": str()} | {"result": _} | {"error": _}}:
            return None  # A notification or a response never gets a reply.
        case {"input": {"id": str(id) | int(id)}} if not isinstance(id, bool):
            return _error(types.INVALID_REQUEST, "Invalid request", id)
    return _error(types.INVALID_REQUEST, "Invalid request")


def _is_not_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError) as error:  # The SDK answers what is only too large.
        return isinstance(error, json.JSONDecodeError) and not line.isspace()
    return False


def _error(code: int, message: str, id: str | int | None = None) -> types.JSONRPCError:
    error = types.ErrorData(code=code, message=message)
    return types.JSONRPCError(jsonrpc="2.0", id=id, error=error)


def _take_standard_output() -> TextIO:
    """Reserve standard output for the protocol, and send all other output to standard error.

    The SDK does this too, but only while it serves.
    """
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire


def _exit_after(opened: ExitStack) -> NoReturn:
    """Close what is open, with a timeout, and exit.

    A download or an index build could take minutes to finish, and resumes at the next start.
    """
    closing = threading.Thread(target=opened.close, name="harkback-close")
    closing.start()
    closing.join(_CLOSE_TIMEOUT_SECONDS)
    sys.stderr.flush()
    os._exit(0)
