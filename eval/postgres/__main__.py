"""The command: `python -m eval.postgres --data FOLDER --work FOLDER --out FOLDER`."""

import itertools
import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from eval.postgres import against_sql, measuring, peer
from eval.postgres.stores import SETTINGS, Stores
from eval.speed import report, results
from eval.speed.bench import Bench, Settings, log
from eval.speed.shapes import BenchmarkError
from eval.speed.texts import FILES, SMALL_SCOPE_SIZE
from harkback import HarkbackError
from tests.support.postgres import MISSING, find_binaries

_FOLDER = click.Path(file_okay=False, path_type=Path)
_SIZES = (100_000, 1_000_000)
_AnyRow = results.Row | measuring.Row


@click.command(context_settings={"show_default": True, "max_content_width": 100})
@click.option("--data", type=_FOLDER, required=True, help=f"Holds {' and '.join(FILES)}.")
@click.option("--work", type=_FOLDER, required=True, help="Keeps the stores, for later runs.")
@click.option("--embedded", type=_FOLDER, help="The --work of eval.speed, to reuse its stores.")
@click.option("--out", type=_FOLDER, help="Gets postgres.md and .json. Without it, only build.")
@click.option(
    "--size", "sizes", type=click.IntRange(SMALL_SCOPE_SIZE), multiple=True, default=_SIZES
)
@click.option("--queries", type=click.IntRange(1), default=300, help="The most for one row.")
@click.option("--peer-only", is_flag=True, help="Build the SQL peer's tables, and nothing else.")
@click.option("--rebuild", is_flag=True, help="Copy Harkback's stores again. The peer's stay.")
@click.option("--latency/--no-latency", default=True, help="Time the embedded store beside it too.")
@click.option("--quality/--no-quality", default=True, help="Compare recall on LoCoMo too.")
def main(
    data: Path,
    work: Path,
    embedded: Path | None,
    out: Path | None,
    sizes: tuple[int, ...],
    queries: int,
    peer_only: bool,
    rebuild: bool,
    latency: bool,
    quality: bool,
) -> None:
    """Measure recall on PostgreSQL beside plain SQL and a folder. Use an idle Linux machine."""
    if not (binaries := find_binaries()):
        raise click.ClickException(MISSING)
    try:
        bench = Bench(Settings(sizes, (), queries, "auto", "", 0), data, embedded or work)
        stores, machine = Stores(bench, binaries, work), report.describe_machine()
        corpora = [bench.sized(size) for size in sizes]
        for corpus in corpora:
            stores.build_peer(corpus)
        if peer_only:
            return
        for corpus in [*corpora, bench.locomo] if quality else corpora:
            stores.build(corpus, again=rebuild)
        if out is None:
            return
        out.mkdir(parents=True, exist_ok=True)
        version = subprocess.check_output([binaries / "postgres", "--version"], text=True)
        machine |= {"postgres": version.split(") ")[-1].strip(), "settings": SETTINGS}
        groups: list[Iterable[_AnyRow]] = [against_sql.rows(stores, each) for each in corpora]
        groups += [measuring.latency(stores, each) for each in corpora if latency]
        rows = []
        for row in itertools.chain(*groups, measuring.quality(stores, bench) if quality else ()):
            log(report.line(row) if isinstance(row, results.Row) else _line(row))
            rows.append(row)
            _write(out, rows, machine)  # After each row, so that a stopped run keeps what it has.
    except (BenchmarkError, HarkbackError, OSError, RuntimeError) as error:
        raise click.ClickException(str(error)) from error
    click.echo((out / "postgres.md").read_text(), nl=False)


def _line(row: measuring.Row) -> str:
    return f"| {row.title} | {row.embedded:,.1f} | {row.postgres:,.1f} | {row.remark} |"


def _write(out: Path, rows: list[_AnyRow], machine: dict[str, Any]) -> None:
    settings = ", ".join(f"`{name}={value}`" for name, value in SETTINGS.items())
    where = (
        "Measured on {date}: {cpu}, {cores} cores, {memory_gb} GB, load {load_before} before the "
        "run. PostgreSQL {postgres} ran on the same machine, over loopback, with ".format(**machine)
    )
    targets = [row for row in rows if isinstance(row, results.Row)]
    pairs = [row for row in rows if isinstance(row, measuring.Row)]
    head = ["| | Embedded | PostgreSQL | |", "|---|--:|--:|---|"]
    table = [*head, *map(_line, pairs), ""] if pairs else []
    lines = [report.table(targets), *table, f"{where}{settings}.", "", peer.HOW_MADE, ""]
    (out / "postgres.md").write_text("\n".join(lines))
    document = {
        "machine": machine,
        "targets": [row.to_dict() for row in targets],
        "rows": [row._asdict() for row in pairs],
    }
    (out / "postgres.json").write_text(json.dumps(document, indent=2) + "\n")


if __name__ == "__main__":
    main()
