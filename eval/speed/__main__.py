"""The command: `python -m eval.speed --data FOLDER --out FOLDER`."""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from eval.speed.bench import Bench, Settings, log
from eval.speed.report import describe_machine, line, table, write_reports
from eval.speed.results import Row
from eval.speed.rows import GROUPS
from eval.speed.shapes import BenchmarkError
from eval.speed.systems.lance_hybrid import VECTOR_INDEXES
from eval.speed.texts import FILES, SMALL_SCOPE_SIZE
from harkback import HarkbackError

_PEERS = ("lancedb", "mem0", "textbook")
_SIZES = (1000, 10_000, 100_000, 1_000_000)
_FOLDER = click.Path(file_okay=False, path_type=Path)


def _several(name: str, each: Any, default: Iterable[object], help: str) -> Callable[[Any], Any]:
    """An option that takes a list with commas, whose items are of the click type `each`."""

    def parse(context: click.Context, option: click.Parameter, value: str) -> list[Any]:
        items = (item.strip() for item in value.split(","))
        return sorted({each.convert(item, option, context) for item in items if item})

    listed = ", ".join(map(str, default))
    return click.option(name, metavar="A,B,...", default=listed, callback=parse, help=help)


@click.command(context_settings={"show_default": True, "max_content_width": 100})
@click.option("--data", type=_FOLDER, required=True, help=f"Holds {' and '.join(FILES)}.")
@click.option("--out", type=_FOLDER, required=True, help="Gets speed.md, .json and .svg.")
@click.option("--work", type=_FOLDER, help="Keep the stores here, for later runs. About 10 GB.")
@click.option("--rebuild", is_flag=True, help="Build Harkback's kept stores again, not the peers'.")
@_several("--rows", click.Choice(GROUPS), GROUPS, "Groups of rows to measure.")
@_several("--sizes", click.IntRange(SMALL_SCOPE_SIZE), _SIZES, "Records in a store.")
@_several("--peers", click.Choice(_PEERS), _PEERS, "Give '' for none.")
@click.option("--queries", type=click.IntRange(1), default=600, help="The most for one row.")
@click.option("--index", type=click.Choice(["auto", "lancedb"]), default="auto", help="Harkback's.")
@click.option("--peer-index", type=click.Choice(VECTOR_INDEXES), default="pq", help="LanceDB's.")
@click.option(
    "--agreement-chunks",
    type=click.IntRange(1),
    default=53_000,
    help="Size of the store with real vectors. They are embedded once, and cached.",
)
def main(
    data: Path, out: Path, work: Path | None, rebuild: bool, rows: list[str], **options: Any
) -> None:
    """Time Harkback beside its peers, and hold it to its targets. Use an idle Linux machine."""
    settings = Settings(**options)
    _require_what_is_needed(data, rows, settings)
    machine = describe_machine()
    measured: list[Row] = []
    try:
        out.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            work = work or Path(stack.enter_context(TemporaryDirectory(prefix="work-", dir=out)))
            bench = Bench(settings, data, work)
            if rebuild:
                bench.discard_harkback_stores()
            for group in (group for group in GROUPS if group in rows):
                log(f"Measuring {group}")
                for row in GROUPS[group](bench):
                    log(line(row))
                    measured.append(row)
                    # After each row, so that a stopped run keeps what it has.
                    write_reports(out, measured, settings, machine)
    except (BenchmarkError, HarkbackError, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(table(measured), nl=False)


def _require_what_is_needed(data: Path, rows: list[str], settings: Settings) -> None:
    """Now, and not ten minutes into the run."""
    if sys.platform != "linux":
        raise click.ClickException("Memory and hardware are read from /proc. Run this on Linux.")
    if not rows or not settings.sizes:
        raise click.UsageError("--rows or --sizes is empty. Give at least one of each.")
    if missing := [name for name in FILES if not (data / name).is_file()]:
        raise click.UsageError(f"{data} has no {missing[0]}. Put it there, or change --data.")
    needed = {
        "mem0": "mem0" in settings.peers and bool({"conversation", "sizes"} & set(rows)),
        "sentence_transformers": "models" in rows,
    }
    if absent := [module for module, used in needed.items() if used and not find_spec(module)]:
        raise click.UsageError(
            f"{absent[0]} is not installed. Install the `peers` extra, or narrow --peers or --rows."
        )


if __name__ == "__main__":
    main()
