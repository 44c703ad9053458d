"""`harkback eval`. The evaluation code is imported lazily, to keep `--help` fast."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.evaluate_learning import evaluate_learning
from harkback.interfaces.cli.options import Decorator, Target, json_option, store_options, together
from harkback.interfaces.cli.render import print_json, printable

if TYPE_CHECKING:
    from harkback.evaluation.benchmark import Benchmark
    from harkback.evaluation.runner import Index, Run
    from harkback.evaluation.search import Blocks
    from harkback.evaluation.systems import System

_STORE_SYSTEMS = ("hybrid", "keyword", "vector")
_BENCHMARK_SYSTEMS = (*_STORE_SYSTEMS, "baseline")
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_FILE_OR_FOLDER = click.Path(path_type=Path)
_SETS = (
    "locomo",
    "beam",
    "longmemeval",
    "memora",
    "prefeval",
    "everyday",
    "scifact",
    "devmembench",
)


@dataclass(frozen=True)
class _Plan:
    """The options that every subcommand has."""

    systems: Sequence[str]
    ablate: bool
    k: int
    skip: int
    limit: int | None
    out: Path | None
    context: int | None
    fail_under: Sequence[str]
    fail_over: Sequence[str]
    as_json: bool

    @property
    def part(self) -> slice:
        return _part(self.skip, self.limit)

    @property
    def blocks(self) -> "Blocks | None":
        from harkback.evaluation.search import within_budget

        return within_budget(self.context) if self.context else None

    def scorable(self, benchmark: "Benchmark") -> "Benchmark":
        return benchmark if self.context else benchmark.answerable()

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
        click.option(
            "--context",
            type=click.IntRange(1, 1_000_000),
            metavar="TOKENS",
            help="Also score the block that context returns within this budget.",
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
        click.option(
            "--fail-over",
            metavar="[METRIC=]PERCENT",
            multiple=True,
            help="Exit with 1 if the first system scores more, as in context-misleading=8.",
        ),
        json_option,
    )


def _benchmark_options(unit: str) -> Decorator:
    return together(_plan_options(unit, _BENCHMARK_SYSTEMS), _temporary_store_options())


def _temporary_store_options() -> Decorator:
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
    return together(index, cache)


def _counts(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, int]:
    """Parse each SET=N."""
    counts = {}
    for text in texts:
        name, _, number = text.partition("=")
        if name not in _SETS:
            raise click.BadParameter(f"Write SET=N, where SET is one of {', '.join(_SETS)}.")
        counts[name] = click.IntRange(0)(number, option, context)
    return counts


@harkback.group("eval")
def evaluate() -> None:
    """Measure recall on a public benchmark, or on your own store and questions.

    \b
      harkback eval locomo locomo10.json --out report
      harkback eval beir scifact --system hybrid --system rerank
      harkback eval everyday everyday.json --context 400
      harkback eval all data --limit longmemeval=60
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


evaluate.add_command(evaluate_learning)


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
@click.argument("path", type=_FILE_OR_FOLDER)
@_benchmark_options("chats")
def beam(path: Path, **options: Any) -> None:
    """Run BEAM, from its folder or a tar archive of it."""
    from harkback.evaluation.datasets.beam import load_beam

    _run_benchmark(lambda part: load_beam(path, part), **options)


@evaluate.command()
@click.argument("path", type=_FILE_OR_FOLDER)
@_benchmark_options("pairs of a period and a persona")
def memora(path: Path, **options: Any) -> None:
    """Run Memora, from its folder or a tar archive of it."""
    from harkback.evaluation.datasets.memora import load_memora

    _run_benchmark(lambda part: load_memora(path, part), **options)


@evaluate.command()
@click.argument("path", type=_FILE_OR_FOLDER)
@_benchmark_options("scopes, each with a preference from every topic")
def prefeval(path: Path, **options: Any) -> None:
    """Run PrefEval, from its folder or a tar archive of it."""
    from harkback.evaluation.datasets.prefeval import load_prefeval

    _run_benchmark(lambda part: load_prefeval(path, part), **options)


@evaluate.command()
@click.argument("path", type=_FILE_OR_FOLDER)
@_benchmark_options("scopes")
def everyday(path: Path, **options: Any) -> None:
    """Run chats in the everyday format, from a file or a folder."""
    from harkback.evaluation.datasets.everyday import load_everyday

    _run_benchmark(lambda part: load_everyday(path, part), **options)


