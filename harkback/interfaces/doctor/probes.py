"""Run a connection's server and hooks, as its agent would. They are asked only to read."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harkback.interfaces.connect import launch
from harkback.interfaces.connect.hook_entries import Installed
from harkback.interfaces.connect.server_entries import Command
from harkback.interfaces.doctor.findings import Finding, note, ok, problem
from harkback.interfaces.hooks.agents import Agent, Step
from harkback.interfaces.hooks.command import PROBE
from harkback.interfaces.hooks.serving import MORE_PATIENCE
from harkback.textio import decode

_SECONDS = 90
_QUESTION = "Which tools does this project use for its tests?"
_CLIENT = {"name": "harkback-doctor", "version": "1"}
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": _CLIENT}
_RECALL = {"name": "recall", "arguments": {"query": _QUESTION}}
_MESSAGES: list[dict[str, object]] = [
    {"id": 1, "method": "initialize", "params": _HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/call", "params": _RECALL},
]


class _FailedError(Exception):
    pass


def server(command: Command, folder: Path, inherits_environment: bool, remedy: str) -> Finding:
    from mcp.client.stdio import get_default_environment

    inherited = dict(os.environ) if inherits_environment else get_default_environment()
    given = {
        name: os.environ.get(name, "") if value == f"${name}" else value
        for name, value in command.environment.items()
    }
    lines = "".join(f"{json.dumps({'jsonrpc': '2.0', **message})}\n" for message in _MESSAGES)
    try:
        output, _ = _run(command.words, lines, folder, inherited | given)
        reply = json.loads(output.strip().rpartition("\n")[2])
    except (_FailedError, ValueError) as error:
        return problem("server", f"It does not start: {error}", remedy)
    match reply:
        case {"id": 2, "result": {"isError": True, "content": [{"text": text}]}}:
            return problem("server", f"It starts, but recall fails: {text}")
        case {"id": 2, "result": _}:
            return ok("server", "It starts, and recall answers.")
    return problem("server", "It starts, but does not answer a recall.", remedy)


def hooks(agent: Agent, installed: Sequence[Installed], folder: Path, remedy: str) -> list[Finding]:
    found = []
    for hook in installed:
        if agent.events.get(hook.event) not in (Step.BRIEF, Step.RECALL):
            continue
        event = {agent.chat_field: "doctor", agent.folder_field: str(folder), "prompt": _QUESTION}
        event[PROBE] = "yes"
        if not hook.has("--event"):
            event["hook_event_name"] = hook.event
        try:
            output, errors = _run(_in_shell(hook.command), json.dumps(event), folder, os.environ)
            json.loads(output or "{}")
        except (_FailedError, ValueError) as error:
            found.append(problem("hooks", f"{hook.event} does not run: {error}", remedy))
            continue
        for line in errors.splitlines():
            if (message := line.removeprefix("harkback: ")) != line:
                # A cold start is slow once, and the log tells whether that is common.
                found.append((note if MORE_PATIENCE in message else problem)("hooks", message))
    return found or [ok("hooks", "The briefing and recall run, and answer in time.")]


def _in_shell(command: str | list[str]) -> list[str]:
    if not isinstance(command, str):
        return command
    shell = ["powershell", "-NoProfile", "-Command"] if launch.IS_WINDOWS else ["sh", "-c"]
    return [*shell, command]


def _run(
    words: Sequence[str], given: str, folder: Path, environment: Mapping[str, str]
) -> tuple[str, str]:
    try:
        done = subprocess.run(
            words,
            input=given.encode(),
            capture_output=True,
            cwd=folder,
            env=environment,
            timeout=_SECONDS,
        )
    except OSError as error:
        raise _FailedError(f"{words[0]}: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise _FailedError(f"it took over {_SECONDS} seconds.") from error
    output, errors = decode(done.stdout), decode(done.stderr)
    if done.returncode:
        last_line = errors.strip().rpartition("\n")[2].removeprefix("error: ")
        raise _FailedError(last_line or f"it exits with {done.returncode}.")
    return output, errors
