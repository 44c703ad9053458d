"""Write a run's folder: JSON, the HTML report, and TREC files for other tools to score."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from harkback.errors import HarkbackError
from harkback.evaluation.asking import Run
from harkback.evaluation.benchmark import Benchmark, Level
from harkback.evaluation.reports.page import html_report
from harkback.evaluation.results import Evaluation
from harkback.evaluation.trec import qrels_lines, run_lines
from harkback.storage.files import create, delete

Files = Mapping[str, Iterable[str]]
"""The parts of each file's text, by its name."""


def prepare_folder(folder: Path) -> None:
    """Create the folder and check that it is writable, before a long run rather than after it."""
    with _writing(folder, "--out"):
        create(probe := folder / f".harkback-{secrets.token_hex(4)}.tmp").close()
        delete(probe)


def write_files(
    folder: Path, benchmark: Benchmark, runs: Sequence[Run], results: Evaluation
) -> None:
    files: dict[str, Iterable[str]] = {
        "results.json": [json.dumps(results.to_dict(), indent=2, ensure_ascii=False), "\n"],
        "report.html": [html_report(results)],
        **qrels_files(benchmark),
    }
    # Records are written even if only sessions are gold, since a session ranks by its records.
    levels: list[Level] = ["record", *results.scored]
    for number, run in enumerate(runs, 1):
        # Numbered, because two system names can reduce to the same file name.
        tag = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', run.system.name)[:80]}"
        files |= {f"{level}s.{tag}.run": _run(benchmark, run, level, tag) for level in levels}
    write_folder(folder, files, "--out")


def qrels_files(benchmark: Benchmark) -> Files:
    return {
        f"{level}s.qrels": [
            line for q in benchmark.questions for line in qrels_lines(q.id, q.gold.get(level, {}))
        ]
        for level in benchmark.scored
    }


def write_folder(folder: Path, files: Files, option: str) -> None:
    with _writing(folder, option):
        for name, parts in files.items():
            # A file name that is not Unicode reaches the text as lone surrogates.
            with (folder / name).open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(parts)


def _run(benchmark: Benchmark, run: Run, level: Level, tag: str) -> Iterator[str]:
    for question, answer in zip(benchmark.questions, run.answers, strict=True):
        if not question.expects_nothing:
            deeper = answer.deeper if level == "record" else ()
            yield from run_lines(question.id, [*answer.rankings[level], *deeper], tag)


@contextmanager
def _writing(folder: Path, option: str) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise HarkbackError(
            f"Cannot write to {folder}: {error.strerror}. Give {option} another folder."
        ) from error
