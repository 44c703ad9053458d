"""The everyday format: short chats, and prompts whose answers are labelled by quoting them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from harkback.evaluation.benchmark import MEMORY, Benchmark, Question, Scope, Session, Turn
from harkback.evaluation.datasets.common import EVERYTHING, ROLES, new_id, oldest_first
from harkback.evaluation.folders import JsonFolder
from harkback.evaluation.reading import Problems, Value, read_json

KINDS = ("assistant", "coding", "people")
_WITHOUT_ANSWER = ("unrelated", "unanswerable", "ack")


def load_everyday(path: Path, part: slice = EVERYTHING) -> Benchmark:
    """Load the scopes of a file, or of every JSON file in a folder. `part` slices the scopes."""
    if path.is_dir():
        folder = JsonFolder(path)
        files = [folder.read(file) for file in folder.find("*.json")]
    else:
        files = [read_json(path)]
    scopes: dict[str, Scope] = {}
    problems = Problems()
    for entry in [entry for file in files for entry in file["scopes"].items()][part]:
        with problems.noting():
            name = new_id(entry["name"], scopes)
            scopes[name] = _scope(name, entry, problems)
    problems.check()
    return Benchmark("Everyday", list(scopes.values()), [("record", "recall")])


def _scope(name: str, entry: Value, problems: Problems) -> Scope:
    if (kind := entry["kind"].label()) not in KINDS:
        raise entry["kind"].expected(f"one of {', '.join(KINDS)}")
    sessions = oldest_first(_session(n, s) for n, s in enumerate(entry["sessions"].items(), 1))
    if not sessions:
        raise entry["sessions"].expected("one or more sessions with turns")
    turns, now = [turn for session in sessions for turn in session.turns], entry["now"].time()
    questions = []
    for number, question in enumerate(entry["questions"].items()):
        with problems.noting():
            questions.append(_question(f"{name}:{number}", question, turns, now, problems))
    language = value.label() if (value := entry.get("language")) else "en"
    current = profile.get("current") if (profile := entry.get("profile")) else None
    lasting = [quote.words() for quote in current.items()] if current else []
    return Scope(sessions, questions, name, kind, language, lasting)


def _session(number: int, entry: Value) -> Session:
    at = entry["date"].time()
    turns = [
        Turn(f"{number}:{n + 1}", **_said(turn, (*ROLES, MEMORY)), at=at + timedelta(minutes=n))
        for n, turn in enumerate(entry["turns"].items())
    ]
    return Session(str(number), at, turns)


def _said(turn: Value, roles: Sequence[str]) -> dict[str, str]:
    if not isinstance(turn.raw, list) or len(turn.raw) not in (2, 3):
        raise turn.expected("[role, text] or [role, text, author]")
    said = dict(zip(("role", "text", "author"), map(Value.words, turn.items()), strict=False))
    said["role"] = said["role"].strip().lower()
    if said["role"] not in roles:
        raise turn.items()[0].expected(f"one of {', '.join(roles)}")
    return said


def _question(
    id: str, entry: Value, turns: Sequence[Turn], now: datetime, problems: Problems
) -> Question:
    category = entry["category"].label()
    quotes = entry["quotes"].items()
    outdated = value.items() if (value := entry.get("outdated")) else []
    if quotes and category in _WITHOUT_ANSWER:
        raise entry["quotes"].expected(f"no quotes in the category {category}")
    if outdated and not quotes:
        raise entry.error('"outdated" is given without "quotes". Quote what replaced it.')
    arguments: dict[str, Any] = {"now": now}
    if (recent := entry.get("recent")) and recent.items():
        arguments["recent"] = [_said(turn, ROLES) for turn in recent.items()]
    current, old = (
        dict(problems.each(each, lambda quote: (quote.text(), _holder(quote, turns))))
        for each in (quotes, outdated)
    )
    gold = dict.fromkeys(current.values(), 1)
    return Question(
        id,
        entry["query"].words(),
        category,
        {"record": gold},
        arguments,
        quotes=current,
        outdated=old,
        outdated_ids=[id for id in dict.fromkeys(old.values()) if id not in gold],
        expects_nothing=not quotes,
    )


def _holder(quote: Value, turns: Sequence[Turn]) -> str:
    words = quote.words()
    if len(holders := [turn.id for turn in turns if words in turn.text]) != 1:
        raise quote.error(f"{len(holders)} turns hold {words[:60]!r}. Quote exactly one.")
    return holders[0]
