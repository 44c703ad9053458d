"""Find the transcripts of the tools on this machine."""

import os
from pathlib import Path

from harkback.vscode.locations import data_folders, workspaces


def discover() -> dict[str, list[Path]]:
    """Return each tool's transcripts. Claude Code and Codex use the home folder on every OS."""
    home = Path.home()
    claude = _env_path("CLAUDE_CONFIG_DIR") or [home / ".claude", home / ".config" / "claude"]
    codex = _env_path("CODEX_HOME") or [home / ".codex"]
    return {
        "Claude Code": _logs([folder / "projects" for folder in claude]),
        "Codex": _logs([f / name for f in codex for name in ("archived_sessions", "sessions")]),
        "VS Code": [
            file
            for folder in data_folders()
            for workspace in workspaces(folder)
            for file in workspace.session_files()
        ],
    }


def _env_path(variable: str) -> list[Path]:
    return [Path(value).expanduser()] if (value := os.environ.get(variable)) else []


def _logs(folders: list[Path]) -> list[Path]:
    patterns = ("*.jsonl", "*.jsonl.zst")
    found = [path for folder in folders for pattern in patterns for path in folder.rglob(pattern)]
    # Import a session before its sub-agents, and a Codex thread before its forks.
    return sorted(found, key=lambda path: ("subagents" in path.parts, path.name))
