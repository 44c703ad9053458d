"""When each agent's hooks last captured a chat, which the store cannot tell from an import."""

from datetime import UTC, datetime
from pathlib import Path

from harkback.core.location import data_folder
from harkback.interfaces.connect.stores import file_name


def record(agent: str, store: str, prefix: str) -> None:
    (folder := _folder(agent, store)).mkdir(parents=True, exist_ok=True)
    (folder / file_name(prefix)).touch()


def last(agent: str, store: str, prefix: str | None) -> datetime | None:
    """Return the time of the last capture in a project, or in any project for None."""
    files = _folder(agent, store).glob(file_name(prefix) if prefix else "*")
    return max((datetime.fromtimestamp(f.stat().st_mtime, UTC) for f in files), default=None)


def _folder(agent: str, store: str) -> Path:
    return data_folder() / "captures" / file_name(agent, store)
