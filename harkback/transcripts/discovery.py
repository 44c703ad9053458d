"""Where the tools on this machine keep their histories."""

import os
from pathlib import Path

from harkback.vscode.locations import data_folders, workspaces


def discover() -> dict[str, list[Path]]:
    """Each tool's transcripts. Claude Code and Codex use the home folder on every system."""
    home = Path.home()
    claude = _chosen("CLAUDE_CONFIG_DIR") or [home / ".claude", home / ".config" / "claude"]
    codex = _chosen("CODEX_HOME") or [home / ".codex"]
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


def _chosen(variable: str) -> list[Path]:
    return [Path(value).expanduser()] if (value := os.environ.get(variable)) else []


def _logs(folders: list[Path]) -> list[Path]:
    patterns = ("*.jsonl", "*.jsonl.zst")
    found = [path for folder in folders for pattern in patterns for path in folder.rglob(pattern)]
    # A session before its sub-agents, and a Codex thread before its forks.
    return sorted(found, key=lambda path: ("subagents" in path.parts, path.name))
