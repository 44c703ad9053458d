"""The projects from which nothing is captured or imported, listed in the user's data folder."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harkback.core.location import data_folder
from harkback.errors import InvalidInputError
from harkback.memory.transfer.conversations import Conversation
from harkback.textio import decode
from harkback.transcripts.projects import main_checkout, recorded_prefix


@dataclass(frozen=True)
class Exclusions:
    prefixes: Mapping[str, str]
    """Each folder and its prefix, which covers other clones. It is blank under a home's `.git`."""

    @classmethod
    def saved(cls) -> Self:
        """Read the list. One that cannot be read raises, so that nothing is captured in error."""
        try:
            prefixes = json.loads(decode(_file().read_bytes()))
        except FileNotFoundError:
            return cls({})
        except ValueError:
            prefixes = None
        if not (isinstance(prefixes, dict) and all(type(p) is str for p in prefixes.values())):
            raise InvalidInputError(
                f"The list of excluded projects, {_file()}, is damaged. "
                "Delete it, and run `harkback exclude` again for each project."
            )
        return cls(prefixes)

    def save(self) -> None:
        from harkback.vscode import disk  # Hooks import this module, and never save.

        disk.write(_file(), json.dumps(self.prefixes, indent=2).encode())

    def covers(self, folder: str | None, prefix: str | None = None) -> bool:
        """Return whether a folder or its repository is in an excluded one, or has its prefix."""
        if not self.prefixes:
            return False
        if any(place.is_relative_to(one) for place in _places(folder) for one in self.prefixes):
            return True
        prefix = prefix or (folder and recorded_prefix(folder))
        return bool(prefix) and prefix in self.prefixes.values()

    def project_of(self, chat: Conversation) -> str | None:
        """Return the excluded project that a chat, or the one that delegated to it, belongs to."""
        folder = chat.project
        if chat.source == "notes" and os.path.isfile(chat.file):
            folder = os.path.dirname(os.path.abspath(chat.file))
        if self.covers(folder, chat.prefix):
            return folder or chat.prefix
        return self.project_of(chat.parent) if chat.parent else None


def _places(folder: str | None) -> list[Path]:
    if not (folder and os.path.isabs(folder)):
        return []
    if folder.startswith(("//", "\\\\")):  # Looking into a share can hang.
        return [Path(folder)]
    return [path := Path(os.path.realpath(folder)), main_checkout(path)]


def _file() -> Path:
    return data_folder() / "excluded-projects.json"
