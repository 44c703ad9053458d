"""Results as plain text."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from harkback.evaluation.overview import BUDGET, Overview, Row
from harkback.evaluation.reports.tables import LEGEND, Table, confidence_table, description, tables
from harkback.evaluation.results import Evaluation

_WIDTH = 100


def text_report(results: Evaluation) -> str:
    opening = "\n".join([results.benchmark, *description(results)])
    parts = [opening, *map(_aligned, tables(results))]
    if results.confidence:
        parts.append(_aligned(confidence_table(results.confidence)))
    parts.append(textwrap.fill(LEGEND, _WIDTH))
    if results.verdicts:
        parts.append("\n  ".join(["Verdict", *results.verdicts]))
    return "\n\n".join(parts)


def overview_text(overview: Overview) -> str:
    titled = {
        "Ranking": overview.ranking,
        f"Everyday, context(max_tokens={BUDGET})": overview.context,
    }
    parts = [rows_text(title, overview.systems, rows) for title, rows in titled.items() if rows]
    notes = [
        "Scores are percentages.",
        f"Read: {', '.join(Path(path).name for path in overview.sources.values())}.",
        *([f"Not found: {', '.join(overview.missing)}."] if overview.missing else []),
    ]
    return "\n\n".join([*parts, "\n".join(textwrap.fill(note, _WIDTH) for note in notes)])


def rows_text(title: str, systems: Sequence[str], rows: Sequence[Row]) -> str:
    cells = [
        [row.label, row.metric, f"{row.questions:,}"]
        + [f"{row.scores[name]:.1f}" if name in row.scores else "-" for name in systems]
        for row in rows
    ]
    return _aligned(Table(title, ["", "metric", "questions", *systems], cells))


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
