"""The fault scenarios of `tests/support/faults/`, over many seeds and at larger sizes.

    python -m eval.soak --minutes 30
    python -m eval.soak --scenario storm --index lancedb --seed 17 --rounds 1    # one case again

It needs the `test` extra. A seed fixes each process's choices, though not how they interleave.
A failure's files are kept, and the exit status is 1.
"""

import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from tests.support.faults import disks
from tests.support.faults.children import KilledError, in_child
from tests.support.faults.interrupts import ctrl_c
from tests.support.faults.redaction import fuzz_redaction
from tests.support.faults.storm import storm

# Enough records for LanceDB to train an index, so that faults reach that too.
TRAINED = 6000
SCENARIOS: dict[str, Callable[[Path, str, int], Counter[str]]] = {
    "storm": partial(storm, kills=40),
    "large-storm": partial(storm, kills=10, records=TRAINED),
    "ctrl-c": partial(in_child, partial(ctrl_c, rounds=8)),
    "full-disk": partial(in_child, disks.full_disk),
    "truncated-database": partial(in_child, partial(disks.truncated_database, cuts=30)),
    "truncated-index": partial(in_child, partial(disks.truncated_index, records=TRAINED)),
    "redaction": lambda place, index, seed: fuzz_redaction(f"{index} {seed}", texts=10_000),
}
INDEXES = ("auto", "lancedb")


@click.command(help=__doc__.partition("\n")[0])
@click.option("--minutes", default=10.0, show_default=True, help="Start no round after this long.")
@click.option("--rounds", type=click.IntRange(1), help="Stop after this many. Each has a new seed.")
@click.option("--seed", default=1, show_default=True, help="That of the first round.")
@click.option("--scenario", "names", type=click.Choice(SCENARIOS), multiple=True, help="Only this.")
@click.option("--index", "indexes", type=click.Choice(INDEXES), multiple=True, help="Only this.")
def main(
    minutes: float, rounds: int | None, seed: int, names: tuple[str, ...], indexes: tuple[str, ...]
) -> None:
    totals: Counter[str] = Counter()
    deadline, failures = time.monotonic() + 60 * minutes, 0
    for round_seed in itertools.islice(itertools.count(seed), rounds):
        for name, index in itertools.product(names or SCENARIOS, indexes or INDEXES):
            case = f"--scenario {name} --index {index} --seed {round_seed}"
            place = Path(tempfile.mkdtemp(prefix="harkback-soak-"))
            try:
                totals += SCENARIOS[name](place, index, round_seed)
            except (AssertionError, KilledError) as error:
                failures += 1
                click.echo(f"FAILED {case}, in {place}\n{type(error).__name__}: {error}")
            else:
                shutil.rmtree(place)
                click.echo(f"ok     {case}")
        if time.monotonic() > deadline:
            break
    for what, count in [*sorted(totals.items()), ("failures", failures)]:
        click.echo(f"{count:>9,}  {what}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
