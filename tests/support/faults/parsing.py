"""The soak's scenarios for the parsers. Each goes on after a failure, and reports them all."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.support.faults.fuzzing import cpu_limit, fuzz, pump, require_linear
from tests.support.faults.parsers import PARSERS
from tests.support.faults.patterns import patterns
from tests.support.faults.readers import readers
from tests.support.faults.worst_cases import WORST_CASES

# Copying is so fast that too much of it shows only in megabytes.
_LARGE = (32_000, 128_000, 512_000, 2_048_000, 8_192_000)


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

        def step(case: str) -> Counter[str]:
            name, make = WORST_CASES[case]
            require_linear(parsers[name], make, sizes=_LARGE)
            return Counter({"inputs pumped": 1})

        return _run([partial(step, case) for case in WORST_CASES])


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
