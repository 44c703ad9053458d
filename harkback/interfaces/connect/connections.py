"""One client's connection, in a project or for the user: what it is, and how to change it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harkback.interfaces.connect import changes, token_files
from harkback.interfaces.connect.changes import Change
from harkback.interfaces.connect.clients import CLIENTS, Client, ConfigFile, Paths
from harkback.interfaces.connect.hook_entries import Installed
from harkback.interfaces.connect.launch import Launch
from harkback.interfaces.connect.server_entries import Command


@dataclass(frozen=True)
class Connection:
    client: Client
    project: Path | None
    """None for the user's own files, which hold for every project."""

    @classmethod
    def possible(cls, project: Path | None) -> list[Self]:
        return [cls(client, project) for client in CLIENTS.values() if project or client.for_user]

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

    def sharing(self) -> list[Client]:
        """Return the other connected clients that take their server from the same file."""
        return [
            other.client
            for other in self.possible(self.project)
            if other != self and other.paths.server == self.paths.server and other.hooks()
        ]

    def plan_connect(self, launch: Launch) -> list[Change]:
        return [changes.plan_connect(file, launch) for file in self.client.files(self.project)]

    def plan_disconnect(self) -> list[Change]:
        files = self._every_file()
        if self.sharing():
            files = [file for file in files if file.path != self.paths.server]
        return [changes.plan_disconnect(file) for file in files]

    def delete_unused_tokens(self) -> None:
        """A shared file may name the token of another client, so look at all of them."""
        every = self.possible(self.project)
        if saved := [f for one in every for f in token_files.saved(one.client.name, self.project)]:
            texts = [changes.text_of(file.path) for one in every for file in one._every_file()]  # noqa: SLF001
            for file in saved:
                if not any(file.name in text for text in texts):
                    file.unlink()

    def _every_file(self) -> list[ConfigFile]:
        files = self.client.files(self.project)
        others = [self.project / name for name in self.client.other_servers if self.project]
        others = [path for path in others if path != self.paths.server and path.exists()]
        return files + [ConfigFile(path, [self.client.server]) for path in others]

    @staticmethod
    def _mentions_harkback(path: Path) -> bool:
        """So that a damaged file, of a client that was never connected, stops nothing."""
        return "harkback" in changes.text_of(path)
