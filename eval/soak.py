"""The fault scenarios of `tests/support/faults/`, over many seeds and at larger sizes.

    python -m eval.soak --minutes 30
    python -m eval.soak --scenario quick-storm --index auto --kills 10000
    python -m eval.soak --scenario storm --index lancedb --seed 17 --rounds 1    # one case again
    python -m eval.soak --scenario parsers --scenario parser-growth --scenario worst-inputs

It needs the `test` extra. A seed fixes each process's choices, though not how they interleave.
A failure's files are kept, and the exit status is 1. The total of kills counts each SIGKILL that
found its process inside a call, in a storm whose audit then passed.
"""

import itertools
import math
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from tests.support.faults import disks, parsing
from tests.support.faults.children import KilledError, in_child
from tests.support.faults.columns import with_low_thresholds
from tests.support.faults.interrupts import ctrl_c, ctrl_c_in_columns
from tests.support.faults.redaction import fuzz_redaction
from tests.support.faults.storm import KILLS, storm

# Enough records for LanceDB to train an index, so that faults reach that too.
TRAINED = 6000
SCENARIOS: dict[str, Callable[[Path, str, int], Counter[str]]] = {
    "storm": partial(storm, kills=48),
    # Its writers die sooner and its recallers rest for longer, so a kill costs less.
    "quick-storm": partial(storm, kills=120, pause=0.05, stamina=0.2),
    "large-storm": partial(storm, kills=12, records=TRAINED),
    "ctrl-c": partial(in_child, partial(ctrl_c, rounds=8)),
    "ctrl-c-in-columns": partial(in_child, partial(ctrl_c_in_columns, rounds=4)),
    "full-disk": partial(in_child, disks.full_disk),
    "full-disk-with-columns": partial(in_child, with_low_thresholds, disks.full_disk),
    "damaged-columns": partial(in_child, partial(disks.damaged_columns, cases=24)),
    "truncated-database": partial(in_child, partial(disks.truncated_database, cuts=30)),
    "truncated-index": partial(in_child, partial(disks.truncated_index, records=TRAINED)),
    "redaction": lambda place, index, seed: fuzz_redaction(f"{index} {seed}", texts=10_000),
    "parsers": lambda place, index, seed: parsing.fuzz_all(place, f"{index} {seed}"),
    "parser-growth": lambda place, index, seed: parsing.pump_all(place, f"{index} {seed}"),
    "worst-inputs": lambda place, index, seed: parsing.pump_worst_cases(place),
}
INDEXES = ("auto", "lancedb")
_MOST_FAILURES = 10


@click.command(help=__doc__.partition("\n")[0])
@click.option("--minutes", type=float, help="Start no round after this long. [10, without --kills]")
@click.option("--kills", type=click.IntRange(1), help="Start no round after this many kills.")
@click.option("--rounds", type=click.IntRange(1), help="Stop after this many. Each has a new seed.")
@click.option("--seed", default=1, show_default=True, help="That of the first round.")
@click.option("--scenario", "names", type=click.Choice(SCENARIOS), multiple=True, help="Only this.")
@click.option("--index", "indexes", type=click.Choice(INDEXES), multiple=True, help="Only this.")
def main(
    *,
    minutes: float | None,
    kills: int | None,
    rounds: int | None,
    seed: int,
    names: tuple[str, ...],
    indexes: tuple[str, ...],
) -> None:
    if kills and names and not any(name.endswith("storm") for name in names):
        raise click.UsageError("Only the storms kill, so --kills needs one of them.")
    if minutes is None:
        minutes = math.inf if kills else 10
    totals: Counter[str] = Counter()
    start, failures = time.monotonic(), 0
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
                click.echo(f"ok     {case}, {totals[KILLS]:,} kills so far")
        # A round that fails counts no kills, so without a time limit the run might never end.
        is_stuck = minutes == math.inf and failures >= _MOST_FAILURES
        if (
            time.monotonic() > start + 60 * minutes
            or totals[KILLS] >= (kills or math.inf)
            or is_stuck
        ):
            break
    for what, count in [*sorted(totals.items()), ("failures", failures)]:
        click.echo(f"{count:>9,}  {what}")
    seconds = time.monotonic() - start
    click.echo(
        f"{totals[KILLS]:,} kills in {seconds:,.0f} s, {totals[KILLS] / seconds:.1f} a second"
    )
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
