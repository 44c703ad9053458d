"""Measurements that need a process of their own: a cold start, memory, another's erasure."""

import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from eval.speed.shapes import BenchmarkError, Query, System
from eval.speed.vectors import Precomputed

Figures = dict[str, float]

_ROOT = Path(__file__).parents[2]


def python(*arguments: str, given: bytes = b"") -> bytes:
    """Run a new interpreter in this checkout, and return its output."""
    # An installed package has its bytecode. Without any, each start would time the compiler.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(
        [sys.executable, *arguments], input=given, capture_output=True, cwd=_ROOT, env=environment
    )
    if done.returncode:
        error = done.stderr.decode(errors="replace")
        raise BenchmarkError(f"python {' '.join(arguments)} ended with {done.returncode}:\n{error}")
    return done.stdout


def in_fresh_process(job: Callable[..., Figures], *arguments: object) -> Figures:
    output = python("-m", "eval.speed.probe", given=pickle.dumps((job, arguments)))
    return dict(json.loads(output))


def open_and_recall(
    system: str, place: Any, vectors: Precomputed, queries: Sequence[Query], index: Any
) -> Figures:
    start = time.perf_counter()
    opened: System
    if system == "harkback":
        from eval.speed.systems.harkback_store import HarkbackStore

        opened = HarkbackStore(place, vectors, index)
    else:
        from eval.speed.systems.lance_hybrid import LanceHybrid

        opened = LanceHybrid(place, vectors)
    with closing(opened):
        opened.search(queries[0])
        first = time.perf_counter() - start
        for query in queries[1:]:
            opened.search(query)
        # Before closing, which frees the caches. Mapped files are resident, but shared.
        return {
            "first_ms": first * 1000,
            "private_mb": _megabytes("RssAnon", "VmSwap"),
            "resident_mb": _megabytes("VmRSS"),
        }


def erase(folder: Path, vectors: Precomputed, index: Any, token: str) -> Figures:
    """When the erasure began and ended, by a clock that all of Linux's processes share."""
    from eval.speed.systems.harkback_store import HarkbackStore

    with closing(HarkbackStore(folder, vectors, index)) as opened:
        start = time.monotonic()
        opened.erase(token)
        return {"start": start, "end": time.monotonic()}


def write_in_bulk(folder: Path, batches: Path) -> Figures:
    """`batches` has a list of texts on each line, so the input takes no more memory as it goes."""
    from harkback import Store

    seconds, peaks = 0.0, []
    with Store(folder) as store, batches.open() as lines:
        for number, line in enumerate(lines):
            messages = [{"text": text} for text in json.loads(line)]
            start = time.perf_counter()
            store.session(f"bulk/{number}").add_many(messages, defer=True)
            seconds += time.perf_counter() - start
            # Not getrusage, whose peak a child inherits from the process that started it.
            peaks.append(_megabytes("VmHWM"))
    return {"seconds": seconds, "halfway_mb": peaks[(len(peaks) - 1) // 2], "peak_mb": peaks[-1]}


def _megabytes(*fields: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return sum(int(status[field].split()[0]) for field in fields) * 1024 / 1e6


if __name__ == "__main__":
    job, arguments = pickle.load(sys.stdin.buffer)
    print(json.dumps(job(*arguments)))
