"""Write a benchmark's questions and corpus, so that any retriever can make a run from them."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.evaluation.benchmark import Benchmark, Scope
from harkback.evaluation.reports.files import qrels_files, write_folder
from harkback.evaluation.trec import token


def export_benchmark(folder: Path, benchmark: Benchmark, scopes: Sequence[Scope]) -> None:
    """Write BEIR's fields and a `scope`. Ids are spelt as a TREC file needs them."""
    files = {"corpus.jsonl": _corpus(scopes), "queries.jsonl": _queries(scopes)}
    # The folder may be a BEIR data set, whose own files have these names.
    if taken := [name for name in files if (folder / name).exists()]:
        raise InvalidInputError(
            f"{folder / taken[0]} exists already. Give --export another folder, or delete it."
        )
    write_folder(folder, {**files, **qrels_files(benchmark)}, "--export")


def _corpus(scopes: Sequence[Scope]) -> Iterator[str]:
    for number, scope in enumerate(scopes, 1):
        for session in scope.sessions:
            for turn in session.turns:
                yield _line(
                    _id=token(turn.id),
                    scope=number,
                    title=turn.title or "",
                    text=turn.text,
                    session=token(session.id),
                    role=turn.role,
                    author=turn.author,
                    at=turn.at or session.at,
                )


def _queries(scopes: Sequence[Scope]) -> Iterator[str]:
    for number, scope in enumerate(scopes, 1):
        for question in scope.questions:
            yield _line(
                _id=token(question.id),
                scope=number,
                text=question.query,
                category=question.category,
                now=question.arguments.get("now"),
                recent=question.arguments.get("recent", []),
            )


def _line(**fields: object) -> str:
    # ASCII, so that no locale or line splitter can change it.
    return json.dumps(fields, default=datetime.isoformat) + "\n"
