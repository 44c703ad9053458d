"""A sample of each format that is imported, as a parser for `fuzzing`."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from harkback import Store, import_transcripts
from harkback.memory.importing import BatchWriter
from harkback.textio import well_formed
from harkback.textio.json_values import objects
from harkback.transcripts import recent
from tests.support import WordEmbedder
from tests.support import agent_transcripts as agents
from tests.support import transcripts as chats
from tests.support.agent_transcripts import blocks, text, tool_use
from tests.support.faults.fuzzing import Parser
from tests.support.transcripts import iso, jsonl, uid

_ASKED = "Why is <private>this</private> slow?"
_RESULT = {"type": "tool_result", "tool_use_id": "c", "content": [text("pass")]}
_USE = tool_use("use_mcp_tool", "c", server_name="docs", tool_name="read", path="/srv/app/a.py")
_CALL = {"id": "c", "function": {"name": "read", "arguments": '{"path": "a.py"}'}}


def _claude_code() -> list[Any]:
    log = chats.ClaudeLog(cwd="/srv/app")
    answer = log.exchange(f"<system-reminder>Be brief.</system-reminder>{_ASKED}", "Cold.")
    log.exchange("Abandoned", "Yes")
    log.user("<command-name>/plan</command-name><command-args>it</command-args>", after=answer)
    log.reply("Looking.", id="m")
    log.call("c", "Task", id="m", subagent_type="plan", prompt="Look")
    log.result("c", "Seen", toolUseResult={"agentId": "k", "content": "Seen"})
    log.user("Look", isSidechain=True, agentId="k", after=None)
    return [*log.records, {"type": "summary", "summary": "Speed", "leafUuid": answer}]


def _codex() -> list[Any]:
    log = chats.Rollout(cwd="/srv/app")
    log.exchange(f"# Files\n## My request for Codex:\n{_ASKED}", "Cold.")
    log.add("event_msg", type="thread_rolled_back", num_turns=1)
    log.exchange("Why not?", "Warm.")
    log.add("response_item", type="function_call", call_id="c", name="sh", arguments='{"a": 1}')
    log.add("response_item", type="function_call_output", call_id="c", output="Exit code: 1")
    return log.records


def _vscode_request() -> Any:
    tool = {"kind": "toolInvocationSerialized", "toolId": "copilot_readFile", "toolCallId": "t"}
    agent = {"toolCallId": "u", "toolSpecificData": {"kind": "subagent", "prompt": "Look"}}
    metadata = {
        "toolCallRounds": [{"toolCalls": [{"id": "c", "name": "read_file", "arguments": "{}"}]}],
        "toolCallResults": {"c": {"content": [{"value": {"node": {"children": ["pass"]}}}]}},
    }
    link = {"kind": "inlineReference", "inlineReference": {"path": "/a.py"}}
    response = [{"value": "See "}, link, tool, tool | agent]
    return chats.request(_ASKED, response, 0, result={"metadata": metadata})


def _gemini() -> list[Any]:
    result = [{"functionResponse": {"id": "c", "response": {"output": "pass"}}}]
    call = {"id": "c", "name": "read", "args": {"path": "/srv/app/a.py"}, "result": result}
    asked = agents.gemini_message("q", "user", _ASKED, 1)
    summary = agents.gemini_message("s", "user", "<state_snapshot>a</state_snapshot>", 3)
    return [
        agents.gemini_header(),
        asked,
        agents.gemini_message("a", "gemini", "Cold.", 2, toolCalls=[call]),
        {"$set": {"messages": [summary, asked | {"id": "again"}]}},
        agents.gemini_message("r", "user", "/plan it", 4),
        {"$rewindTo": uid("r")},
        agents.gemini_message("t", "user", "Thanks", 5),
        {"$patch": {"removeIds": [uid("t")]}},
    ]


def _logs() -> dict[str, Any]:
    event, step = agents.copilot_event, agents.antigravity_step
    tree = {
        "q": chats.node("user", _ASKED, "root", 0),
        "c": chats.node("assistant", "search()", "q", 1, recipient="browser"),
        "o": chats.node("tool", "pass", "c", 2),
        "a": chats.node("assistant", 'A【3†b】 \ue200entity\ue202["c","d"]\ue201', "o", 3),
    }
    reply = {"content": [text("<antThinking>Hm</antThinking>Cold."), _USE, _RESULT]}
    feedback = "The user denied it and provided this feedback:\n<feedback>No</feedback>"
    return {
        "claude-code": _claude_code(),
        "codex": _codex(),
        "gemini": _gemini(),
        "chatgpt": [chats.chatgpt(tree, "a")],
        "claude-ai": [{"uuid": "c", "chat_messages": [
            chats.claude_message("q", "human", _ASKED, 0, attachments=[{"extracted_content": "a"}]),
            chats.claude_message("a", "assistant", "", 1, parent_message_uuid="q", **reply),
        ]}],
        "vscode": [chats.vscode(_vscode_request())],
        "vscode-log": [
            {"kind": 0, "v": chats.vscode()},
            {"kind": 2, "k": ["requests"], "v": [_vscode_request()], "i": 0},
            {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "More"}]},
            {"kind": 1, "k": ["customTitle"], "v": "Speed"},
            {"kind": 3, "k": ["requests", 0, "modelState"]},
        ],
        "messages": [{"system": "Be brief", "messages": [
            {"role": "user", "content": _ASKED, "timestamp": iso(0)},
            {"role": "assistant", "content": None, "tool_calls": [_CALL]},
            {"role": "tool", "tool_call_id": "c", "content": "pass"},
            blocks("assistant", "Cold.", tool_use("mcp__harkback__recall", "c"), _RESULT),
        ]}],
        "copilot": [
            event("session.start", 0, sessionId="p", context={"cwd": "/srv/app"}),
            event("user.message", 1, content=_ASKED),
            event("assistant.message", 2, toolRequests=[{"toolCallId": "c", "name": "task"}]),
            event("subagent.started", 3, "k", toolCallId="c"),
            event("assistant.message", 4, "k", content="Seen"),
            event("tool.execution_complete", 5, toolCallId="c", result={"content": "pass"}),
            event("session.snapshot_rewind", 6, upToEventId=uid(("tool.execution_complete", 5))),
        ],
        "cursor": [agents.cursor_prompt(_ASKED), agents.cursor_reply("Cold.", _USE)],
        "antigravity": [
            step(0, "USER_INPUT", _ASKED),
            step(1, "PLANNER_RESPONSE", "", tool_calls=[{"name": "sh", "args": {"Cwd": '"/a"'}}]),
            step(2, "RUN_COMMAND", "Created At: 9\npass"),
            step(3, "USER_INPUT", "Again"),
            step(3, "USER_INPUT", "Rather"),
        ],
        "cline": [agents.cline_session(
            blocks("user", f'<user_input mode="act">{_ASKED}</user_input>'),
            blocks("assistant", "Cold.", _USE),
            blocks("user", _RESULT | {"content": [{"query": "a", "result": "pass"}]}),
        )],
        "cline-task": [
            blocks("user", f"<task>\n{_ASKED}\n</task>", agents.CLINE_DETAILS, ts=1741942800000),
            blocks("assistant", "<thinking>Hm</thinking><read_file><path>a</path></read_file>"),
            blocks("user", "[read_file for 'a'] Result:", f"pass\n{feedback}"),
        ],
        "continue": [agents.continue_session(
            blocks("user", _ASKED),
            {"message": blocks("assistant", "Cold."), "toolCallStates": [
                {"toolCallId": "c", "toolCall": _CALL, "output": [{"content": "pass"}]},
            ]},
        )],
        "goose": [agents.goose_header(id="20250314_1"), *_GOOSE],
        "opencode": [agents.opencode_export(*_OPENCODE, revert={"messageID": "z"})],
        "mem0": [{"results": [
            {"id": uid(1), "memory": "Likes tea", "user_id": "ana", "created_at": iso(0)},
            {"id": uid(2), "memory": "Has a cat", "hash": "h", "metadata": {"a": [1]}},
        ]}],
    }  # fmt: skip


_GOOSE = [
    blocks("user", f"<info-msg>9:00</info-msg>{_ASKED}", created=iso(0)),
    blocks("assistant", {"type": "toolRequest", "id": "c", "toolCall": {"value": {"name": "sh"}}}),
    blocks("user", {"type": "toolResponse", "id": "c", "toolResult": {"value": [text("pass")]}}),
]
_TOOL = {"type": "tool", "tool": "sh", "callID": "c", "state": {"status": "error", "error": "No"}}
_OPENCODE = [
    agents.opencode_message("q", "user", 0, _ASKED),
    agents.opencode_message("a", "assistant", 1, "Cold.", _TOOL),
]
_BUBBLES = [
    {"type": 1, "text": _ASKED, "createdAt": iso(0)},
    {"type": 2, "text": "Cold.", "toolFormerData": {"name": "sh", "rawArgs": "{}", "result": "a"}},
]
_OTHERS = {
    "aider": (
        "# aider chat started at 2025-03-14 09:00:00\n\n> Model: m with diff  \n\n#### /add a  \n\n"
        f"#### {_ASKED}  \n\nCold.\n```\n#### code\n```\n\n> Applied edit to a.py  \n"
    ),
    "notes": (
        "---\ntitle: >-\n  Lunch\nall: &a [b, {c: 'd'}]\ntags:\n- *a # e\ndate: 2025-03-14\n---\n"
        f"# Soup\n{_ASKED}"
    ),
    "cursor-database": {"cursorDiskKV": agents.cursor_rows("c", _BUBBLES, name="Speed")},
    "goose-database": {
        "sessions": [{"id": "20250314_1", "working_dir": "/a", "parent_session_id": "p"}],
        "messages": [
            {"session_id": "20250314_1", "role": one["role"], "content_json": one["content"]}
            for one in _GOOSE
        ],
    },
    "opencode-database": {
        "session": [{"id": "o", "parent_id": "p", "revert": {"messageID": "z"}}],
        "message": [
            {"id": one["info"]["id"], "session_id": "o", "time_created": 0, "data": one["info"]}
            for one in _OPENCODE
        ],
        "part": [
            {"id": part["id"], "message_id": one["info"]["id"], "data": part}
            for one in _OPENCODE
            for part in one["parts"]
        ],
    },
    "mem0-database": {
        "history": [
            {"memory_id": uid(1), "old_memory": old, "new_memory": new, "event": event}
            | {"created_at": iso(0), "updated_at": iso(len(event))}
            for old, new, event in [(None, "a", "ADD"), ("a", "b", "UPDATE"), ("b", None, "DELETE")]
        ]
    },
}
READERS = _logs() | _OTHERS
"""Each format's sample: a file's JSON values, its text, or a database's tables."""
_FILES = {
    "cline": "c1/c1.messages.json",
    "cline-task": "tasks/7/api_conversation_history.json",
    "aider": ".aider.chat.history.md",
    "notes": "a.md",
}


