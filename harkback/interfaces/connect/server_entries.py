"""Harkback's MCP server, as an entry in each kind of configuration file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harkback.errors import InvalidInputError
from harkback.interfaces.connect import toml_servers
from harkback.interfaces.connect.jsonc import Document
from harkback.interfaces.connect.launch import Launch
from harkback.interfaces.connect.stores import PINNED_VARIABLES
from harkback.textio.json_values import Json, obj

SERVER = "harkback"


class Command(NamedTuple):
    words: list[str]
    environment: Mapping[str, str]
    """A variable that is passed on from the client has the value `$NAME`."""


def command_and_args(old: Json, launch: Launch, more: Mapping[str, str] | None = None) -> Json:
    program, *arguments = launch.server
    fields = {"command": program, "args": arguments}
    return fields | _environment(old, "env", {**launch.environment, **(more or {})})


def gemini_fields(old: Json, launch: Launch) -> Json:
    return command_and_args(old, launch, {name: f"${name}" for name in launch.secrets})


def opencode_fields(old: Json, launch: Launch) -> Json:
    return {"command": launch.server} | _environment(old, "environment", launch.environment)


@dataclass(frozen=True)
class JsonServer:
    key: str = "mcpServers"
    fields: Callable[[Json, Launch], Json] = command_and_args
    defaults: Json = field(default_factory=lambda: {"type": "stdio"})

    def add(self, text: str, launch: Launch) -> str:
        document = Document(text)
        old = _require_local(document.get((self.key, SERVER), dict))
        fields = {name: old.get(name, value) for name, value in self.defaults.items()}
        fields |= self.fields(old, launch)
        if not old:
            document.set((self.key, SERVER), fields)
        for name, value in fields.items():  # One by one, to keep fields that the user added.
            document.set((self.key, SERVER, name), value)
        return document.text

    def remove(self, text: str) -> str:
        document = Document(text)
        while SERVER in document.get((self.key,), dict):
            if _is_remote(document.get((self.key, SERVER), dict)):
                break
            document.remove((self.key, SERVER))
        return document.text

    def read(self, text: str) -> Command | None:
        return _command(Document(text).get((self.key, SERVER), dict))


class TomlServer:
    def add(self, text: str, launch: Launch) -> str:
        old = _require_local(toml_servers.entry(text, SERVER))
        fields = command_and_args(old, launch)
        if launch.secrets and isinstance(kept := old.get("env_vars", []), list):
            fields["env_vars"] = kept + [name for name in launch.secrets if name not in kept]
        return toml_servers.with_server(text, SERVER, fields)

    def remove(self, text: str) -> str:
        is_remote = _is_remote(toml_servers.entry(text, SERVER))
        return text if is_remote else toml_servers.without_server(text, SERVER)

    def read(self, text: str) -> Command | None:
        return _command(toml_servers.entry(text, SERVER))


def _environment(old: Json, name: str, variables: Mapping[str, str]) -> Json:
    if not isinstance(given := old.get(name, {}), dict) or not (given or variables):
        return {}
    return {name: {k: v for k, v in given.items() if k not in PINNED_VARIABLES} | dict(variables)}


def _is_remote(entry: Json) -> bool:
    return "url" in entry or "httpUrl" in entry


def _require_local(entry: Json) -> Json:
    if _is_remote(entry):
        raise InvalidInputError(f"it has a remote server named {SERVER} already")
    return entry


def _command(entry: Json) -> Command | None:
    if not (words := command_words(entry)):
        return None
    named = entry["env_vars"] if isinstance(entry.get("env_vars"), list) else []
    variables = {str(name): f"${name}" for name in named}
    variables |= obj(entry.get("env") or entry.get("environment"))
    return Command(words, {name: str(value) for name, value in variables.items()})


def command_words(entry: Json) -> list[str]:
    """Return an entry's `command`, which may be a list, and then its `args`."""
    given: list[Any] = [entry.get("command"), entry.get("args")]
    lists = (part if isinstance(part, list) else [part] for part in given if part is not None)
    return [str(word) for words in lists for word in words]
