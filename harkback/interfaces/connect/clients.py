"""Where each client keeps its configuration, and what Harkback adds to it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from harkback.errors import InvalidInputError
from harkback.interfaces.connect import hook_entries
from harkback.interfaces.connect.hook_entries import JsonHooks, OpenCodePlugin
from harkback.interfaces.connect.launch import Launch
from harkback.interfaces.connect.server_entries import (
    JsonServer,
    TomlServer,
    gemini_fields,
    opencode_fields,
)
from harkback.interfaces.hooks import agents
from harkback.interfaces.hooks.agents import agent_home
from harkback.transcripts.projects import main_checkout


class Entries(Protocol):
    def add(self, text: str, launch: Launch, /) -> str: ...

    def remove(self, text: str, /) -> str: ...


class ConfigFile(NamedTuple):
    path: Path
    entries: list[Entries]

    def add(self, text: str, launch: Launch) -> str:
        for entries in self.entries:
            text = entries.add(text, launch)
        return text

    def remove(self, text: str) -> str:
        for entries in reversed(self.entries):
            text = entries.remove(text)
        return text


class Paths(NamedTuple):
    server: Path
    hooks: Path


@dataclass(frozen=True, kw_only=True, eq=False)
class Client:
    name: str
    title: str
    programs: tuple[str, ...]
    home: Callable[[], Path]
    """The folder of the user's settings."""
    in_project: Callable[[Path], Paths]
    """Given the project's folder."""
    for_user: Callable[[Path], Paths] | None
    """Given `home`. None if it may start a user's servers in any folder."""
    server: JsonServer | TomlServer
    hooks: JsonHooks | OpenCodePlugin | None
    next_step: str
    passes_environment: bool = True
    """Whether its servers get all of its environment."""
    other_servers: tuple[str, ...] = ()
    """Files of a project that `in_project` may have chosen at another time."""

    @property
    def is_installed(self) -> bool:
        return self.home().is_dir() or any(map(shutil.which, self.programs))

    def paths(self, project: Path | None) -> Paths:
        """Return the files for a project, or the user-wide ones for None."""
        if project:
            return self.in_project(project)
        if self.for_user is None:
            raise InvalidInputError(
                f"{self.name} may start a user's servers in any folder, so Harkback "
                "could not tell projects apart. Leave out --user, and connect each project."
            )
        return self.for_user(self.home())

    def files(self, project: Path | None) -> list[ConfigFile]:
        paths = self.paths(project)
        entries: dict[Path, list[Entries]] = {paths.server: [self.server]}
        if self.hooks:
            entries.setdefault(paths.hooks, []).append(self.hooks)
        return [ConfigFile(*pair) for pair in entries.items()]


def _first_existing(*paths: Path) -> Path:
    """Return the first file that exists, or else the last."""
    return next(filter(Path.is_file, paths), paths[-1])


def _claude_code_paths(home: Path) -> Paths:
    return Paths(agent_home("CLAUDE_CONFIG_DIR", "") / ".claude.json", home / "settings.json")


def _codex_paths(folder: Path) -> Paths:
    return Paths(folder / "config.toml", folder / "hooks.json")


def _codex_project_paths(project: Path) -> Paths:
    """In a Git worktree, it takes the hooks from the main one."""
    main = main_checkout(project) if (project / ".git").is_file() else project
    return Paths(project / ".codex/config.toml", main / ".codex/hooks.json")


def _gemini_paths(folder: Path) -> Paths:
    return Paths(folder / "settings.json", folder / "settings.json")


def _opencode_paths(folder: Path, plugins: str = "plugins") -> Paths:
    settings = _first_existing(folder / "opencode.jsonc", folder / "opencode.json")
    return Paths(settings, folder / plugins / "harkback.js")


