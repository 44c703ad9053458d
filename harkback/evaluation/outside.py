"""Run other people's retrievers: a TREC run in a file, or a function."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

from harkback.errors import InvalidInputError, shown
from harkback.evaluation.asking import Asker, Run
from harkback.evaluation.benchmark import Benchmark, Level, Question, Scope
from harkback.evaluation.corpus import Corpus, ranked_records
from harkback.evaluation.datasets.common import counted, such_as
from harkback.evaluation.search import MAX_K, RankedRecord, Search
from harkback.evaluation.systems import RUN, Retriever, System
from harkback.evaluation.trec import read_run, token
from harkback.retrieval.request import RecallOptions

# Given a scope, returns a function from one of its questions and a depth to ids, best first.
_Ranker = Callable[[Scope], Callable[[Question, int], Sequence[str]]]
_NAMES_FOR_K = ("k", "top_k", "topk", "limit", "n", "n_results", "num_results")
_SEE_IDS = "--export writes the questions and the corpus with their ids."


class OutsideRun(NamedTuple):
    run: Run
    level: Level
    """What its ids name."""
    notes: Sequence[str]


def run_outside(
    benchmark: Benchmark, scopes: Sequence[Scope], system: System, *, k: int
) -> OutsideRun:
    """Score whatever the system ranks. An id that matches nothing keeps its place, as a miss."""
    assert system.source is not None
    if isinstance(system.source, Path):
        ranker, oddities = _from_file(system.source, benchmark.questions)
    else:
        ranker, oddities = _from_function(system.source), {}
    asker = Asker(benchmark, [system], k)
    with asker.showing_progress():
        for scope in scopes:
            asker.ask(system, _search(scope, ranker(scope), system.mode == RUN), scope.questions)
    run = asker.run(system)
    level, unknown = _match_ids(benchmark, scopes, run)
    if unknown:
        what = f"Hits that are no {level} in their question's scope{such_as(unknown)}"
        oddities[what] = len(unknown)
    notes = [*counted(oddities), *_shallowness(scopes, run, level, k)]
    return OutsideRun(run, level, [f"{system.name}: {note}" for note in notes])


def _shallowness(scopes: Sequence[Scope], run: Run, level: Level, k: int) -> list[str]:
    """Say so if a system stops short of k, since it then loses through no fault of its ranking."""
    deepest = max(len(answer.rankings["record"]) for answer in run.answers)
    most = max(len(scope.turns if level == "record" else scope.sessions) for scope in scopes)
    is_shallow = 0 < deepest < min(k, most)
    return [f"It never gave more than {deepest} of the {k} hits that are scored."] * is_shallow


def _search(
    scope: Scope, rank: Callable[[Question, int], Sequence[str]], as_tokens: bool
) -> Search:
    known = {session.id: RankedRecord(session.id, session.id, "") for session in scope.sessions}
    known |= {record.id: record for record in ranked_records(scope)}
    if as_tokens:
        known |= {token(id): record for id, record in known.items()}
    return lambda question, k: [known.get(id, RankedRecord(id, id, "")) for id in rank(question, k)]


def _match_ids(benchmark: Benchmark, scopes: Sequence[Scope], run: Run) -> tuple[Level, list[str]]:
    """Tell whether the run ranks records or sessions, and list the ids that are not of those."""
    answers = dict(zip((question.id for question in benchmark.questions), run.answers, strict=True))
    strays: dict[Level, list[str]] = {"record": [], "session": []}
    returned = 0
    for scope in scopes:
        ids = [id for question in scope.questions for id in answers[question.id].rankings["record"]]
        records, sessions = {t.id for t in scope.turns}, {s.id for s in scope.sessions}
        strays["record"] += (id for id in ids if id not in records)
        strays["session"] += (id for id in ids if id not in sessions)
        returned += len(ids)
    level = min(strays, key=lambda level: len(strays[level]))
    if returned and len(strays[level]) == returned:
        example = next((turn.id for scope in scopes for turn in scope.turns), "")
        raise InvalidInputError(
            f"{run.system.name} ranks no id that its questions can see. It has "
            f"{shown(strays[level][0])}, and the corpus has ids like {example!r}. {_SEE_IDS}"
        )
    if level == "session" and level not in benchmark.scored:
        raise InvalidInputError(
            f"{run.system.name} ranks sessions, but no question has gold sessions. Rank records. "
            + _SEE_IDS
        )
    return level, strays[level]


def _from_file(path: Path, questions: Sequence[Question]) -> tuple[_Ranker, dict[str, int]]:
    run = read_run(path)
    spellings = {q.id: q.id for q in questions} | {token(q.id): q.id for q in questions}
    rankings = {spellings[id]: ranked for id, ranked in run.rankings.items() if id in spellings}
    unknown = [id for id in run.rankings if id not in spellings]
    if not rankings:
        raise InvalidInputError(
            f"{path} has none of these questions. It has {shown(unknown[0])}, and they have ids "
            f"like {token(questions[0].id)!r}. {_SEE_IDS}"
        )
    missing = [q.id for q in questions if q.id not in rankings and not q.expects_nothing]
    oddities = {
        f"Questions with no line, which score 0{such_as(missing)}": len(missing),
        f"Questions that were not asked, and are ignored{such_as(unknown)}": len(unknown),
        "Repeats of a document, which counts once with its best score": run.repeats,
        "Questions whose scores rise with the rank, though the highest counts first": run.backwards,
    }
    return (lambda scope: lambda question, k: rankings.get(question.id, ())[:k]), oddities


def _from_function(retriever: Retriever) -> _Ranker:
    """Call the retriever with the query, and with whichever other arguments it takes."""
    try:
        _, *parameters = inspect.signature(retriever).parameters.values()
    except ValueError:  # It takes nothing, which the call will say, or is written in C.
        parameters = []
    names = {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    takes_depth = any(_is_depth(second) for second in parameters[:1])
    depth = next((name for name in _NAMES_FOR_K if name in names), "k")

    def within(scope: Scope) -> Callable[[Question, int], Sequence[str]]:
        corpus = {"corpus": Corpus(scope)} if "corpus" in names else {}

        def rank(question: Question, k: int) -> Sequence[str]:
            offered = {**question.arguments, **({} if takes_depth else {depth: k})}
            taken = {key: value for key, value in offered.items() if takes_any or key in names}
            return _ids(retriever(question.query, *[k] * takes_depth, **taken, **corpus))

        return rank

    return within


def _is_depth(second: inspect.Parameter) -> bool:
    """Tell whether a second parameter must be k by another name, as in `search(text, top_k)`."""
    is_positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    is_named = second.name in ("corpus", *RecallOptions.__annotations__)
    return is_positional and second.default is second.empty and not is_named


def _ids(result: object) -> list[str]:
    if inspect.iscoroutine(result):
        result.close()
        raise InvalidInputError("it is async. Wrap it in a function that calls asyncio.run.")
    if isinstance(result, Mapping):
        if not all(isinstance(score, SupportsFloat) for score in result.values()):
            raise InvalidInputError("it returned a dictionary that is not of scores. Return ids.")
        result = sorted(result, key=result.__getitem__, reverse=True)
    if isinstance(result, str | bytes | set | frozenset) or not isinstance(result, Iterable):
        raise InvalidInputError(f"its result is {shown(result)}. Return a list of ids, best first.")
    return [_id(hit) for hit in itertools.islice(result, MAX_K)]


def _id(hit: Any) -> str:
    if isinstance(hit, Mapping):
        id = hit.get("id", hit.get("_id"))
    else:
        id = getattr(hit, "id", hit[0] if isinstance(hit, tuple | list) and hit else hit)
    if not isinstance(id, str | Integral):
        raise InvalidInputError(
            f"it returned a hit {shown(hit)} with no id. Return ids, (id, score) pairs, or objects "
            "or dictionaries with an id."
        )
    return str(id)