def _write(path: Path, content: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        _write_database(path, content)
    else:
        whole = content if isinstance(content, str) else jsonl(content)
        path.write_bytes(whole.encode(errors="surrogatepass"))
    return path


def _write_database(path: Path, tables: dict[str, Any]) -> None:
    """Write any names and values, with an index wherever the agents have one."""

    def cell(value: Any) -> Any:
        if isinstance(value, dict | list) or (isinstance(value, int) and value > 2**62):
            return json.dumps(value)
        return well_formed(value) if isinstance(value, str) else value

    def plain(names: Any) -> list[str]:
        return list({n.lower(): n for n in names if n.isascii() and n.isidentifier()}.values())

    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        for table in plain(tables):
            rows = objects(tables[table])
            names = plain(name for row in rows for name in row) or ["none"]
            database.execute(f"CREATE TABLE [{table}] ([{'], ['.join(names)}])")
            for name in {"key", "session_id", "message_id"}.intersection(names):
                database.execute(f"CREATE INDEX [{table} {name}] ON [{table}] ({name})")
            insert = f"INSERT INTO [{table}] VALUES ({', '.join('?' * len(names))})"
            database.executemany(insert, ([cell(row.get(name)) for name in names] for row in rows))


def _read(store: Store, path: Path, content: Any) -> None:
    """Read the file, but leave out the writing, whose cost would hide the reader's."""
    with mock.patch.object(BatchWriter, "add"):
        import_transcripts(store, _write(path, content), dry_run=True)
    recent.last_messages(path)


def _import_twice(store: Store, path: Path, content: Any) -> int:
    """Return how many records were added."""
    prefix = uid(ascii(content))
    first = import_transcripts(store, _write(path, content), prefix=prefix, defer=True)
    assert import_transcripts(store, path, prefix=prefix, defer=True).added == 0
    recent.last_messages(path)
    return first.added


@contextmanager
def readers(place: Path) -> Iterator[list[Parser]]:
    """Yield the readers. They import into one store, which must be sound at the end."""
    with Store(place / "store", embedder=WordEmbedder()) as store:
        parsers = []
        for name, content in READERS.items():
            path = place / name / _FILES.get(name, "a.json")
            report = import_transcripts(store, _write(path, content), prefix=name, defer=True)
            assert (report.files, report.errors) == (1, []), name
            own = "mem0/" if name.startswith("mem0") else f"formats/{name[:5]}"
            sources = (f"transcripts/{own}*.py", "transcripts/formats/turns.py")
            samples = [content] * 4 + [jsonl(content)] * isinstance(content, list)
            run, check = partial(_read, store, path), partial(_import_twice, store, path)
            parsers.append(Parser(name, sources, samples, run, check))
        yield parsers
        assert store.check().ok
