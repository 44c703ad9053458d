"""A user's own questions about their own store, one JSON object on each line."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from harkback import Ranking, Record, Store
from harkback.errors import InvalidInputError, NotFoundError, shown
from harkback.evaluation.benchmark import Benchmark, Headlines, Question, Scope
from harkback.evaluation.blocks import folded
from harkback.evaluation.datasets.common import EVERYTHING, ROLES, counted, new_id, such_as
from harkback.evaluation.reading import Problems, Value, read_entries
from harkback.evaluation.search import MAX_K

_GOLD = ("records", "quotes", "sessions")


def _texts(value: Value) -> list[str]:
    return [item.text() for item in value.one_or_many()]


def _object(value: Value) -> dict[str, object]:
    return {name: member.raw for name, member in value.fields().items()}


# The fields that go to `Store.recall` under their own names.
_ARGUMENTS: dict[str, Callable[[Value], Any]] = {
    "prefix": _texts,
    "session": Value.text,
    "kind": _texts,
    "role": _texts,
    "author": _texts,
    "type": _texts,
    "tags": _texts,
    "since": Value.time,
    "until": Value.time,
    "metadata": _object,
    "where": lambda value: value.raw,  # Here null is a value to look for.
    "chat_id": Value.label,
    "now": Value.time,
}
_FIELDS = (
    "query",
    *_GOLD,
    "nothing",
    "outdated",
    "recent",
    "id",
    "category",
    "comment",
    *_ARGUMENTS,
)


def load_questions(path: Path, store: Store, part: slice = EVERYTHING) -> Benchmark:
    """Load questions, checking each label against the store: a stale one would score as a miss."""
    entries = list(read_entries(path))
    if not any(isinstance(entry, Value) and isinstance(entry.raw, dict) for entry in entries):
        entries, part = entries[:1], EVERYTHING  # Another kind of file, so one error says it all.
    return _benchmark(path.name, entries, store, part)


def given_questions(entries: Sequence[object], store: Store, part: slice = EVERYTHING) -> Benchmark:
    """Load what the lines of a question file would hold. Times may be dates or datetimes."""
    values = [_as_json(entry, f"Question {n}") for n, entry in enumerate(entries, 1)]
    return _benchmark("Your questions", values, store, part)


def _as_json(entry: object, source: str) -> Value | InvalidInputError:
    def plain(value: object) -> object:
        if not isinstance(value, date | Mapping):
            raise TypeError(f"it holds a value {shown(value)}")
        return value.isoformat() if isinstance(value, date) else dict(value)

    try:
        return Value(json.loads(json.dumps(entry, default=plain)), source)
    except (TypeError, ValueError, RecursionError) as error:
        return InvalidInputError(f"{source}: {error}. Give only what JSON can hold, and times.")


def _benchmark(
    name: str, entries: Sequence[Value | InvalidInputError], store: Store, part: slice
) -> Benchmark:
    reader, questions = _Reader(store), []
    for number, entry in list(enumerate(entries, 1))[part]:
        with reader.problems.noting():
            if isinstance(entry, InvalidInputError):
                raise entry
            questions.append(reader.question(number, entry))
    reader.problems.check()
    headlines: Headlines = (("record", "recall"), ("session", "recall"))
    hidden = [question.id for question in questions if _hides_an_answer(store, question)]
    what = f"Questions whose filters rule out one of their records{such_as(hidden)}"
    notes = counted({what: len(hidden)})
    return Benchmark(name, [Scope([], questions)], headlines, notes, reader.texts)


def _hides_an_answer(store: Store, question: Question) -> bool:
    """Only a record given by its id can be hidden, since a quote is looked up with the filters."""
    filters = {name: v for name, v in question.filters.items() if name not in ("prefix", "session")}
    by_id = question.gold["record"].keys() - question.quotes.values() if filters else set()
    sessions = {store.get(id).session for id in by_id}
    seen = {r.id for name in sessions for r in store.records(limit=None, session=name, **filters)}
    return not by_id <= seen


class _Reader:
    """Reads on after a mistake. A question's labels wait only for its query and its filters."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ids: set[str] = set()
        self.problems = Problems()
        self.texts: dict[str, str] = {}

    def question(self, number: int, entry: Value) -> Question:
        store, problems, fields = self._store, self.problems, entry.fields()
        id, category, nothing = "", "other", False
        with problems.noting():
            self._ids.add(id := new_id(entry.get("id") or Value(number, entry.source), self._ids))
        with problems.noting():
            category = fields["category"].label() if "category" in fields else category
        query, arguments = _request(store, entry, problems)
        ids, quotes, names, outdated = (
            fields[name].one_or_many() if name in fields else [] for name in (*_GOLD, "outdated")
        )
        with problems.noting():
            nothing = "nothing" in fields and fields["nothing"].flag()
            _check_labels(entry, nothing, bool(ids or quotes), bool(names), bool(outdated))
        quoted, old = (
            dict(problems.each(each, lambda v: (v.text(), _by_quote(store, v, arguments))))
            for each in (quotes, outdated)
        )
        records = [*problems.each(ids, lambda value: _by_id(store, value)), *quoted.values()]
        sessions = problems.each(names, lambda value: _session(store, value, query))
        for session in dict.fromkeys([*sessions, *(record.session for record in records)]):
            with problems.noting():
                _check_scope(entry, arguments, session)
        self.texts |= {record.id: record.text for record in records}
        if "recent" in fields and (recent := fields["recent"].items()):
            arguments["recent"] = problems.each(recent, _message)
        return Question(
            id,
            query,
            category,
            {"record": {record.id: 1 for record in records}, "session": dict.fromkeys(sessions, 1)},
            arguments,
            quotes={quote: record.id for quote, record in quoted.items()},
            outdated={quote: record.id for quote, record in old.items()},
            expects_nothing=nothing,
        )


