"""Fit the networks of ranking, and write them to harkback/retrieval/networks.npz.

    python -m eval.fit DATA

DATA is a folder of data sets, as for `harkback eval all`. This needs the `torch` extra. The first
run embeds the data, which takes about an hour on two cores. Later ones take ten minutes.
"""

from pathlib import Path

import click

from eval.fit.fitting import fit, save
from eval.fit.sources import sources
from harkback import HarkbackError
from harkback.evaluation.vector_cache import default_cache


@click.command(help=__doc__)
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), default=default_cache, help="Of vectors.")
@click.option("--leave-out", is_flag=True, help="Also score each data set by a fit without it.")
def main(data: Path, cache: Path, leave_out: bool) -> None:
    try:
        arrays = fit(list(sources(data)), cache, click.echo, leave_out=leave_out)
    except HarkbackError as error:
        raise click.ClickException(str(error)) from error
    save(arrays)


if __name__ == "__main__":
    main()
