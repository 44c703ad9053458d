"""The soak's scenarios for the parsers. Each goes on after a failure, and reports them all."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tests.support.faults.fuzzing import SIZES, cpu_limit, fuzz, pump, require_linear
from tests.support.faults.parsers import PARSERS
from tests.support.faults.patterns import patterns
from tests.support.faults.readers import readers
from tests.support.faults.worst_cases import IN_PATTERNS, IN_PYTHON, IN_SCANS, WHEN_LARGE

_LARGE = [64 * size for size in SIZES[:-1]]


def fuzz_all(place: Path, seed: str) -> Counter[str]:
    with readers(place) as found:
        steps = [partial(fuzz, parser, seed, 2000) for parser in PARSERS]
        return _run([*steps, *(partial(fuzz, reader, seed, 150) for reader in found)])


def pump_all(place: Path, seed: str) -> Counter[str]:
    with readers(place) as found:
        steps = [partial(pump, parser, seed, 10) for parser in (*PARSERS, *found)]
        return _run([*steps, *(partial(pump, pattern, seed, 20) for pattern in patterns())])


def pump_worst_cases(place: Path) -> Counter[str]:
    with readers(place) as found:
        parsers = {parser.name: parser for parser in (*PARSERS, *found)}

        def step(name: str, make: Callable[[int], Any], sizes: Sequence[int]) -> Counter[str]:
            require_linear(parsers[name], make, sizes=sizes)
            return Counter({"inputs pumped": 1})

        usual = IN_PYTHON | IN_PATTERNS | IN_SCANS
        steps = [partial(step, *case, SIZES) for case in usual.values()]
        return _run([*steps, *(partial(step, *case, _LARGE) for case in WHEN_LARGE.values())])


def _run(steps: list[Callable[[], Counter[str]]]) -> Counter[str]:
    counts, failures = Counter[str](), []
    for step in steps:
        try:
            with cpu_limit(120):
                counts += step()
        except AssertionError as error:
            failures.append(str(error))
    assert not failures, "\n".join(failures)
    return counts
