"""Results as plain text."""

import textwrap

from harkback.evaluation.reports.tables import LEGEND, Table, description, tables
from harkback.evaluation.results import Results

_WIDTH = 100


def text_report(results: Results) -> str:
    opening = "\n".join([results.benchmark, *description(results)])
    return "\n\n".join([opening, *map(_aligned, tables(results)), textwrap.fill(LEGEND, _WIDTH)])


def _aligned(table: Table) -> str:
    """Align a table's columns. Those that do not fit the width continue in a block below."""
    names, *columns = zip(table.header, *table.rows, strict=True)
    margin = [f"  {name:<{max(map(len, names))}}" for name in names]
    bands = [margin]
    for column in columns:
        width = 2 + max(map(len, column))
        if bands[-1] != margin and len(bands[-1][0]) + width > _WIDTH:
            bands.append(margin)
        bands[-1] = [line + cell.rjust(width) for line, cell in zip(bands[-1], column, strict=True)]
    return "\n".join([table.title, *(line.rstrip() for band in bands for line in band)])
