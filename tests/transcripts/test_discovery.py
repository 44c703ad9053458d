import json
import os

import pytest
from click.testing import CliRunner

from harkback.interfaces.cli.app import harkback
from harkback.transcripts.discovery import discover
from harkback.vscode import locations
from tests.support.agent_transcripts import (
    blocks,
    continue_session,
    cursor_rows,
    database,
    in_every_agents_format,
    opencode_database,
    write,
)
from tests.support.transcripts import in_every_format, jsonl

FORMATS = in_every_format("Where?", "Here.") | in_every_agents_format("Where?", "Here.")
TASK = "tasks/7/api_conversation_history.json"


@pytest.fixture
def home(tmp_path, monkeypatch):
    agents = "CLAUDE CODEX CURSOR GEMINI OPENCODE COPILOT CLINE CONTINUE GOOSE AIDER VSCODE"
    for variable in list(os.environ):
        if variable.startswith((*agents.split(), "XDG_", "APPDATA")):
            monkeypatch.delenv(variable)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("platform", "data", "editor", "goose"),
    [
        ("linux", ".config", "Code", ".local/share/goose"),
        ("darwin", "Library/Application Support", "Code - Insiders", ".local/share/goose"),
        ("win32", "AppData/Roaming", "VSCodium", "AppData/Roaming/Block/goose/data"),
    ],
)
def test_each_agent_is_found_on_each_system(home, monkeypatch, platform, data, editor, goose):
    monkeypatch.setattr(locations, "sys", type("sys", (), {"platform": platform}))
    storage, cursor = (f"{data}/{name}/User/globalStorage" for name in (editor, "Cursor"))
    files = {
        ".claude/projects/-app/s1.jsonl": FORMATS["claude-code"],
        ".claude/projects/-app/empty.jsonl": [],
        ".codex/sessions/2025/03/14/rollout-t1.jsonl": FORMATS["codex"],
        f"{storage}/emptyWindowChatSessions/v1.jsonl": FORMATS["vscode-log"],
        ".cursor/projects/gone/agent-transcripts/u1/u1.jsonl": FORMATS["cursor"],
        ".gemini/tmp/app/chats/session-1.jsonl": FORMATS["gemini"],
        ".gemini/antigravity-cli/brain/a1/.system_generated/logs/transcript.jsonl": FORMATS[
            "antigravity"
        ],
        ".copilot/session-state/p1/events.jsonl": FORMATS["copilot"],
        ".cline/data/sessions/c1/c1.messages.json": FORMATS["cline"],
        f"{storage}/saoudrizwan.claude-dev/{TASK}": FORMATS["cline-task"],
        f"{cursor}/rooveterinaryinc.roo-cline/{TASK}": FORMATS["cline-task"],
        ".continue/sessions/n1.json": [continue_session(blocks("user", "Where?"))],
        ".continue/sessions/sessions.json": [[]],
        f"{goose}/sessions/s1.jsonl": FORMATS["goose"],
        ".claude.json": [{"projects": {str(home / "app"): {}}}],
    }
    for name, values in files.items():
        write(home / name, jsonl(values))
    write(home / "app/.aider.chat.history.md", "# aider chat started at 2025-03-14 09:00\n#### Hi")
    opencode_database(home / ".local/share/opencode/opencode.db", *FORMATS["opencode"])
    rows = cursor_rows("u2", [{"type": 1, "text": "Where?"}])
    database(home / cursor / "state.vscdb", cursorDiskKV=rows)
    command = ["--store", str(home / "store"), "import", "--discover", "--dry-run", "--json"]
    report = json.loads(CliRunner().invoke(harkback, command, catch_exceptions=False).stdout)
    (aider,) = [name for name in report["sessions"] if name.startswith("projects/app-")]
    assert "/aider/202503140900-" in aider
    assert [name for name in report["sessions"] if name != aider] == [
        *("antigravity/a1", "claude-code/s1", "cline/7", "cline/c1", "codex/t1", "continue/n1"),
        *("copilot/p1", "cursor/u1", "cursor/u2", "gemini/g1", "goose/s1", "opencode/o1"),
        *("roo/7", "vscode/v1"),
    ]
    assert report["errors"] == []


@pytest.mark.parametrize(
    ("agent", "variable", "value", "file"),
    [
        ("Cursor", "CURSOR_CONFIG_DIR", "", "projects/a/agent-transcripts/1.jsonl"),
        ("Gemini CLI", "GEMINI_CLI_HOME", "", ".gemini/tmp/a/chats/parent/1.jsonl"),
        ("OpenCode", "XDG_DATA_HOME", "", "opencode/storage/session/p/1.json"),
        ("OpenCode", "OPENCODE_DB", "own", "own"),
        ("Copilot CLI", "COPILOT_HOME", "", "session-state/1/events.jsonl"),
        ("Cline", "CLINE_DIR", "", f"data/{TASK}"),
        ("Cline", "CLINE_DATA_DIR", "", "sessions/1/1.messages.json"),
        ("Cline", "CLINE_SESSION_DATA_DIR", "", "1/1.messages.json"),
        ("Continue", "CONTINUE_GLOBAL_DIR", "", "sessions/1.json"),
        ("Goose", "GOOSE_PATH_ROOT", "", "data/sessions/sessions.db"),
        ("Aider", "AIDER_CHAT_HISTORY_FILE", "own", "own"),
    ],
)
def test_an_agents_own_variable_is_honoured(home, monkeypatch, agent, variable, value, file):
    monkeypatch.setenv(variable, str(home / "moved" / value))
    path = write(home / "moved" / file, "")
    assert {name: found for name, found in discover().items() if found} == {agent: [path]}
