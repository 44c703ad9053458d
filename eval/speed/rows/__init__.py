"""The groups of rows that `--rows` picks from, in the order that they run."""

from collections.abc import Callable, Iterator

from eval.speed.bench import Bench
from eval.speed.results import Row
from eval.speed.rows import agreement, crossover, erasure, models, processes, recall, writing

GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "conversation": recall.in_one_conversation,
    "sizes": recall.at_each_size,
    "scope": recall.in_a_small_scope,
    "filters": recall.with_filters,
    "cold": processes.cold_start_and_memory,
    "writes": writing.adds_and_recall_after_them,
    "feed": writing.during_a_feed,
    "bulk": writing.in_bulk,
    "erasure": erasure.against_vacuum,
    "agreement": agreement.large_against_exact,
    "nearest": agreement.nearest_found,
    "crossover": crossover.default_against_indexed,
    "command": processes.whole_command,
    # Last, since PyTorch and its threads stay in the process.
    "models": models.against_sentence_transformers,
}