@evaluate.command("all")
@click.argument("folder", type=_FOLDER)
@click.option(
    "--system",
    "systems",
    metavar="SYSTEM",
    multiple=True,
    help="What to evaluate. Repeat it for more columns.  [default: hybrid]",
)
@click.option(
    "--only",
    type=click.Choice(_SETS),
    metavar="SET",
    multiple=True,
    help="Run only this data set. Repeatable.",
)
@click.option(
    "--skip",
    metavar="SET=N",
    multiple=True,
    callback=_counts,
    help="Skip this many of a data set, counted as by its own command. Repeatable.",
)
@click.option(
    "--limit",
    metavar="SET=N",
    multiple=True,
    callback=_counts,
    help="Take at most this many of a data set. 0 leaves it out. Repeatable.",
)
@click.option("--no-rerank", is_flag=True, help="Leave out LoCoMo's second, reranked run.")
@json_option
@_temporary_store_options()
def all_sets(
    folder: Path,
    systems: Sequence[str],
    only: Sequence[str],
    skip: dict[str, int],
    limit: dict[str, int],
    no_rerank: bool,
    as_json: bool,
    index: "Index",
    cache: Path | None,
) -> None:
    """Print the main figures of every data set in a folder.

    \b
    A SET is found by its name in FOLDER, and may be compressed:
      locomo                  locomo10.json
      longmemeval             longmemeval_s*.json
      beam, memora, prefeval  a folder or a tar archive of that name
      everyday                everyday.json, or a folder of that name
      scifact, devmembench    a folder of that name
    """
    from harkback.evaluation.overview import run_overview
    from harkback.evaluation.reports.text import overview_text
    from harkback.evaluation.systems import parse_systems
    from harkback.evaluation.vector_cache import default_cache

    names = [name for name in _SETS if name in (only or _SETS) and limit.get(name) != 0]
    if not names:
        raise click.UsageError("--only and --limit leave no data set to run.")
    overview = run_overview(
        folder,
        {name: _part(skip.get(name, 0), limit.get(name)) for name in names},
        parse_systems(systems or ["hybrid"]),
        rerank=not no_rerank,
        cache=cache or default_cache(),
        index=index,
        announce=lambda line: click.echo(printable(line), err=True),
    )
    if as_json:
        print_json(asdict(overview))
    else:
        _print_text(overview_text(overview))


@evaluate.command()
@click.argument("file", type=_FILE)
@store_options
@_plan_options("questions", _STORE_SYSTEMS)
def questions(target: Target, file: Path, **options: Any) -> None:
    """Run your own labelled questions against your store. No record is changed.

    Each line of FILE is a JSON object with a query and its right answers, as record ids, as
    quotes from records, or as session names. With --context, the right answer can be nothing:

    \b
      {"query": "what can't she eat?", "quotes": ["allergic to peanuts"]}
      {"query": "the hotel", "sessions": ["alice/trip"], "prefix": "alice"}
      {"query": "thanks!", "nothing": true}
    """
    from harkback.evaluation.datasets.questions import load_questions
    from harkback.evaluation.runner import run_on_store

    plan = _Plan(**options)
    systems = plan.parse_systems(_STORE_SYSTEMS)
    with target.open(create=False) as store:
        benchmark = plan.scorable(load_questions(file, store, plan.part))
        run = functools.partial(
            run_on_store, benchmark, systems, store, k=plan.k, blocks=plan.blocks
        )
        _report(benchmark, plan, target.index, run)


def _run_benchmark(
    load: "Callable[[slice], Benchmark]", index: "Index", cache: Path | None, **options: Any
) -> None:
    from harkback.evaluation.runner import run_benchmark
    from harkback.evaluation.vector_cache import default_cache

    plan = _Plan(**options)
    benchmark = plan.scorable(load(plan.part))
    # The baseline builds no block.
    systems = plan.parse_systems(_STORE_SYSTEMS if plan.context else _BENCHMARK_SYSTEMS)
    cache = cache or default_cache()
    run = functools.partial(
        run_benchmark, benchmark, systems, k=plan.k, cache=cache, index=index, blocks=plan.blocks
    )
    _report(benchmark, plan, index, run)


def _report(
    benchmark: "Benchmark", plan: _Plan, index: str, run: Callable[[], Sequence["Run"]]
) -> None:
    from harkback.evaluation.reports.files import prepare_folder, write_files
    from harkback.evaluation.reports.text import text_report
    from harkback.evaluation.results import summarise
    from harkback.evaluation.thresholds import enforce, parse_threshold

    # A run can take hours, so validate everything before it starts.
    parse = functools.partial(
        parse_threshold, benchmark=benchmark, k=plan.k, context=bool(plan.context)
    )
    thresholds = [parse(text, "under") for text in plan.fail_under]
    thresholds += [parse(text, "over") for text in plan.fail_over]
    if plan.out:
        prepare_folder(plan.out)

    runs = run()
    results = summarise(benchmark, runs, k=plan.k, index=index, context=plan.context)
    if plan.out:
        write_files(plan.out, benchmark, runs, results)
        click.echo(printable(f"Report: {plan.out / 'report.html'}"), err=True)
    if plan.as_json:
        print_json(asdict(results))
    else:
        _print_text(text_report(results))
    enforce(thresholds, results)


def _part(skip: int, limit: int | None) -> slice:
    return slice(skip, limit and skip + limit)


def _print_text(text: str) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))))
