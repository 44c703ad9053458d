"""Find the transcripts of the agents on this machine.

Most keep them under the home folder on every OS. Where an agent has a chat twice, the copy to
prefer comes first.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from harkback.textio import decode
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import obj
from harkback.transcripts.formats import aider, cline_tasks, continue_, cursor
from harkback.transcripts.formats.copies import is_superseded
from harkback.transcripts.projects import project_folder
from harkback.vscode.locations import application_data, data_folders, workspaces

_FORKS_OF_VS_CODE = ("Cursor", "Windsurf", "Antigravity")
_SUFFIXES = (".json", ".jsonl", ".db", ".vscdb")


def discover() -> dict[str, list[Path]]:
    """Return each agent's transcripts."""
    return {
        "Claude Code": _logs([folder / "projects" for folder in _claude_code_folders()]),
        "Codex": _codex(),
        "VS Code": [
            file
            for folder in data_folders()
            for workspace in workspaces(folder)
            for file in workspace.session_files()
        ],
        "Cursor": _cursor(),
        "Gemini CLI": _matching(
            _gemini_folders(), "tmp/*/chats/session-*.json*", "tmp/*/chats/*/*.json*"
        ),
        "Antigravity": _matching(
            [Path.home() / ".gemini"],
            "antigravity*/brain/*/.system_generated/logs/transcript*.jsonl",
        ),
        "OpenCode": _opencode(),
        "Copilot CLI": _matching(
            _folder("COPILOT_HOME", ".copilot"),
            "session-state/*/events.jsonl",
            "session-state/*.jsonl",
        ),
        "Cline": _cline(),
        "Roo": _tasks("rooveterinaryinc.roo-cline") + _tasks("rooveterinaryinc.roo-code-nightly"),
        "Continue": [
            path
            for path in _matching(_folder("CONTINUE_GLOBAL_DIR", ".continue"), "sessions/*.json")
            if path.name != continue_.INDEX
        ],
        "Goose": _goose(),
        "Aider": _aider(),
    }


def _claude_code_folders() -> list[Path]:
    return _folder("CLAUDE_CONFIG_DIR", ".claude", ".config/claude")


def _codex() -> list[Path]:
    names = "archived_sessions", "sessions"
    return _logs([folder / name for folder in _folder("CODEX_HOME", ".codex") for name in names])


def _cursor() -> list[Path]:
    homes = [*_folder("CURSOR_CONFIG_DIR"), *_folder("CURSOR_DATA_DIR"), Path.home() / ".cursor"]
    homes += [folder / "cursor" for folder in _folder("XDG_CONFIG_HOME")]
    folders = [one for home in homes for one in home.glob(f"projects/*/{cursor.TRANSCRIPTS}")]
    editors = [folder / "Cursor" for folder in application_data()]
    transcripts = _logs(list(dict.fromkeys(folders)))
    return transcripts + _matching(editors, "User/globalStorage/state.vscdb")


def _gemini_folders() -> list[Path]:
    (home,) = _folder("GEMINI_CLI_HOME", "")
    return [home / ".gemini", home / ".cache" / ".gemini"]  # The second is for macOS's sandbox.


def _opencode() -> list[Path]:
    (data,) = [folder / "opencode" for folder in _folder("XDG_DATA_HOME", ".local/share")]
    named = _files(data / path for path in _folder("OPENCODE_DB"))
    return _files([*named, *_matching([data], "opencode*.db", "storage/session/*/*.json")])


def _cline() -> list[Path]:
    data = _folder("CLINE_DATA_DIR") or [one / "data" for one in _folder("CLINE_DIR", ".cline")]
    sessions = _folder("CLINE_SESSION_DATA_DIR") or [folder / "sessions" for folder in data]
    return [
        *_matching(sessions, "*/*.messages.json"),
        *_matching(data, f"tasks/*/{cline_tasks.FILE}"),
        *_tasks("saoudrizwan.claude-dev"),
    ]


def _tasks(extension: str) -> list[Path]:
    return _matching(_editors(), f"User/globalStorage/{extension}/tasks/*/{cline_tasks.FILE}")


def _editors() -> list[Path]:
    forks = [folder / name for folder in application_data() for name in _FORKS_OF_VS_CODE]
    remote = [Path.home() / name / "data" for name in (".vscode-server", ".cursor-server")]
    return [*data_folders(), *forks, *remote]


def _goose() -> list[Path]:
    folders = [root / "data" for root in _folder("GOOSE_PATH_ROOT")] or [
        *(folder / "goose" for folder in _folder("XDG_DATA_HOME", ".local/share")),
        *(
            folder / name
            for folder in application_data()
            for name in ("Block/goose/data", "Block/goose")
        ),
    ]
    return _matching(folders, "sessions/sessions.db", "sessions/*.jsonl")


def _aider() -> list[Path]:
    """Aider writes in each project, so look in this one, and in those that other tools list."""
    listed = [workspace.project for folder in _editors() for workspace in workspaces(folder)]
    indexes = [folder / ".claude.json" for folder in _folder("CLAUDE_CONFIG_DIR", "")]
    for index in _files([*indexes, *(folder / "projects.json" for folder in _gemini_folders())]):
        listed += obj(obj(parse_embedded(decode(index.read_bytes()))).get("projects"))
    # A share can hang.
    local = [Path(one) for one in listed if one and os.path.isabs(one) and one[1:2] not in "/\\"]
    folders = [one for folder in (Path.cwd(), *local) for one in (folder, project_folder(folder))]
    named = _folder("AIDER_CHAT_HISTORY_FILE")
    return _files([*named, *(folder / aider.FILE for folder in (*folders, Path.home()))])


def _folder(variable: str, *usual: str) -> list[Path]:
    """Return the path that a variable gives, or else the usual ones under the home folder."""
    value = os.environ.get(variable)
    return [Path(value).expanduser()] if value else [Path.home() / name for name in usual]


def _matching(folders: Iterable[Path], *patterns: str) -> list[Path]:
    found = (path for folder in folders for each in patterns for path in sorted(folder.glob(each)))
    return _files(path for path in found if path.suffix in _SUFFIXES and not is_superseded(path))


def _files(paths: Iterable[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]


def _logs(folders: list[Path]) -> list[Path]:
    patterns = ("*.jsonl", "*.jsonl.zst")
    found = [path for folder in folders for pattern in patterns for path in folder.rglob(pattern)]
    # Import a session before its sub-agents, and a Codex thread before its forks.
    return sorted(found, key=lambda path: ("subagents" in path.parts, path.name))
