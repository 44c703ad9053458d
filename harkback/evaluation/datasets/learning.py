"""Chats in which each message is labelled with the facts that `Store.learn` should find in it."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

from harkback.evaluation.datasets.common import ROLES, new_id
from harkback.evaluation.reading import Value, read_json

BUILT_IN = Path(__file__).with_name("learning.json")


@dataclass(frozen=True, eq=False)
class Label:
    """A fact that a message states."""

    words: list[str]
    topic: str | None
    """It replaces the case's previous label with this topic."""
    since: tuple[date, date] | None
    """The first and last day on which it may have become true."""
    optional: bool

    def fits(self, text: str) -> bool:
        """Return whether the text has one alternative of every key word, at the start of a word."""
        return all(
            any(re.search(_pattern(each), _plain(text) + " ") for each in word.split("|"))
            for word in self.words
        )


@dataclass(frozen=True, eq=False)
class Turn:
    text: str
    role: str
    author: str | None
    at: datetime
    labels: list[Label]


@dataclass(frozen=True)
class Case:
    name: str
    sessions: list[list[Turn]]


def _plain(text: str) -> str:
    return text.casefold().replace("’", "'").replace("n't", " not")


def _pattern(word: str) -> str:
    # Only ASCII marks the start of a word, since some scripts have no spaces.
    return r"(?<![a-z0-9])" + re.escape(_plain(word).lstrip()) + r"(?!\d)" * word[-1].isdigit()


def load_cases(path: Path = BUILT_IN) -> list[Case]:
    listed = read_json(path)["cases"]
    cases: dict[str, Case] = {}
    for entry in _some(listed, "cases"):
        _fields(entry, "name", "sessions")
        name = new_id(entry["name"], cases)
        sessions = [_session(each) for each in _some(entry["sessions"], "sessions")]
        cases[name] = Case(name, sorted(sessions, key=lambda turns: turns[0].at))
    return list(cases.values())


def _some(listed: Value, what: str) -> list[Value]:
    if not (items := listed.items()):
        raise listed.expected(f"one or more {what}")
    return items


def _fields(entry: Value, *known: str) -> dict[str, Value]:
    """Refuse other fields, since a mistyped one would change the score unseen."""
    for name in entry.fields():
        if name not in (*known, "comment"):
            raise entry.error(f"{name[:60]!r} is not a field. Use {', '.join(known)}.")
    return entry.fields()


def _session(entry: Value) -> list[Turn]:
    _fields(entry, "date", "turns")
    start, turns = entry["date"].time(), _some(entry["turns"], "turns")
    return [_turn(turn, start + timedelta(minutes=n)) for n, turn in enumerate(turns)]


def _turn(entry: Value, at: datetime) -> Turn:
    if isinstance(entry.raw, str):
        return Turn(entry.words(), "user", None, at, [])
    fields = _fields(entry, "text", "role", "author", "facts")
    if (role := fields["role"].label() if "role" in fields else "user") not in ROLES:
        raise fields["role"].expected(f"one of {', '.join(ROLES)}")
    labels = [_label(each) for each in fields["facts"].items()] if "facts" in fields else []
    if labels and role != "user":
        raise entry.error('only a user\'s messages are read. Remove "facts" from this one.')
    author = fields["author"].label() if "author" in fields else None
    return Turn(entry["text"].words(), role, author, at, labels)


def _label(entry: Value) -> Label:
    fields = _fields(entry, "words", "topic", "since", "optional")
    words = _some(entry["words"], "key words")
    for word in words:
        if not all(map(str.strip, word.text().split("|"))):
            raise word.expected("a key word, or several with | between them")
    return Label(
        words=[word.text() for word in words],
        topic=fields["topic"].label() if "topic" in fields else None,
        since=_days(fields["since"]) if "since" in fields else None,
        optional="optional" in fields and fields["optional"].flag(),
    )


def _days(value: Value) -> tuple[date, date]:
    days = [each.time().date() for each in value.one_or_many()]
    if len(days) not in (1, 2) or days[0] > days[-1]:
        raise value.expected("a day, or [first day, last day]")
    return days[0], days[-1]
