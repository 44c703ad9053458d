"""How far each chat has been captured. A bookmark only saves time, and can always be deleted."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from harkback.storage import files
from harkback.transcripts.capture.excerpts import Place
from harkback.vscode import disk

_SECONDS_KEPT = 30 * 86_400


class Anchor(NamedTuple):
    """The first turn after a bookmark's place. A store that has it has all the earlier ones."""

    source: str
    chat: str
    id: str
    part: str


@dataclass(kw_only=True)
class Bookmark:
    place: Place = field(default_factory=Place)
    anchor: Anchor | None = None
    turns: int = 0
    """How many messages followed the place, the anchor among them."""
    project: str | None = None
    titles: list[str] = field(default_factory=list)
    """Digests of the titles that were seen, since an agent repeats them."""
    has_new_title: bool = False
    sub_agents: dict[str, str] = field(default_factory=dict)
    """The size and time that each sub-agent's file had when it was imported."""

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            saved = json.loads(file.read_bytes())
            anchor = saved["anchor"] and Anchor(*saved["anchor"])
            return cls(**saved | {"place": Place(**saved["place"]), "anchor": anchor})
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return cls()

    def save(self, file: Path) -> None:
        if not file.exists():
            _delete_old(file.parent)
        disk.write(file, json.dumps(asdict(self)).encode())


def _delete_old(folder: Path) -> None:
    for file in folder.glob("*"):
        with suppress(FileNotFoundError):  # Another hook came first.
            if file.stat().st_mtime < time.time() - _SECONDS_KEPT:
                files.delete(file)
