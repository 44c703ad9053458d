"""Write the results as a table, JSON and a plot, with the method and the machine."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from eval.speed.bench import Settings
from eval.speed.filters import HOW_FILTERED
from eval.speed.plot import latency_plot
from eval.speed.results import Row
from eval.speed.shapes import K
from eval.speed.texts import HOW_CUT
from eval.speed.timing import PATIENCE_SECONDS
from eval.speed.vectors import HOW_MADE

_PACKAGES = (
    *("harkback", "apsw", "numpy", "onnxruntime", "lancedb", "pyarrow"),
    *("mem0ai", "qdrant-client", "fastembed", "spacy"),
    *("rank-bm25", "sentence-transformers", "torch"),
)
_METHOD = (
    f"Times are medians of wall time for the best {K} records, fully loaded. A ratio is Harkback's "
    "figure over the other, unless it says faster. Systems take turns in rounds on the same "
    f"distinct queries, after a warm-up on others. One that has used {PATIENCE_SECONDS:g} seconds "
    "stops, and a row compares the queries that both answered. Vectors are made beforehand, "
    "unless a row names the model or embedding.",
    HOW_CUT,
    f"{HOW_MADE} The LoCoMo store and the large path's recall have the default model's vectors.",
    "LanceDB has a vector index with default parameters, a full-text index and an index on each "
    "filtered column, and is optimised. In the unfiltered rows up to 100,000 records, and on "
    "LoCoMo, it also runs without the vector index, and the quicker way counts. Its one-row add "
    "goes to a new table without indexes, which is compacted, untimed, every 20 adds.",
    HOW_FILTERED,
    "mem0 runs with `infer=False` on local Qdrant, up to 10,000 records. Without fastembed and "
    "spaCy it searches by vector alone, which is less work. The rank-bm25 recipe is in memory, "
    "with an index for each LoCoMo conversation, up to 100,000 records.",
    "First recalls and memory are measured in new processes, with the files in the system's cache. "
    "Private memory is RssAnon plus swap, read like resident memory before the store is closed. "
    "On a synthetic store, `harkback recall` embeds its query with the real model.",
    "Erasures run on a copy, and leave planning out. The bare VACUUM is of a copy of its database, "
    "in the same journal mode. Another process's recalls repeat queries that it has seen, back to "
    "back, before, during and after one erasure.",
    "The embedding rows set Harkback's int8 graph against sentence-transformers on PyTorch.",
)


def describe_machine() -> dict[str, Any]:
    """Describe the hardware and packages. Call this first, or the run adds to the load shown."""
    cpu = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    installed = {
        package.name.lower().replace("_", "-"): package for package in metadata.distributions()
    }
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "cpu": next(
            (v.strip() for k, _, v in cpu if k.strip() == "model name"), platform.machine()
        ),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gb": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9, 1),
        "load_before": round(os.getloadavg()[0], 2),
        "system": platform.platform(),
        "python": platform.python_version(),
        "packages": {name: installed[name].version for name in _PACKAGES if name in installed},
    }


def write_reports(
    out: Path, rows: Sequence[Row], settings: Settings, machine: dict[str, Any]
) -> None:
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    where = (
        "Measured on {date}: {cpu}, {cores} cores, {memory_gb} GB, load {load_before} before the "
        "run, Python {python}, ".format(**machine)
        + f"{packages}. Harkback's index: {settings.index}. LanceDB's: {settings.peer_index}."
    )
    notes = "".join(f"- {note}\n" for note in (where, *_METHOD))
    (out / "speed.md").write_text(f"{table(rows)}\n{notes}", encoding="utf-8")
    document = {
        "machine": machine,
        "settings": asdict(settings),
        "method": _METHOD,
        "rows": [row.to_dict() for row in rows],
    }
    (out / "speed.json").write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    if plot := latency_plot(rows):
        (out / "speed.svg").write_text(plot, encoding="utf-8")
    else:
        (out / "speed.svg").unlink(missing_ok=True)  # It would be another run's.


def table(rows: Sequence[Row]) -> str:
    head = "| Measure | Harkback | Against | Its figure | Ratio | Target | Result |\n"
    return head + "|---|--:|---|--:|--:|---|---|\n" + "".join(f"{line(row)}\n" for row in rows)


def line(row: Row) -> str:
    verdicts = [] if row.met is None else ["met" if row.met else "**missed**"]
    cells = (
        row.title,
        f"{_number(row.harkback)} {row.unit}",
        row.against or "",
        "" if row.other is None else f"{_number(row.other)} {row.unit}",
        _ratio(row),
        row.target.text if row.target else "",
        ", ".join(verdicts + ["**peer wins**"] * row.peer_wins),
    )
    return f"| {' | '.join(cells)} |"


def _ratio(row: Row) -> str:
    if row.ratio is None or row.other is None:
        return ""
    if row.unit == "%":
        return f"{row.harkback - row.other:+.1f} points"
    if row.unit == "ms" and row.ratio < 1:
        return f"{_number(1 / row.ratio)}x faster"
    return f"{_number(row.ratio)}x"


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
