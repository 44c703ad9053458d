"""Where each client keeps its configuration, and what Harkback adds to it."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harkback.errors import InvalidInputError
from harkback.interfaces.connect import toml_servers
from harkback.interfaces.connect.jsonc import Document
from harkback.interfaces.hooks.claude_code import HOOKS

SERVER = "harkback"
# Added to a hook's deadline to give the client's timeout, in case Python is slow to start.
_TIMEOUT_MARGIN_SECONDS = 5
_OUR_HOOK = re.compile(r"""(?:^|[\s/\\'"])harkback(?:\.exe)?['"]? hook claude-code(?:\s|$)""")


@dataclass(frozen=True)
class Launch:
    """How a client starts Harkback."""

    program: Sequence[str]
    options: Sequence[str]
    environment: Mapping[str, str]
    finds_project: bool
    """Whether the server takes its project from its working directory, as hooks always do."""
    patience: int
    redact: bool

    def server(self, old: Mapping[str, Any]) -> dict[str, Any]:
        if "url" in old:
            raise InvalidInputError(f"it has a remote server named {SERVER} already")
        flags = ["--project"] * self.finds_project + ["--redact"] * self.redact
        words = [*self.program, "mcp", *flags, *self.options]
        fields: dict[str, Any] = {"command": words[0], "args": words[1:]}
        if self.environment and isinstance(kept := old.get("env", {}), dict):
            fields["env"] = {**kept, **self.environment}
        return fields

    @property
    def hook(self) -> str:
        flags = ["--patience", str(self.patience)] * (self.patience > 1)
        flags += ["--no-redact"] * (not self.redact)
        return shlex.join([*self.program, "hook", "claude-code", *self.options, *flags])


class ConfigFile(NamedTuple):
    path: Path
    add: Callable[[str, Launch], str]
    remove: Callable[[str], str]


def config_files(client: str, project: Path | None) -> list[ConfigFile]:
    """Return a client's configuration files for a project, or the user-wide ones for None."""
    home = Path.home()
    if client == "claude-code":
        chosen = _env_path("CLAUDE_CONFIG_DIR")
        servers = project / ".mcp.json" if project else (chosen or home) / ".claude.json"
        settings = (chosen or home / ".claude") / "settings.json"
        settings = project / ".claude" / "settings.local.json" if project else settings
        return [_json_file(servers, "mcpServers"), ConfigFile(settings, _add_hooks, _remove_hooks)]
    if client == "codex":
        folder = project / ".codex" if project else _env_path("CODEX_HOME") or home / ".codex"
        return [ConfigFile(folder / "config.toml", _add_toml_server, _remove_toml_server)]
    if project is None:
        raise InvalidInputError(
            f"{client} may start a user's servers in any folder, so Harkback "
            "could not tell projects apart. Leave out --user, and connect each project."
        )
    key = "servers" if client == "vscode" else "mcpServers"
    return [_json_file(project / f".{client}" / "mcp.json", key)]


def has_hooks(project: Path | None) -> bool:
    """Return whether Claude Code has Harkback's hooks for a project, or user-wide for None."""
    settings = config_files("claude-code", project)[-1].path
    return os.path.isfile(settings) and b" hook claude-code" in settings.read_bytes()


def _env_path(variable: str) -> Path | None:
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None


def _json_file(path: Path, key: str) -> ConfigFile:
    def add(text: str, launch: Launch) -> str:
        document = Document(text)
        old = document.get((key, SERVER), dict)
        fields = {"type": "stdio", **launch.server(old)}
        if not old:
            document.set((key, SERVER), fields)
        for name, value in fields.items():  # One by one, to keep fields that the user added.
            document.set((key, SERVER, name), value)
        return document.text

    def remove(text: str) -> str:
        document = Document(text)
        while SERVER in document.get((key,), dict):
            if "url" in document.get((key, SERVER), dict):
                break
            document.remove((key, SERVER))
        return document.text

    return ConfigFile(path, add, remove)


def _add_toml_server(text: str, launch: Launch) -> str:
    return toml_servers.with_server(text, SERVER, launch.server(toml_servers.entry(text, SERVER)))


def _remove_toml_server(text: str) -> str:
    is_remote = "url" in toml_servers.entry(text, SERVER)
    return text if is_remote else toml_servers.without_server(text, SERVER)


def _add_hooks(text: str, launch: Launch) -> str:
    document = Document(text)
    for event, hook in HOOKS.items():
        timeout = round(hook.seconds) * launch.patience + _TIMEOUT_MARGIN_SECONDS
        handler = {"type": "command", "command": launch.hook, "timeout": timeout}
        handler |= {"async": True} if hook.in_background else {}
        groups = document.get(("hooks", event), list)
        places = list(_our_handlers(event, groups))
        for place in reversed(places[1:]):
            document.remove(place)
        if places:
            document.set(places[0], handler)
        else:
            document.set(("hooks", event, len(groups)), {"hooks": [handler]})
    return document.text


def _remove_hooks(text: str) -> str:
    document = Document(text)
    for event, groups in document.get(("hooks",), dict).items():
        for place in reversed(list(_our_handlers(event, groups))):
            # A group that is left with only its matcher would be invalid.
            is_alone = len(document.get(place[:-1], list)) == 1
            document.remove(place[:-2] if is_alone else place)
    return document.text


def _our_handlers(event: str, groups: object) -> Iterator[tuple[str | int, ...]]:
    for group_number, group in enumerate(groups if isinstance(groups, list) else ()):
        handlers = group.get("hooks") if isinstance(group, dict) else None
        for number, handler in enumerate(handlers if isinstance(handlers, list) else ()):
            if isinstance(handler, dict) and _OUR_HOOK.search(_command_line(handler)):
                yield "hooks", event, group_number, "hooks", number


def _command_line(handler: dict[str, Any]) -> str:
    arguments = handler["args"] if isinstance(handler.get("args"), list) else []
    return " ".join(map(str, [handler.get("command"), *arguments]))
