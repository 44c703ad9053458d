"""BEAM (Tavakoli et al. 2025): very long chats with an assistant, with probing questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from harkback.evaluation.benchmark import Benchmark, Question, Scope, Session
from harkback.evaluation.datasets.common import EVERYTHING, chat_turn, counted
from harkback.evaluation.folders import JsonFolder
from harkback.evaluation.reading import Value

_DATE = "%B-%d-%Y"
# The generator left its place in the chat's plan at the end of some messages.
_PLAN_MARK = re.compile(r"\s*->->[^\n]*\s*\Z")


def load_beam(path: Path, part: slice = EVERYTHING) -> Benchmark:
    """Load one scope for each chat in a folder or an archive. `part` slices the chats."""
    folder, scopes = JsonFolder(path), []
    left_out: Counter[str] = Counter()
    for file in folder.find("probing_questions/probing_questions.json")[part]:
        chat = file.parent.parent
        sessions, turn_ids = _sessions(folder.read(chat / "chat.json"))
        now = sessions[-1].turns[-1].at or sessions[-1].at
        name = "/".join(chat.parts[-2:])
        questions = _questions(name, folder.read(file), turn_ids, now, left_out)
        scopes.append(Scope(sessions, list(questions), name))
    return Benchmark("BEAM", scopes, [("record", "recall")], counted(left_out))


def _sessions(chat: Value) -> tuple[list[Session], dict[str, list[str]]]:
    """Return a session for each batch, and the turns that carry each of the chat's ids."""
    batches = [
        (batch, [message for group in batch["turns"].items() for message in group.items()])
        for batch in chat.items()
    ]
    dates = (_anchor(value) for batch, messages in batches for value in (batch, *messages))
    if (at := next(filter(None, dates), None)) is None:
        raise chat.error('nothing has a "time_anchor". Give the first message one.')
    sessions = []
    turn_ids: dict[str, list[str]] = defaultdict(list)
    for number, (batch, messages) in enumerate(batches, 1):
        at, turns = _anchor(batch) or at, []
        for message in messages:
            at, id = _anchor(message) or at, message["id"].label()
            copies = turn_ids[id]
            turn = chat_turn(f"{id}#{len(copies) + 1}" if copies else id, message)
            if turn and (text := _PLAN_MARK.sub("", turn.text)).strip():
                turns.append(replace(turn, text=text, at=at))
                copies.append(turn.id)
        if turns:
            sessions.append(Session(f"batch-{number}", turns[0].at or at, turns))
    if not sessions:
        raise chat.error("no message has text. Check that this is the right file.")
    return sessions, turn_ids


def _anchor(value: Value) -> datetime | None:
    return anchor.time(_DATE) if (anchor := value.get("time_anchor")) else None


def _ids(sources: Value | None) -> list[str]:
    return [value.label() for value in sources.walk() if value.is_single] if sources else []


def _questions(
    name: str,
    probes: Value,
    turn_ids: Mapping[str, list[str]],
    now: datetime,
    left_out: Counter[str],
) -> Iterator[Question]:
    def turns(sources: Value | None) -> list[str]:
        return list(dict.fromkeys(turn for id in _ids(sources) for turn in turn_ids.get(id, ())))

    for category, entries in probes.fields().items():
        for number, entry in enumerate(entries.items()):
            id, query = f"{name}:{category}:{number}", entry["question"].words()
            sources = entry.get("source_chat_ids")
            absent = [id for id in _ids(sources) if not turn_ids.get(id)]
            left_out["Sources that name no message ignored"] += len(absent)
            if category == "abstention":
                yield Question(id, query, category, {}, {"now": now}, expects_nothing=True)
            elif sources and (gold := turns(sources)):
                labelled = sources.fields() if isinstance(sources.raw, dict) else {}
                current = turns(labelled.get("updated_info"))
                old = [t for t in turns(labelled.get("original_info")) if t not in current]
                graded = dict.fromkeys(gold, 1)
                yield Question(
                    id, query, category, {"record": graded}, {"now": now}, outdated_ids=old
                )
            else:
                left_out["Questions whose sources name no message left out"] += 1
