"""The main figures of every data set in a folder, with a column for each system."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.evaluation.benchmark import Benchmark
from harkback.evaluation.blocks import EMPTY, HELD, MISLEADING
from harkback.evaluation.datasets.catalogue import find_sets, load_set
from harkback.evaluation.results import Evaluation, summarise
from harkback.evaluation.runner import Index, run_benchmark
from harkback.evaluation.search import Blocks, within_budget
from harkback.evaluation.systems import System, parse_system

K = 10
BUDGET = 400

# For each data set, the label and the metric of each of its rows.
_RANKING_ROWS = {
    "locomo": {"LoCoMo": "recall@10"},
    "beam": {"BEAM": "recall@10"},
    "longmemeval": {"LongMemEval": "recall@10", "LongMemEval, sessions": "session-all@5"},
    "memora": {"Memora": "recall@10"},
    "prefeval": {"PrefEval": "recall@10"},
    "everyday": {"Everyday, without follow-ups": "recall@10"},
    "scifact": {"SciFact": "ndcg@10"},
    "devmembench": {"DevMemBench": "session-recall@5"},
}
# A label, a metric, and a category of the everyday format or None for all.
_CONTEXT_ROWS = (
    ("Quotes held: facts", HELD, "fact"),
    ("Quotes held: changed facts", HELD, "update"),
    ("Quotes held: typos", HELD, "typo"),
    ("Quotes held: follow-ups", HELD, "followup"),
    ("Quotes held: several sessions", HELD, "multi"),
    ("Quotes held: preferences", HELD, "preference"),
    ("Misleading blocks", MISLEADING, None),
    ("Empty on unrelated prompts", EMPTY, "unrelated"),
    ("Empty on unanswerable questions", EMPTY, "unanswerable"),
    ("Empty on thanks", EMPTY, "ack"),
)


@dataclass(frozen=True)
class Row:
    label: str
    metric: str
    questions: int
    # By system. The baseline has no score where it would have to rerank or to build a block.
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Overview:
    """`asdict` of it is the JSON."""

    systems: Sequence[str]
    ranking: Sequence[Row]
    context: Sequence[Row]
    # The path of each data set that was read, and the names of those that were not found.
    sources: Mapping[str, str]
    missing: Sequence[str]


def run_overview(
    folder: Path,
    parts: Mapping[str, slice],
    systems: Sequence[System],
    *,
    rerank: bool,
    cache: Path,
    index: Index,
    announce: Callable[[str], None],
) -> Overview:
    """Run the part of each data set that `parts` names. `rerank` adds LoCoMo's second row."""
    if outside := [system.name for system in systems if system.is_outside]:
        raise InvalidInputError(
            f"{outside[0]} can be a run of only one data set. Use that data set's own command."
        )
    paths = {name: path for name, path in find_sets(folder).items() if name in parts}
    if not paths:
        raise InvalidInputError(
            f"{folder} holds none of {', '.join(parts)}. Give the folder that has files such as "
            "locomo10.json and beam.tar.xz."
        )
    # A run can take hours, so read everything before it starts.
    benchmarks = {name: load_set(name, path, parts[name]) for name, path in paths.items()}
    of_stores = [system for system in systems if system.uses_store]

    def run(benchmark: Benchmark, chosen: Sequence[System], blocks: Blocks | None) -> Evaluation:
        runs = run_benchmark(benchmark, chosen, k=K, cache=cache, index=index, blocks=blocks)
        return summarise(benchmark, runs, k=K, index=index)

    ranking: list[Row] = []
    context: list[Row] = []
    for name, benchmark in benchmarks.items():
        announce(f"Running {benchmark.name}.")
        if name == "everyday" and of_stores:
            context += context_rows(run(benchmark, of_stores, within_budget(BUDGET)))
        left_out = {"followup"} if name == "everyday" else set()
        ranked = {q.id for q in benchmark.questions if q.category not in left_out}
        benchmark = benchmark.answerable().only(ranked)
        ranking += _ranking_rows(run(benchmark, systems, None), _RANKING_ROWS[name], systems)
        if name == "locomo" and rerank and of_stores:
            reranked = [parse_system(f"{system.name},rerank") for system in of_stores]
            rows = {"LoCoMo, with rerank": "recall@10"}
            ranking += _ranking_rows(run(benchmark, reranked, None), rows, of_stores)
    sources = {name: str(path) for name, path in paths.items()}
    missing = [name for name in parts if name not in paths]
    return Overview([system.name for system in systems], ranking, context, sources, missing)


def _ranking_rows(
    results: Evaluation, rows: Mapping[str, str], columns: Sequence[System]
) -> Iterator[Row]:
    for label, metric in rows.items():
        if count := results.scored.get("session" if metric.startswith("session-") else "record"):
            means = [system.overall.metrics[metric].mean for system in results.systems]
            scores = {column.name: mean for column, mean in zip(columns, means, strict=True)}
            yield Row(label, metric, count, scores)


def context_rows(results: Evaluation) -> Iterator[Row]:
    """Pick the main figures out of the results of scoring blocks on the everyday format."""
    for label, metric, category in _CONTEXT_ROWS:
        if category is None or category in results.categories:
            scores = {
                system.name: estimate.mean
                for system in results.systems
                for chosen in [system.categories[category] if category else system.overall]
                if (estimate := chosen.metrics.get(metric))
            }
            if scores:
                count = results.categories[category] if category else results.context_scored[metric]
                yield Row(label, metric, count, scores)
