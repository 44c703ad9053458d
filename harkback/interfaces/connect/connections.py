"""One client's connection, in a project or for the user: what it is, and how to change it."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

from harkback.core.location import data_folder
from harkback.interfaces.connect import changes, token_files
from harkback.interfaces.connect.changes import Change
from harkback.interfaces.connect.clients import CLIENTS, Client, ConfigFile, Paths
from harkback.interfaces.connect.hook_entries import Installed
from harkback.interfaces.connect.launch import Launch
from harkback.interfaces.connect.server_entries import Command
from harkback.interfaces.connect.stores import chosen_project, file_name
from harkback.storage import files
from harkback.transcripts.projects import worktrees


@dataclass(frozen=True)
class Connection:
    client: Client
    project: Path | None
    """None for the user's own files, which hold for every project."""

    @classmethod
    def possible(cls, project: Path | None) -> list[Self]:
        return [cls(client, project) for client in CLIENTS.values() if project or client.for_user]

    @classmethod
    def known(cls) -> list[Self]:
        """Return those that may exist: here, in each project once connected, and for the user."""
        noted = (os.fsdecode(mark.read_bytes()) for mark in _marks_folder().glob("*"))
        projects = [chosen_project(), *map(Path, sorted(filter(None, noted))), None]
        return [one for project in dict.fromkeys(projects) for one in cls.possible(project)]

    @property
    def paths(self) -> Paths:
        return self.client.paths(self.project)

    @property
    def arguments(self) -> str:
        """What names it to `connect` and `disconnect`, in the project's folder."""
        return self.client.name + " --user" * (self.project is None)

    def server(self) -> Command | None:
        with changes.editing(path := self.paths.server):
            return self.client.server.read(changes.text_of(path))

    def hooks(self) -> list[Installed]:
        path, hooks = self.paths.hooks, self.client.hooks
        if hooks is None or not self._mentions_harkback(path):
            return []
        with changes.editing(path):
            return hooks.read(changes.text_of(path))

    def exists(self) -> bool:
        if self.hooks():
            return True
        has_server = self._mentions_harkback(self.paths.server) and self.server()
        return bool(has_server) and not self.sharing()

    def sharing(self) -> list[Self]:
        """Return the other connections that take their server from the same file."""
        return [
            other
            for other in self.possible(self.project)
            if other != self and other.paths.server == self.paths.server and other.hooks()
        ]

    def hooks_agree_with(self, server: Sequence[str]) -> bool:
        """Return whether the hooks have the same store, prefixes and redaction as a server."""
        options = [
            pair for pair in pairwise(server) if pair[0] in ("--store", "--space", "--prefix")
        ]
        return all(
            all(hook.has(*option) for option in options)
            and hook.has("--space") == ("--space" in server)
            and hook.has("--no-redact") != ("--redact" in server)
            for hook in self.hooks()
        )

    def vouch(self) -> None:
        """Record the commands as those that `connect` wrote, and the project that has them."""
        for mark in self._marks():
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.write_bytes(os.fsencode(self.project or ""))

    def is_vouched_for(self) -> bool:
        """A clone or a pull can put any command into a project, under Harkback's name."""
        return self.project is None or all(mark.exists() for mark in self._marks())

    def _marks(self) -> set[Path]:
        commands = [self.server(), *(hook.command for hook in self.hooks())]
        names = (file_name(json.dumps(command, sort_keys=True)) for command in commands)
        return {_marks_folder() / name for name in names}

    def plan_connect(self, launch: Launch) -> list[Change]:
        return [changes.plan_connect(file, launch) for file in self.client.files(self.project)]

    def plan_disconnect(self) -> list[Change]:
        kept = {self.paths.server} if self.sharing() else set()
        for folder in worktrees(self.project) if self.project else ():
            other = Connection(self.client, folder)
            if other != self and other.paths.hooks == self.paths.hooks and other.server():
                kept.add(self.paths.hooks)
        return [changes.plan_disconnect(f) for f in self._every_file() if f.path not in kept]

    def delete_unused_tokens(self) -> None:
        """A shared file may name the token of another client, so look at all of them."""
        every = self.possible(self.project)
        if saved := [f for one in every for f in token_files.saved(one.client.name, self.project)]:
            texts = [changes.text_of(file.path) for one in every for file in one._every_file()]  # noqa: SLF001
            for file in saved:
                if not any(file.name in text for text in texts):
                    files.delete(file)

    def _every_file(self) -> list[ConfigFile]:
        own = self.client.files(self.project)
        others = [self.project / name for name in self.client.other_servers if self.project]
        others = [path for path in others if path != self.paths.server and path.exists()]
        return own + [ConfigFile(path, [self.client.server]) for path in others]

    @staticmethod
    def _mentions_harkback(path: Path) -> bool:
        """So that a damaged file, of a client that was never connected, stops nothing."""
        return "harkback" in changes.text_of(path)


def _marks_folder() -> Path:
    return data_folder() / "commands"
