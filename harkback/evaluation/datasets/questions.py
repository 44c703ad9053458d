"""A user's own questions about their own store, one JSON object on each line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harkback import Ranking, Record, Store
from harkback.errors import InvalidInputError, NotFoundError
from harkback.evaluation.benchmark import Benchmark, Headlines, Question, Scope
from harkback.evaluation.blocks import folded
from harkback.evaluation.datasets.common import EVERYTHING, ROLES, new_id
from harkback.evaluation.reading import Value, read_json_lines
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
    questions: dict[str, Question] = {}
    texts: dict[str, str] = {}
    for number, entry in list(enumerate(read_json_lines(path), 1))[part]:
        id = new_id(entry.get("id") or Value(number, entry.source), questions)
        query, arguments = _request(store, entry)
        ids, quotes, names, outdated = (
            value.one_or_many() if (value := entry.get(name)) else []
            for name in (*_GOLD, "outdated")
        )
        nothing = value.flag() if (value := entry.get("nothing")) else False
        _check_labels(entry, nothing, bool(ids or quotes), bool(names), bool(outdated))
        quoted, old = (
            {value.text(): _by_quote(store, value, arguments) for value in each}
            for each in (quotes, outdated)
        )
        records = [*(_by_id(store, value) for value in ids), *quoted.values()]
        sessions = [_session(store, value, query) for value in names]
        _check_scope(entry, arguments, [*sessions, *(record.session for record in records)])
        texts |= {record.id: record.text for record in records}
        if (recent := entry.get("recent")) and recent.items():
            arguments["recent"] = [_message(value) for value in recent.items()]
        questions[id] = Question(
            id,
            query,
            category.label() if (category := entry.get("category")) else "other",
            {"record": {record.id: 1 for record in records}, "session": dict.fromkeys(sessions, 1)},
            arguments,
            quotes={quote: record.id for quote, record in quoted.items()},
            outdated={quote: record.id for quote, record in old.items()},
            expects_nothing=nothing,
        )
    headlines: Headlines = (("record", "recall"), ("session", "recall"))
    return Benchmark(path.name, [Scope([], list(questions.values()))], headlines, (), texts)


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


def _request(store: Store, entry: Value) -> tuple[str, dict[str, Any]]:
    # A misspelt filter would otherwise change the result silently.
    if unknown := [name for name in entry.fields() if name not in _FIELDS]:
        raise entry.error(f"{unknown[0][:60]!r} is not a field. Use {', '.join(_FIELDS)}.")
    query = entry["query"].words()
    arguments = {name: read(v) for name, read in _ARGUMENTS.items() if (v := entry.get(name))}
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


def _check_scope(entry: Value, arguments: dict[str, Any], sessions: list[str]) -> None:
    """Reject filters that exclude a gold session. A mistyped prefix would just score as a miss."""
    prefixes = tuple(f"{prefix.rstrip('/')}/" for prefix in arguments.get("prefix", ()))
    for name in sessions:
        under_prefix = not prefixes or f"{name}/".startswith(prefixes)
        if not under_prefix or name != arguments.get("session", name):
            raise entry.error(
                f'an answer is in {name!r}, which "prefix" or "session" rules out. Correct one.'
            )


@contextmanager
def _with_position(value: Value) -> Iterator[None]:
    """Add the value's position in the file to the store's error message."""
    try:
        yield
    except (InvalidInputError, NotFoundError) as error:
        raise value.error(str(error)) from error
