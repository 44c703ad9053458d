"""Harkback's hooks, as entries in each agent's settings."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

from harkback.errors import InvalidInputError
from harkback.interfaces.connect import launch as launching
from harkback.interfaces.connect.jsonc import Document
from harkback.interfaces.connect.launch import Launch, powershell_line, shell_line
from harkback.interfaces.connect.server_entries import command_words
from harkback.interfaces.hooks.agents import OPENCODE, Agent, Step
from harkback.textio.json_values import Json, obj

# Added to a hook's deadline to give the client's timeout, in case Python is slow to start.
_TIMEOUT_MARGIN_SECONDS = 5
_CODEX_LONGEST_END_SECONDS = 3  # It warns about any more, at every start.
_PLUGIN_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);\r?$", re.MULTILINE)


class Slot(NamedTuple):
    """The hook to install at one event."""

    agent: str
    event: str
    step: Step
    launch: Launch

    @property
    def words(self) -> list[str]:
        return self.launch.hook(self.agent)

    @property
    def timeout(self) -> int:
        return round(self.step.seconds) * self.launch.patience + _TIMEOUT_MARGIN_SECONDS


class Installed(NamedTuple):
    event: str
    place: tuple[str | int, ...]
    handler: Json

    @property
    def command(self) -> str | list[str]:
        """A line for the shell, or the words of a command that needs none."""
        if "args" in self.handler:
            return command_words(self.handler)
        own_shell = "powershell" if launching.IS_WINDOWS else "bash"
        return str(self.handler.get(own_shell) or self.handler.get("command"))

    def has(self, *words: str) -> bool:
        """Return whether the command holds these words, in a row."""
        line = self.command if isinstance(self.command, str) else shell_line(self.command)
        return f"{shell_line(['harkback', *words]).removeprefix('harkback')} " in f"{line} "


def claude_code_handler(slot: Slot) -> Json:
    """Use `args`, since no one line parses in both shells that it may use on Windows.

    Other agents load these hooks too, and give `command` alone to a shell. So where a line will
    do, it is used for a program whose name would not survive that.
    """
    program, *arguments = slot.words
    handler: Json = {"type": "command", "command": program, "args": arguments}
    if not launching.IS_WINDOWS and shlex.join(slot.launch.program) != program:
        handler = {"type": "command", "command": shlex.join(slot.words)}
    in_background = slot.step in (Step.CAPTURE, Step.CAPTURE_SUB_AGENT)
    return handler | {"timeout": slot.timeout} | ({"async": True} if in_background else {})


def codex_handler(slot: Slot) -> Json:
    timeout = _CODEX_LONGEST_END_SECONDS if slot.step is Step.END else slot.timeout
    return {"type": "command", "command": shell_line(slot.words), "timeout": timeout}


def gemini_handler(slot: Slot) -> Json:
    fields = {"command": shell_line(slot.words), "timeout": slot.timeout * 1000}
    return {"name": "harkback", "type": "command", **fields}


def copilot_handler(slot: Slot) -> Json:
    words = slot.launch.hook(slot.agent, "--event", slot.event)  # Its input does not say.
    lines = {"bash": shlex.join(words), "powershell": powershell_line(words)}
    return {"type": "command", **lines, "timeoutSec": slot.timeout}


def cursor_handler(slot: Slot) -> Json:
    return {"command": shell_line(slot.words), "timeout": slot.timeout}


@dataclass(frozen=True)
class JsonHooks:
    agent: Agent
    handler: Callable[[Slot], Json]
    is_flat: bool = False
    """Whether an event lists handlers, in a file with a version, or else groups of them."""

    def add(self, text: str, launch: Launch) -> str:
        document = Document(text)
        if self.is_flat and "version" not in document.get((), dict):
            document.set(("version",), 1)
        for event, step in self.agent.events.items():
            handler = self.handler(Slot(self.agent.name, event, step, launch))
            items = document.get(("hooks", event), list)
            places = [hook.place for hook in self._ours(event, items)]
            for place in reversed(places[1:]):
                self._remove(document, place)
            if places:
                document.set(places[0], handler)
            else:
                item = handler if self.is_flat else {"hooks": [handler]}
                document.set(("hooks", event, len(items)), item)
        return document.text

    def remove(self, text: str) -> str:
        document = Document(text)
        for hook in reversed(self.read(text)):
            self._remove(document, hook.place)
        return document.text

    def read(self, text: str) -> list[Installed]:
        events = Document(text).get(("hooks",), dict)
        return [hook for event, items in events.items() for hook in self._ours(event, items)]

    def _remove(self, document: Document, place: tuple[str | int, ...]) -> None:
        # A group that is left with only its matcher would be invalid.
        is_alone = not self.is_flat and len(document.get(place[:-1], list)) == 1
        document.remove(place[:-2] if is_alone else place)

    def _ours(self, event: str, items: object) -> Iterator[Installed]:
        ours = rf"""(?:^|[\s/\\'"])harkback(?:\.exe)?['"]? hook {self.agent.name}(?:\s|$)"""
        for place, handler in self._handlers(items):
            if re.search(ours, " ".join([*command_words(handler), str(handler.get("bash"))])):
                yield Installed(event, ("hooks", event, *place), handler)

    def _handlers(self, items: object) -> Iterator[tuple[tuple[str | int, ...], Json]]:
        for number, item in enumerate(items if isinstance(items, list) else ()):
            if self.is_flat:
                yield (number,), obj(item)
            elif isinstance(group := obj(item).get("hooks"), list):
                yield from (((number, "hooks", n), obj(one)) for n, one in enumerate(group))


class OpenCodePlugin:
    """OpenCode's hooks are JavaScript, so they get a file of their own that runs the command."""

    agent = OPENCODE

    def add(self, text: str, launch: Launch) -> str:
        if text.strip() and not _PLUGIN_COMMAND.search(text):
            raise InvalidInputError("it is not Harkback's plugin")
        source = resources.files(__package__).joinpath("opencode_plugin.js").read_text("utf-8")
        line = f"const COMMAND = {json.dumps(launch.hook(self.agent.name))};"
        return _PLUGIN_COMMAND.sub(lambda _: line, source)

    def remove(self, text: str) -> str:
        return "" if _PLUGIN_COMMAND.search(text) else text

    def read(self, text: str) -> list[Installed]:
        if not (found := _PLUGIN_COMMAND.search(text)):
            return []
        return [Installed(event, (), {"args": json.loads(found[1])}) for event in self.agent.events]
