"""`harkback eval`. The evaluation code is imported lazily, to keep `--help` fast."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Decorator, Target, json_option, store_options, together
from harkback.interfaces.cli.render import print_json, printable

if TYPE_CHECKING:
    from harkback.evaluation.benchmark import Benchmark
    from harkback.evaluation.runner import Index, Run
    from harkback.evaluation.systems import System

_STORE_SYSTEMS = ("hybrid", "keyword", "vector")
_BENCHMARK_SYSTEMS = (*_STORE_SYSTEMS, "baseline")
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@dataclass(frozen=True)
class _Plan:
    """The options that every subcommand has."""

    systems: Sequence[str]
    ablate: bool
    k: int
    skip: int
    limit: int | None
    out: Path | None
    fail_under: Sequence[str]
    as_json: bool

    @property
    def part(self) -> slice:
        return slice(self.skip, self.limit and self.skip + self.limit)

    def parse_systems(self, defaults: Sequence[str]) -> "Sequence[System]":
        from harkback.evaluation.systems import parse_systems

        chosen = self.systems or (defaults[:1] if self.ablate else defaults)
        return parse_systems(chosen, ablate=self.ablate)


def _plan_options(unit: str, default_systems: Sequence[str]) -> Decorator:
    return together(
        click.option(
            "--system",
            "systems",
            metavar="SYSTEM",
            multiple=True,
            help="What to evaluate, such as keyword, rerank or hybrid,dates=off. Repeat it to "
            f"compare each with the first.  [default: {', '.join(default_systems)}]",
        ),
        click.option(
            "--ablate",
            is_flag=True,
            help="Compare the first system with itself, one ranking setting changed at a time.",
        ),
        click.option(
            "-k",
            type=click.IntRange(1, 1000),
            default=10,
            show_default=True,
            help="Hits for each question.",
        ),
        click.option("--skip", type=click.IntRange(0), default=0, help=f"Skip this many {unit}."),
        click.option("--limit", type=click.IntRange(1), help=f"Take at most this many {unit}."),
        click.option(
            "--out", type=_FOLDER, help="Write report.html, results.json and TREC files here."
        ),
        click.option(
            "--fail-under",
            metavar="[METRIC=]PERCENT",
            multiple=True,
            help="Exit with 1 if the first system scores less, as in recall@10=80. Repeatable.",
        ),
        json_option,
    )


def _benchmark_options(unit: str) -> Decorator:
    index = click.option(
        "--index",
        type=click.Choice(["auto", "lancedb"]),
        # Like the other commands' --index, it may also stand before the command's name.
        default=lambda: click.get_current_context().find_root().params.get("index") or "auto",
        help="The index of the temporary stores.  [default: auto]",
    )
    cache = click.option(
        "--cache",
        type=_FOLDER,
        help="Keep vectors here between runs.  [default: harkback/eval in your cache folder]",
    )
    return together(_plan_options(unit, _BENCHMARK_SYSTEMS), index, cache)


@harkback.group("eval")
def evaluate() -> None:
    """Measure recall on a public benchmark, or on your own store and questions.

    \b
      harkback eval locomo locomo10.json --out report
      harkback eval beir scifact --system hybrid --system rerank
      harkback eval questions questions.jsonl --fail-under recall@10=80

    \b
    A SYSTEM is one or more of these, with commas between:
      hybrid, keyword, vector       the mode of recall (default: hybrid)
      baseline                      rank-bm25 and vectors, fused by RRF 60
      rerank                        rerank with the cross-encoder
      plain                         every ranking switch off
      SETTING=VALUE                 a field of Ranking: dates=off, fusion=weighted
      embedder=NAME, reranker=NAME  another model
    """


@evaluate.command()
@click.argument("path", type=_FILE)
@_benchmark_options("conversations")
def locomo(path: Path, **options: Any) -> None:
    """Run LoCoMo, from its locomo10.json."""
    from harkback.evaluation.datasets.locomo import load_locomo

    _run_benchmark(lambda part: load_locomo(path, part), **options)


@evaluate.command()
@click.argument("path", type=_FILE)
@_benchmark_options("questions, counting the unanswerable ones")
def longmemeval(path: Path, **options: Any) -> None:
    """Run LongMemEval, from a .json, .json.gz or .json.xz file."""
    from harkback.evaluation.datasets.longmemeval import load_longmemeval

    _run_benchmark(lambda part: load_longmemeval(path, part), **options)


@evaluate.command()
@click.argument("folder", type=_FOLDER)
@click.option("--split", default="test", show_default=True, help="Which file in qrels/ to use.")
@_benchmark_options("of the split's queries")
def beir(folder: Path, split: str, **options: Any) -> None:
    """Run a BEIR folder: corpus.jsonl, queries.jsonl and qrels/."""
    from harkback.evaluation.datasets.beir import load_beir

    _run_benchmark(lambda part: load_beir(folder, part, split), **options)


@evaluate.command()
@click.argument("folder", type=_FOLDER)
@_benchmark_options("questions, counting the unanswerable ones")
def devmembench(folder: Path, **options: Any) -> None:
    """Run a DevMemBench folder: sessions.json, questions.json."""
    from harkback.evaluation.datasets.devmembench import load_devmembench

    _run_benchmark(lambda part: load_devmembench(folder, part), **options)


@evaluate.command()
@click.argument("file", type=_FILE)
@store_options
@_plan_options("questions", _STORE_SYSTEMS)
def questions(target: Target, file: Path, **options: Any) -> None:
    """Run your own labelled questions against your store. No record is changed.

    Each line of FILE is a JSON object with a query and its right answers, as record ids, as
    quotes from records, or as session names:

    \b
      {"query": "what can't she eat?", "quotes": ["allergic to peanuts"]}
      {"query": "the hotel", "sessions": ["alice/trip"], "prefix": "alice"}
    """
    from harkback.evaluation.datasets.questions import load_questions
    from harkback.evaluation.runner import run_on_store

    plan = _Plan(**options)
    systems = plan.parse_systems(_STORE_SYSTEMS)
    with target.open(create=False) as store:
        benchmark = load_questions(file, store, plan.part)
        run = functools.partial(run_on_store, benchmark, systems, store, k=plan.k)
        _report(benchmark, plan, target.index, run)


def _run_benchmark(
    load: "Callable[[slice], Benchmark]", index: "Index", cache: Path | None, **options: Any
) -> None:
    from platformdirs import user_cache_path

    from harkback.evaluation.runner import run_benchmark

    plan = _Plan(**options)
    benchmark, systems = load(plan.part), plan.parse_systems(_BENCHMARK_SYSTEMS)
    cache = cache or user_cache_path("harkback", appauthor=False) / "eval"
    run = functools.partial(run_benchmark, benchmark, systems, k=plan.k, cache=cache, index=index)
    _report(benchmark, plan, index, run)


def _report(
    benchmark: "Benchmark", plan: _Plan, index: str, run: Callable[[], Sequence["Run"]]
) -> None:
    from harkback.evaluation.reports.files import prepare_folder, write_files
    from harkback.evaluation.reports.text import text_report
    from harkback.evaluation.results import summarise
    from harkback.evaluation.thresholds import enforce, parse_threshold

    # A run can take hours, so validate everything before it starts.
    thresholds = [parse_threshold(text, benchmark, plan.k) for text in plan.fail_under]
    if plan.out:
        prepare_folder(plan.out)

    runs = run()
    results = summarise(benchmark, runs, k=plan.k, index=index)
    if plan.out:
        write_files(plan.out, benchmark, runs, results)
        click.echo(printable(f"Report: {plan.out / 'report.html'}"), err=True)
    if plan.as_json:
        print_json(asdict(results))
    else:
        click.echo("\n".join(map(printable, text_report(results).split("\n"))))
    enforce(thresholds, results)
