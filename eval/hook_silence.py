"""What the prompt hook adds to prompts that memory bears on, and how often it is rightly silent.

    python -m eval.hook_silence everyday.json

It scores the hook's own function, in this process and with the default model, on the coding scopes
of a file or folder in the everyday format. The figures are those of `harkback eval all`.
"""

import time
from pathlib import Path

import click

from harkback import Context, HarkbackError, Store
from harkback.evaluation.benchmark import Question
from harkback.evaluation.datasets.everyday import load_everyday
from harkback.evaluation.overview import K, context_rows
from harkback.evaluation.reports.text import rows_text
from harkback.evaluation.results import summarise
from harkback.evaluation.runner import run_benchmark
from harkback.evaluation.systems import System, parse_system
from harkback.evaluation.vector_cache import default_cache
from harkback.memory.store import core_of
from harkback.retrieval.context.prompt_hook import prompt_context

# Far beyond the hook's own deadline, so that a busy machine does not change the scores.
_SECONDS = 60


def hook_block(store: Store, system: System, question: Question) -> Context:
    deadline = time.monotonic() + _SECONDS
    projects = [session.name for session in store.sessions.list(limit=None)]
    found = prompt_context(
        core_of(store),
        question.query,
        projects,
        "",
        deadline=deadline,
        keywords_only=system.mode == "keyword",
        recent=question.arguments.get("recent", ()),
    )
    if found.model_failure:
        raise found.model_failure
    return found.context


def report(path: Path, cache: Path) -> str:
    benchmark = load_everyday(path)
    coding = {q.id for scope in benchmark.scopes if scope.kind == "coding" for q in scope.questions}
    if not coding:
        raise HarkbackError(f'{path} has no questions in a scope of the kind "coding".')
    benchmark = benchmark.only(coding)
    # The hook falls back on keywords when the model is not ready in time.
    names = ["hybrid", "keyword"]
    systems = list(map(parse_system, names))
    runs = run_benchmark(benchmark, systems, k=K, cache=cache, blocks=hook_block)
    rows = context_rows(summarise(benchmark, runs, k=K, index="auto"))
    return rows_text("The prompt hook, on the coding scopes", names, list(rows))


@click.command(help=__doc__)
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), default=default_cache, help="Of vectors.")
def main(path: Path, cache: Path) -> None:
    try:
        click.echo(report(path, cache))
    except HarkbackError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