def _check_labels(entry: Value, nothing: bool, records: bool, sessions: bool, old: bool) -> None:
    if nothing and (records or sessions):
        raise entry.error('"nothing" is true, but a right answer is given. Remove one of them.')
    if not (nothing or records or sessions):
        raise entry.error(
            'no right answer is given. Add "records", "quotes" or "sessions", or "nothing": true.'
        )
    if old and not records:
        raise entry.error('"outdated" needs what replaced it. Add "records" or "quotes".')


def _message(value: Value) -> dict[str, str]:
    if (role := value["role"].label()) not in ROLES:
        raise value["role"].expected(f"one of {', '.join(ROLES)}")
    return {"role": role, "text": value["text"].words()}


def _request(store: Store, entry: Value, problems: Problems) -> tuple[str, dict[str, Any]]:
    arguments = {}
    for name, value in entry.fields().items():
        with problems.noting():
            if name in _ARGUMENTS:
                arguments[name] = _ARGUMENTS[name](value)
            elif name not in _FIELDS:  # A misspelt filter would change the result silently.
                raise entry.error(f"{name[:60]!r} is not a field. Use {', '.join(_FIELDS)}.")
    query = entry["query"].words()
    with _with_position(entry):  # Let the store validate the arguments.
        store.recall(query, mode="keyword", k=1, **arguments)
    return query, arguments


def _by_id(store: Store, value: Value) -> Record:
    id = value.label()
    with _with_position(value):
        return store.get(id)


def _by_quote(store: Store, value: Value, arguments: dict[str, Any]) -> Record:
    quote = folded(value.words())
    with _with_position(value):
        hits = store.recall(quote, mode="keyword", k=MAX_K, ranking=Ranking.plain(), **arguments)
    matches = [hit for hit in hits if quote in folded(hit.text)]
    if not matches:
        raise value.error(
            f"no record that the question can see holds {quote[:60]!r}. Quote whole words from "
            "one, or check the filters, --store and --space."
        )
    if len(matches) > 1:
        raise value.error(
            f"{len(matches)} records hold {quote[:60]!r}. Quote more of the one that you mean, "
            'or give its id in "records".'
        )
    return matches[0]


def _session(store: Store, value: Value, query: str) -> str:
    name = value.words()
    with _with_position(value):
        # Recall finds the sessions that hold only memories.
        exists = store.session(name).messages() or store.recall(query, session=name, k=1)
    if not exists:
        raise value.error(
            f"the store has no session {name!r}. Give its whole name, or check --store and --space."
        )
    return name


def _check_scope(entry: Value, arguments: dict[str, Any], session: str) -> None:
    """Reject filters that exclude a gold session. A mistyped prefix would just score as a miss."""
    prefixes = tuple(f"{prefix.rstrip('/')}/" for prefix in arguments.get("prefix", ()))
    under_prefix = not prefixes or f"{session}/".startswith(prefixes)
    if not under_prefix or session != arguments.get("session", session):
        raise entry.error(
            f'an answer is in {session!r}, which "prefix" or "session" rules out. Correct one.'
        )


@contextmanager
def _with_position(value: Value) -> Iterator[None]:
    """Add the value's position in the file to the store's error message."""
    try:
        yield
    except (InvalidInputError, NotFoundError) as error:
        raise value.error(str(error)) from error
