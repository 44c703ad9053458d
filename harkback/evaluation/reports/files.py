"""Write a run's folder: JSON, the HTML report, and TREC files for other tools to score."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import quote

from harkback.errors import HarkbackError
from harkback.evaluation.benchmark import Benchmark, Level, Question
from harkback.evaluation.reports.page import html_report
from harkback.evaluation.results import Results
from harkback.evaluation.runner import Run


def prepare_folder(folder: Path) -> None:
    """Create the folder and check that it is writable, before a long run rather than after it."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()


def write_files(folder: Path, benchmark: Benchmark, runs: Sequence[Run], results: Results) -> None:
    files = {
        "results.json": json.dumps(asdict(results), indent=2, ensure_ascii=False) + "\n",
        "report.html": html_report(results),
    }
    for level in results.scored:
        files[f"{level}s.qrels"] = "".join(_qrels(benchmark.questions, level))
        for number, run in enumerate(runs, 1):
            # Numbered, because two system names can reduce to the same file name.
            tag = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', run.system.name)[:80]}"
            files[f"{level}s.{tag}.run"] = "".join(_run(benchmark.questions, run, level, tag))
    with _writing(folder):
        for name, text in files.items():
            # A file name that is not Unicode reaches the text as lone surrogates.
            (folder / name).write_bytes(text.encode(errors="replace"))


def _qrels(questions: Sequence[Question], level: Level) -> Iterator[str]:
    for question in questions:
        for id, grade in question.gold.get(level, {}).items():
            yield f"{_token(question.id)} 0 {_token(id)} {grade}\n"


def _run(questions: Sequence[Question], run: Run, level: Level, tag: str) -> Iterator[str]:
    for question, answer in zip(questions, run.answers, strict=True):
        if question.gold.get(level):
            ranking = answer.rankings[level]
            for rank, id in enumerate(ranking, 1):
                # trec_eval sorts by score and ignores the rank, so scores must never tie.
                score = len(ranking) + 1 - rank
                yield f"{_token(question.id)} Q0 {_token(id)} {rank} {score} {tag}\n"


def _token(id: str) -> str:
    """Percent-encode white space in an id, since it separates the fields of a TREC file."""
    return re.sub(r"[\s%]", lambda match: quote(match[0]), id)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HarkbackError(
            f"Cannot write to {folder}: {error.strerror}. Give --out another folder."
        ) from error
