"""The changes that a command would make to one workspace. Making a plan writes nothing."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harkback.core.results import Result
from harkback.errors import StoreError
from harkback.vscode import database
from harkback.vscode.files import as_json
from harkback.vscode.locations import Workspace
from harkback.vscode.problems import Problem

_SESSION_OR_COPY = re.compile(r"(.+)\.jsonl?\Z|(.+?)\.(?:json|bak|backup)", re.DOTALL)


@dataclass(frozen=True)
class Step(Result):
    kind: str
    workspace: str
    session: str | None
    found: str
    action: str
    automatic: bool


class Plan:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.steps: list[Step] = []
        self.notes: list[str] = []
        # Each file's new content, or the file to take it from, or None to delete it.
        self.files: dict[Path, bytes | Path | None] = {}
        # Sizes and mtimes, taken before any read so that `is_current` notices every later change.
        self.stamps = _stamps(workspace)
        self.session_files = {path.stem: path for path in workspace.session_files()}
        self._by_session: dict[str, list[Path]] = {}
        for path in self.stamps:
            if named := _SESSION_OR_COPY.match(path.name):
                self._by_session.setdefault(named[1] or named[2], []).append(path)
        self.database_error: StoreError | None = None
        self.stored: dict[str, str] = {}
        try:
            self.stored = database.read_values(workspace.database)
        except StoreError as error:
            self.database_error = error
        self.values = dict(self.stored)

    @property
    def changed_values(self) -> dict[str, str | None]:
        before, after = self.stored, self.values
        return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}

    @property
    def changes_anything(self) -> bool:
        return bool(self.files or self.changed_values)

    def is_current(self) -> bool:
        return _stamps(self.workspace) == self.stamps and (
            self.database_error is not None
            or database.read_values(self.workspace.database) == self.stored
        )

    def report(self, session: str | None, *problems: Problem) -> None:
        for kind, found, action, automatic in problems:
            self.steps.append(Step(kind, self.workspace.id, session, found, action, automatic))

    def value(self, key: str) -> Any:
        return database.parsed(self.values.get(key))

    def set_value(self, key: str, value: Any) -> None:
        if value != self.value(key):
            self.values[key] = as_json(value)

    def files_of(self, session: str) -> list[Path]:
        """Return a session's files in either format, and copies beside them such as `.json.bak`."""
        return list(self._by_session.get(session, ()))

    def copies_beside(self, path: Path) -> list[Path]:
        return [other for other in self.files_of(path.stem) if other != path]


def _stamps(workspace: Workspace) -> dict[Path, tuple[int, int]]:
    found = {path: path.stat() for path in workspace.files()}
    return {path: (status.st_size, status.st_mtime_ns) for path, status in found.items()}
