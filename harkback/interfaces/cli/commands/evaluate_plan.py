"""The options that the subcommands of `harkback eval` share, and what they then do."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harkback import InvalidInputError, Store
from harkback.interfaces.cli.options import Decorator, json_option, together
from harkback.interfaces.cli.render import one_line, print_json, printable

if TYPE_CHECKING:
    from harkback.evaluation.benchmark import Benchmark
    from harkback.evaluation.runner import Index

FOLDER = click.Path(file_okay=False, path_type=Path)
_STORE_SYSTEMS = ("hybrid", "keyword", "vector")
_BENCHMARK_SYSTEMS = (*_STORE_SYSTEMS, "baseline")


@dataclass(frozen=True)
class Plan:
    systems: Sequence[str]
    ablate: bool
    k: int
    skip: int
    limit: int | None
    out: Path | None
    export: Path | None
    context: int | None
    fail_under: Sequence[str]
    fail_over: Sequence[str]
    as_json: bool
    index: "Index"
    cache: Path | None

    def carry_out(self, load: "Callable[[slice], Benchmark]", store: Store | None = None) -> None:
        """Load a part of a benchmark, and score or export it. `store` is the user's own."""
        from harkback.evaluation.reading import LabelsError

        scoring = (self.systems, self.ablate, self.out, self.fail_under, self.fail_over)
        if self.export and any(scoring):
            raise click.UsageError("--export scores nothing. Run it by itself, and then score.")
        try:
            benchmark = load(sliced(self.skip, self.limit))
        except LabelsError as error:
            for problem in error.problems:
                click.echo(one_line(problem), err=True)
            raise InvalidInputError(error.summary) from error
        if self.export:
            self._export(self.export, benchmark, store)
        else:
            self._score(benchmark, store)

    def _export(self, folder: Path, benchmark: "Benchmark", store: Store | None) -> None:
        from harkback.evaluation.corpus import scopes_of
        from harkback.evaluation.reports.export import export_benchmark

        benchmark = benchmark.answerable()
        export_benchmark(folder, benchmark, scopes := scopes_of(benchmark, store))
        counts = {
            "questions": len(benchmark.questions),
            "records": sum(len(scope.turns) for scope in scopes),
            "scopes": len(scopes),
        }
        if self.as_json:
            print_json(counts)
        else:
            print_text(
                f"Wrote queries.jsonl, corpus.jsonl and the qrels to {folder} "
                f"({', '.join(f'{name}: {count:,}' for name, count in counts.items())}).\n"
                "For each query, rank the records of its scope, on lines like this:\n"
                "  QUERY_ID Q0 RECORD_ID RANK SCORE TAG\n"
                "Then run this command with --system run=FILE in place of --export."
            )

    def _score(self, benchmark: "Benchmark", store: Store | None) -> None:
        from harkback.evaluation.comparison import Comparison, Settings
        from harkback.evaluation.systems import beside_harkback, parse_systems
        from harkback.evaluation.thresholds import enforce, parse_threshold

        # The baseline builds no block, and would embed a user's whole store again.
        defaults = _STORE_SYSTEMS if self.context or store else _BENCHMARK_SYSTEMS
        chosen = self.systems or (defaults[:1] if self.ablate else defaults)
        systems = beside_harkback(parse_systems(chosen, ablate=self.ablate))
        settings = Settings(
            k=self.k,
            store=store,
            context=self.context,
            out=self.out,
            cache=self.cache,
            index=self.index,
        )
        comparison = Comparison(benchmark, systems, settings)
        parse = functools.partial(
            parse_threshold, benchmark=comparison.benchmark, k=self.k, context=bool(self.context)
        )
        thresholds = [parse(text, "under") for text in self.fail_under]
        thresholds += [parse(text, "over") for text in self.fail_over]
        results = comparison.run()
        if self.out:
            click.echo(printable(f"Report: {self.out / 'report.html'}"), err=True)
        if self.as_json:
            print_json(results.to_dict())
        else:
            print_text(str(results))
        enforce(thresholds, results)


def sliced(skip: int, limit: int | None) -> slice:
    return slice(skip, limit and skip + limit)


def print_text(text: str) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))))


def _plan_options(unit: str, default_systems: Sequence[str]) -> Decorator:
    return together(
        click.option(
            "--system",
            "systems",
            metavar="SYSTEM",
            multiple=True,
            help="What to evaluate, such as keyword, hybrid,dates=off or run=FILE. Repeat it to "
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
            "--out", type=FOLDER, help="Write report.html, results.json and TREC files here."
        ),
        click.option(
            "--export",
            type=FOLDER,
            help="Score nothing, but write the corpus and the questions here, for another "
            "retriever to make a run from.",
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


def _cache_option(default: str) -> Decorator:
    help = f"Keep vectors here between runs.  [default: {default}]"
    return click.option("--cache", type=FOLDER, help=help)


temporary_store_options = together(
    click.option(
        "--index",
        type=click.Choice(["auto", "lancedb"]),
        # Like the other commands' --index, it may also stand before the command's name.
        default=lambda: click.get_current_context().find_root().params.get("index") or "auto",
        help="The index of the temporary stores.  [default: auto]",
    ),
    _cache_option("harkback/eval in your cache folder"),
)
own_store_options = together(
    _plan_options("questions", _STORE_SYSTEMS), _cache_option("none are kept")
)


def benchmark_options(unit: str) -> Decorator:
    return together(_plan_options(unit, _BENCHMARK_SYSTEMS), temporary_store_options)