def _copilot_paths(project: Path) -> Paths:
    # It reads only the first of these that exists, so a new `.mcp.json` could hide its servers.
    servers = _first_existing(project / ".mcp.json", project / ".github/mcp.json")
    return Paths(servers, project / ".github/hooks/harkback.json")


_CLIENTS = [
    Client(
        name="claude-code",
        title="Claude Code",
        programs=("claude",),
        home=lambda: agent_home("CLAUDE_CONFIG_DIR", ".claude"),
        in_project=lambda top: Paths(top / ".mcp.json", top / ".claude/settings.local.json"),
        for_user=_claude_code_paths,
        server=JsonServer(),
        hooks=JsonHooks(agents.CLAUDE_CODE, hook_entries.claude_code_handler),
        next_step="Restart Claude Code, and approve the harkback server if it asks.",
    ),
    Client(
        name="vscode",
        title="VS Code",
        programs=("code", "code-insiders"),
        home=lambda: Path.home() / ".vscode",
        in_project=lambda top: Paths(top / ".vscode/mcp.json", top / ".vscode/mcp.json"),
        for_user=None,
        server=JsonServer("servers"),
        hooks=None,
        next_step="In VS Code, start the harkback server from `MCP: List Servers`.",
    ),
    Client(
        name="cursor",
        title="Cursor",
        programs=("cursor", "cursor-agent"),
        home=lambda: Path.home() / ".cursor",
        in_project=lambda top: Paths(top / ".cursor/mcp.json", top / ".cursor/hooks.json"),
        for_user=None,
        server=JsonServer(),
        hooks=JsonHooks(agents.CURSOR, hook_entries.cursor_handler, is_flat=True),
        next_step="In Cursor's MCP settings, turn the harkback server on.",
    ),
    Client(
        name="codex",
        title="Codex",
        programs=("codex",),
        home=lambda: agent_home("CODEX_HOME", ".codex"),
        in_project=_codex_project_paths,
        for_user=_codex_paths,
        server=TomlServer(),
        hooks=JsonHooks(agents.CODEX, hook_entries.codex_handler),
        next_step="Restart Codex, trust the project, and approve the hooks in /hooks. "
        "Until then it skips them.",
        passes_environment=False,
    ),
    Client(
        name="gemini",
        title="Gemini CLI",
        programs=("gemini",),
        home=lambda: agent_home("GEMINI_CLI_HOME", "") / ".gemini",
        in_project=lambda top: _gemini_paths(top / ".gemini"),
        for_user=_gemini_paths,
        server=JsonServer(fields=gemini_fields, defaults={}),
        hooks=JsonHooks(agents.GEMINI, hook_entries.gemini_handler),
        next_step="Restart Gemini CLI, and trust the folder if it asks.",
        passes_environment=False,
    ),
    Client(
        name="opencode",
        title="OpenCode",
        programs=("opencode",),
        home=lambda: agent_home("XDG_CONFIG_HOME", ".config") / "opencode",
        in_project=lambda top: _opencode_paths(top, ".opencode/plugins"),
        for_user=_opencode_paths,
        server=JsonServer("mcp", opencode_fields, {"type": "local"}),
        hooks=OpenCodePlugin(),
        next_step="Restart OpenCode.",
        other_servers=("opencode.json", "opencode.jsonc"),
    ),
    Client(
        name="copilot",
        title="Copilot CLI",
        programs=("copilot",),
        home=lambda: agent_home("COPILOT_HOME", ".copilot"),
        in_project=_copilot_paths,
        for_user=lambda home: Paths(home / "mcp-config.json", home / "hooks/harkback.json"),
        server=JsonServer(defaults={"type": "stdio", "tools": ["*"]}),
        hooks=JsonHooks(agents.COPILOT, hook_entries.copilot_handler, is_flat=True),
        next_step="Restart Copilot CLI, and trust the folder if it asks.",
        other_servers=(".github/mcp.json",),
    ),
]
CLIENTS = {client.name: client for client in _CLIENTS}
