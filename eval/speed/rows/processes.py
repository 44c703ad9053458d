"""What a new process pays: its first recall, its memory, and the whole command."""

import json
from collections.abc import Iterator
from statistics import median

from eval.speed.bench import Bench, Corpus
from eval.speed.probe import Figures, in_fresh_process, open_and_recall, python
from eval.speed.results import HARKBACK, LANCEDB, Row, Target, compared, faster, under, within
from eval.speed.shapes import BenchmarkError, Query
from eval.speed.timing import Contestant, race

QUERIES_FOR_MEMORY = 200
PRIVATE_MEMORY = {1_000_000: under(250)}

_COLD_STARTS = 3
_COMMANDS = 7
_IMPORT = "a bare `import lancedb`"


def cold_start_and_memory(bench: Bench) -> Iterator[Row]:
    systems = ["harkback", *(peer for peer in bench.settings.peers if peer == "lancedb")]
    for size in bench.settings.large_sizes:
        corpus = bench.sized(size)
        runs: dict[str, list[Figures]] = {system: [] for system in systems}
        for number in reversed(range(_COLD_STARTS)):
            # Only the last process goes on recalling, to show its memory.
            queries = corpus.queries[number : number + 1 if number else QUERIES_FOR_MEMORY]
            for system, folder in zip(systems, bench.folders(corpus, *systems), strict=True):
                arguments = folder, corpus.query_vectors, queries, bench.settings.index
                runs[system].append(in_fresh_process(open_and_recall, system, *arguments))
        first = {name: median(run["first_ms"] for run in each) for name, each in runs.items()}
        target = faster(2) if size == 1_000_000 and "lancedb" in systems else None
        yield _row(f"Import, open and first recall over {size:,} records", "ms", first, target)
        for kind, target in (("private", PRIVATE_MEMORY.get(size)), ("resident", None)):
            memory = {name: each[-1][f"{kind}_mb"] for name, each in runs.items()}
            title = f"{kind.capitalize()} memory after recalling over {size:,} records"
            yield _row(title, "MB", memory, target)


def whole_command(bench: Bench) -> Iterator[Row]:
    yield _command(bench, bench.locomo, "the LoCoMo store", faster(2))
    size = bench.settings.large_sizes[0]
    target = within(1.5) if size == 100_000 else None
    yield _command(bench, bench.sized(size), f"{size:,} records", target)


def _row(title: str, unit: str, values: Figures, target: Target | None) -> Row:
    peer = LANCEDB if "lancedb" in values else None
    return Row(title, unit, values["harkback"], peer, values.get("lancedb"), True, target)


def _command(bench: Bench, corpus: Corpus, what: str, target: Target | None) -> Row:
    [folder] = bench.folders(corpus, "harkback")

    def recall(query: Query) -> None:
        options = ["--store", str(folder), "--index", bench.settings.index, "--json"]
        options += ["--now", query.now.isoformat()]
        options += ["--prefix", query.prefix] if query.prefix else []
        answer = json.loads(python("-m", "harkback", "recall", *options, "--", query.text))
        if answer["notes"] or not answer["hits"]:
            raise BenchmarkError(f"`harkback recall` gave no full answer: {answer['notes']}")

    contestants: dict[str, Contestant[Query]] = {
        HARKBACK: Contestant(recall),
        _IMPORT: Contestant(lambda _: python("-c", "import lancedb")),
    }
    times = race(contestants, corpus.queries[: _COMMANDS + 1], warm_up=1, round_size=1)
    title = f"`harkback recall` on {what}, whole process with the model"
    return compared(title, times, _IMPORT, target, is_peer=False)
