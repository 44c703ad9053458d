"""Find the logs of a chat's sub-agents, given the chat's log and its id."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harkback.textio.json_values import obj
from harkback.transcripts.formats import claude_code, codex, cursor, gemini
from harkback.transcripts.recent import parsed_line

_DAYS = "[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9][0-9]"


def _of_codex(log: Path, id: str) -> Iterator[Path]:
    """Each is a later rollout in sessions/YEAR/MONTH/DAY, whose header names its parent."""
    days = (day for day in log.parent.parent.parent.parent.glob(_DAYS) if day >= log.parent)
    family = {id}
    for path in sorted(path for day in days for path in day.glob("rollout-*.jsonl")):
        with suppress(FileNotFoundError), path.open("rb") as file:  # Archiving moves one.
            header = obj(parsed_line(file.readline()).get("payload"))
            if codex.parent_of(header) in family:
                family.add(str(header.get("id")))
                yield path


# Copilot CLI's are in the chat's own log, and each of OpenCode's is captured as a chat.
FINDERS: dict[str, Callable[[Path, str], Iterable[Path]]] = {
    claude_code.SOURCE: lambda log, _: (log.with_suffix("") / "subagents").rglob("agent-*.jsonl"),
    codex.SOURCE: _of_codex,
    cursor.SOURCE: lambda log, _: (log.parent / "subagents").glob("*.jsonl"),
    gemini.SOURCE: lambda log, id: (log.parent / id).glob("*.jsonl"),
}
