"""`harkback eval`. The evaluation code is imported lazily, to keep `--help` fast."""

from pathlib import Path
from typing import Any

import click

from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.commands.evaluate_all import all_sets
from harkback.interfaces.cli.commands.evaluate_learning import evaluate_learning
from harkback.interfaces.cli.commands.evaluate_plan import (
    FOLDER,
    Plan,
    benchmark_options,
    own_store_options,
)
from harkback.interfaces.cli.options import Target, store_options

_FILE = click.Path(dir_okay=False, path_type=Path)
_FILE_OR_FOLDER = click.Path(path_type=Path)


@harkback.group("eval")
def evaluate() -> None:
    """Measure recall on a public benchmark, or on your own store and questions.

    \b
      harkback eval locomo locomo10.json --out report
      harkback eval beir scifact --system hybrid --system rerank
      harkback eval everyday everyday.json --context 400
      harkback eval all data --limit longmemeval=60
      harkback eval questions questions.jsonl --fail-under recall@10=80
      harkback eval questions questions.jsonl --system run=mine.run

    \b
    A SYSTEM is one or more of these, with commas between:
      hybrid, keyword, vector       the mode of recall (default: hybrid)
      baseline                      rank-bm25 and vectors, fused by RRF 60
      rerank                        rerank with the cross-encoder
      plain                         every ranking switch off
      SETTING=VALUE                 a field of Ranking: dates=off, fusion=weighted
      embedder=NAME, reranker=NAME  another model
    Or it is run=FILE, another retriever's TREC run. --export writes what that retriever needs.
    """


evaluate.add_command(all_sets)
evaluate.add_command(evaluate_learning)


@evaluate.command()
@click.argument("path", type=_FILE)
@benchmark_options("conversations")
def locomo(path: Path, **options: Any) -> None:
    """Run LoCoMo, from its locomo10.json."""
    from harkback.evaluation.datasets.locomo import load_locomo

    Plan(**options).carry_out(lambda part: load_locomo(path, part))


@evaluate.command()
@click.argument("path", type=_FILE)
@benchmark_options("questions, counting the unanswerable ones")
def longmemeval(path: Path, **options: Any) -> None:
    """Run LongMemEval, from a .json, .json.gz or .json.xz file."""
    from harkback.evaluation.datasets.longmemeval import load_longmemeval

    Plan(**options).carry_out(lambda part: load_longmemeval(path, part))


@evaluate.command()
@click.argument("folder", type=FOLDER)
@click.option("--split", default="test", show_default=True, help="Which file in qrels/ to use.")
@benchmark_options("of the split's queries")
def beir(folder: Path, split: str, **options: Any) -> None:
    """Run a BEIR folder: corpus.jsonl, queries.jsonl and qrels/."""
    from harkback.evaluation.datasets.beir import load_beir

    Plan(**options).carry_out(lambda part: load_beir(folder, part, split))


@evaluate.command()
@click.argument("folder", type=FOLDER)
@benchmark_options("questions, counting the unanswerable ones")
def devmembench(folder: Path, **options: Any) -> None:
    """Run a DevMemBench folder: sessions.json, questions.json."""
    from harkback.evaluation.datasets.devmembench import load_devmembench

    Plan(**options).carry_out(lambda part: load_devmembench(folder, part))


@evaluate.command()
@click.argument("path", type=_FILE_OR_FOLDER)
@benchmark_options("chats")
def beam(path: Path, **options: Any) -> None:
    """Run BEAM, from its folder or a tar archive of it."""
    from harkback.evaluation.datasets.beam import load_beam

    Plan(**options).carry_out(lambda part: load_beam(path, part))


@evaluate.command()
@click.argument("path", type=_FILE_OR_FOLDER)
@benchmark_options("pairs of a period and a persona")
def memora(path: Path, **options: Any) -> None:
    """Run Memora, from its folder or a tar archive of it."""
    from harkback.evaluation.datasets.memora import load_memora

    Plan(**options).carry_out(lambda part: load_memora(path, part))


@evaluate.command()
@click.argument("path", type=_FILE_OR_FOLDER)
@benchmark_options("scopes, each with a preference from every topic")
def prefeval(path: Path, **options: Any) -> None:
    """Run PrefEval, from its folder or a tar archive of it."""
    from harkback.evaluation.datasets.prefeval import load_prefeval

    Plan(**options).carry_out(lambda part: load_prefeval(path, part))


@evaluate.command()
@click.argument("path", type=_FILE_OR_FOLDER)
@benchmark_options("scopes")
def everyday(path: Path, **options: Any) -> None:
    """Run chats in the everyday format, from a file or a folder."""
    from harkback.evaluation.datasets.everyday import load_everyday

    Plan(**options).carry_out(lambda part: load_everyday(path, part))


@evaluate.command()
@click.argument("file", type=_FILE)
@store_options
@own_store_options
def questions(target: Target, file: Path, **options: Any) -> None:
    """Run your own labelled questions against your store. No record is changed.

    Each line of FILE is a JSON object with a query and its right answers, as record ids, as
    quotes from records, or as session names. The right answer can also be nothing:

    \b
      {"id": "diet", "query": "what can't she eat?", "quotes": ["allergic to peanuts"]}
      {"query": "the hotel", "sessions": ["alice/trip"], "prefix": "alice"}
      {"query": "thanks!", "nothing": true}
    """
    from harkback.evaluation.datasets.questions import load_questions

    plan = Plan(index=target.index, **options)
    with target.open(create=False) as store:
        plan.carry_out(lambda part: load_questions(file, store, part), store)
