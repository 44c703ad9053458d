"""What the networks are fitted on: a part of each public set, and our own scopes."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from eval.fit.planting import planted_scopes
from harkback import HarkbackError, Ranking
from harkback.evaluation.benchmark import MEMORY, Question, Scope, Session
from harkback.evaluation.datasets.beir import load_beir
from harkback.evaluation.datasets.catalogue import find_sets, load_set
from harkback.evaluation.datasets.everyday import load_everyday
from harkback.indexes.text.analysis import query_terms
from harkback.indexes.text.english import STOP_WORDS
from harkback.models.spec import DEFAULT_EMBEDDER
from harkback.retrieval.query import wording

OWN_SCOPES = Path(__file__).with_name("scopes")
SMALL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The scopes to fit on, and the questions that each training step draws from them.
_PUBLIC = {
    "locomo": ([slice(5)], 24),
    "beam": ([slice(10)], 16),
    "longmemeval": ([slice(30), slice(93, None)], 12),
    "memora": ([slice(3, 8)], 3),
    "prefeval": ([slice(8)], 1),
}
_SCIFACT_QUERIES = 400
_TINY_SIZES = (1, 2, 4, 8, 16, 32)
_LOOKUP_FORMS = ("what did we say about {}?", "anything on {}", "find the message with {}")
_ORDERS = (
    *("commit this", "push it", "undo that", "try again", "keep going", "show me the diff"),
    *("rerun it", "fix the warnings", "tidy the imports", "add a comment", "make it shorter"),
    *("start over", "summarise that", "open a pull request", "rename the variable", "next step"),
)
_PLAIN_CATEGORIES = ("fact", "update", "planted", "unrelated")
_SWITCHES = ("neighbours", "sessions", "roles", "authors", "dates", "exact", "repeats")


@dataclass(frozen=True)
class Source:
    name: str
    data_set: str
    """Sources of one data set are left out together."""
    scopes: Sequence[Scope]
    draws: int
    embedder: str = DEFAULT_EMBEDDER


def required_sets(data: Path, names: Iterable[str]) -> dict[str, Path]:
    paths = find_sets(data)
    if missing := set(names) - paths.keys():
        raise HarkbackError(f"{data} lacks {', '.join(sorted(missing))}.")
    return paths


def fitted_part(name: str, path: Path) -> list[Scope]:
    return [scope for part in _PUBLIC[name][0] for scope in load_set(name, path, part).scopes]


def sources(data: Path) -> Iterator[Source]:
    paths = required_sets(data, [*_PUBLIC, "scifact"])
    own = load_everyday(OWN_SCOPES).scopes
    english = [*_with_strangers([scope for scope in own if scope.language == "en"])]
    foreign = [scope for scope in own if scope.language != "en"]
    yield Source("own", "own", [scope for scope in english if scope.kind != "people"], 30)
    yield Source("own, people", "own", [scope for scope in english if scope.kind == "people"], 8)
    yield Source("own, with memories", "own", [*map(_with_memories, english[::2])], 6)
    planted = [*planted_scopes(english)]
    yield Source("own, planted", "own", planted, 10)
    varied = [_varied(scope, lookups=1) for scope in planted]
    yield Source("own, planted, varied", "own", varied, 4)
    yield Source("own, planted, small model", "own", varied[::3], 2, SMALL_EMBEDDER)
    yield Source("own, varied", "own", [_varied(scope) for scope in english], 8)
    yield Source("own, tiny", "own", [t for scope in english for t in _tiny(scope)], 8)
    yield Source("own, foreign", "own", foreign, 2)
    yield Source("own, small model", "own", [*map(_varied, english[::2])], 3, SMALL_EMBEDDER)
    tiny = [t for scope in english[::2] for t in _tiny(scope)]
    yield Source("own, tiny, small model", "own", tiny, 3, SMALL_EMBEDDER)
    mixed = [*foreign, *english[1::6], *(t for scope in foreign for t in _tiny(scope))]
    yield Source("own, multilingual model", "own", mixed, 5, _MULTILINGUAL_EMBEDDER)
    for name, (_, draws) in _PUBLIC.items():
        scopes = fitted_part(name, paths[name])
        yield Source(name, name, scopes, draws)
        if name in ("locomo", "beam"):
            yield Source(f"{name}, varied", name, [_varied(scope) for scope in scopes], 2)
        if name == "locomo":
            yield Source("locomo, small model", name, scopes[:3], 2, SMALL_EMBEDDER)
    scifact = load_beir(paths["scifact"], slice(_SCIFACT_QUERIES), "train")
    yield Source("scifact", "scifact", scifact.scopes, 3)


def _with_strangers(scopes: Sequence[Scope]) -> Iterator[Scope]:
    """Add prompts that have no answer: orders, and those meant for the other kind of scope."""
    for scope in scopes:
        draw = random.Random(scope.name)
        other = draw.choice([each for each in scopes if each.kind != scope.kind])
        said = {term for turn in scope.turns for term in query_terms(turn.text)}
        queries = [
            *draw.sample(_ORDERS, 2),
            *draw.sample([q.query for q in other.questions if q.category == "fact"], 3),
            *(q.query for q in _lookups(other, draw, 6) if not said >= set(query_terms(q.query))),
        ]
        strangers = [Question(query, query, "stranger", {"record": {}}) for query in queries]
        yield replace(scope, questions=[*scope.questions, *strangers])


def _with_memories(scope: Scope) -> Scope:
    """Turn some labelled turns into memories of just their quotes, as an agent would save them."""
    draw, quotes = random.Random(scope.name), dict[str, dict[str, None]]()
    for question in scope.questions:
        for quote, id in (*question.quotes.items(), *question.outdated.items()):
            quotes.setdefault(id, {})[quote] = None
    saved = {id: ". ".join(each) for id, each in quotes.items() if draw.random() < 0.3}
    sessions = [
        replace(
            session,
            turns=[
                replace(turn, role=MEMORY, text=saved[turn.id]) if turn.id in saved else turn
                for turn in session.turns
            ],
        )
        for session in scope.sessions
    ]
    return replace(scope, sessions=sessions)


def _varied(scope: Scope, lookups: int | None = None) -> Scope:
    """Ask by keywords alone, or with a leg or switches off. Add searches by a record's words."""
    draw = random.Random(scope.turns[0].text)
    questions = []
    for question in [*scope.questions, *_lookups(scope, draw, lookups or len(scope.turns) // 5)]:
        share_off = draw.choice([0, 0, 0, 0, 0.2, 0.6, 1])
        arguments = {
            "mode": draw.choice([*["hybrid"] * 4, "keyword", "keyword", "vector"]),
            "ranking": Ranking(
                **{name: draw.random() >= share_off for name in _SWITCHES}, fusion="rrf"
            ),
        }
        is_shortened = question.category in _PLAIN_CATEGORIES and draw.random() < 0.3
        query = _keywords(question.query) if is_shortened else question.query
        arguments = {**question.arguments, **arguments}
        questions.append(replace(question, query=query, arguments=arguments))
    return replace(scope, questions=questions)


def _keywords(query: str) -> str:
    """Shorten a question as an agent does for a search tool, if that leaves a few words."""
    words = [word for word in wording.words(query) if word not in STOP_WORDS]
    return " ".join(words) if 1 < len(words) <= 4 else query


def _lookups(scope: Scope, draw: random.Random, count: int) -> Iterator[Question]:
    """Search by a few words of a record, as agents do, and now and then by its date too."""
    turns = [(t, s.at, set(query_terms(t.text))) for s in scope.sessions for t in s.turns]
    for number in range(count):
        turn, at, _ = draw.choice(turns)
        words = turn.text.split()[:200]
        if draw.random() < 0.85 or turn.text.endswith("?"):
            words = [w.strip(".,!?") for w in words if w[3:] and w.lower() not in STOP_WORDS]
            start = draw.randrange(max(len(words), 1))
            words = words[start : start + draw.choice([1, 1, 2, 2, 3, 4])]
        asked = set(query_terms(query := " ".join(words[:25])))
        gold = {each.id: when for each, when, held in turns if asked <= held}
        if len(gold) > 2 and draw.random() < 0.7:
            form = draw.choice(["in %B %Y", "on %d %B %Y"])
            query += f" {at:{form}}"
            gold = {id: when for id, when in gold.items() if f"{when:{form}}" == f"{at:{form}}"}
        elif draw.random() < 0.3:
            query = draw.choice(_LOOKUP_FORMS).format(query)
        if asked:
            yield Question(f"lookup:{number}", query, "lookup", {"record": dict.fromkeys(gold, 1)})


def _tiny(scope: Scope) -> Iterator[Scope]:
    """Cut scopes of a few records out of one, as a new user has, some of saved memories alone."""
    draw = random.Random(scope.turns[0].text)
    gold = {id for question in scope.questions for id in question.gold["record"]}
    for size in draw.sample(_TINY_SIZES, 3):
        as_memories = draw.random() < 0.5
        if as_memories:
            facts = [turn.id for turn in scope.turns if turn.id in gold]
            kept = set(draw.sample(facts, min(size, len(facts))))
        else:
            start = draw.randrange(max(len(scope.turns) - size, 1))
            kept = {turn.id for turn in scope.turns[start : start + size]}
        sessions = [
            Session(session.id, session.at, turns)
            for session in scope.sessions
            for chosen in [[turn for turn in session.turns if turn.id in kept]]
            if (turns := [replace(t, role=MEMORY) for t in chosen] if as_memories else chosen)
        ]
        questions = []
        for question in scope.questions:
            # With its replacement gone, an outdated statement is the answer.
            found = [id for id in question.gold["record"] if id in kept]
            found = found or [id for id in question.outdated_ids if id in kept]
            if found or draw.random() < 0.2:
                questions.append(replace(question, gold={"record": dict.fromkeys(found, 1)}))
        tiny = _varied(replace(scope, sessions=sessions, questions=questions), lookups=3)
        yield _signed(tiny, draw) if draw.random() < 0.3 else tiny


def _signed(scope: Scope, draw: random.Random) -> Scope:
    """Name the person in their turns and in every query, to show that a name is no evidence."""
    name = draw.choice(["Maya", "Jonas", "Priya", "Tunde", "Elena", "Wei"])
    sessions = [
        replace(
            each, turns=[replace(t, author=name) if t.role == "user" else t for t in each.turns]
        )
        for each in scope.sessions
    ]
    questions = [replace(q, query=f"{name}: {q.query}") for q in scope.questions]
    return replace(scope, sessions=sessions, questions=questions)
