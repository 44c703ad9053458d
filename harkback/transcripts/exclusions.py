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
from harkback.transcripts.projects import recorded_prefix


@dataclass(frozen=True)
class Exclusions:
    prefixes: Mapping[str, str]
    """Each folder, with its project's prefix, which outlasts it and covers its other clones."""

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
        """Return whether a folder is in an excluded one, or has the prefix of one."""
        if not self.prefixes:
            return False
        if folder and any(_is_inside(folder, excluded) for excluded in self.prefixes):
            return True
        return (prefix or (folder and recorded_prefix(folder))) in self.prefixes.values()

    def project_of(self, chat: Conversation) -> str | None:
        """Return the excluded project that a chat, or the one that delegated to it, belongs to."""
        if self.covers(chat.project, chat.prefix):
            return chat.project or chat.prefix
        return self.project_of(chat.parent) if chat.parent else None


def _is_inside(folder: str, other: str) -> bool:
    if not os.path.isabs(folder):
        return False
    is_share = folder.startswith(("//", "\\\\"))  # Resolving one can hang.
    return Path(folder if is_share else os.path.realpath(folder)).is_relative_to(other)


def _file() -> Path:
    return data_folder() / "excluded-projects.json"
