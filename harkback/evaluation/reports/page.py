"""Results as one HTML page that needs no script and no network. All text is escaped here."""

from collections.abc import Iterator, Sequence
from functools import partial
from html import escape

from harkback.evaluation.confidence import ConfidenceCurve
from harkback.evaluation.metrics import Metric, cutoffs
from harkback.evaluation.misses import Item, Miss
from harkback.evaluation.reports.plots import curve_plot, interval_plot, legend, trade_off_plot
from harkback.evaluation.reports.tables import (
    LEGEND,
    Table,
    confidence_table,
    description,
    question_table,
    tables,
)
from harkback.evaluation.results import Evaluation

_STYLE = """
:root { color-scheme: light dark; --ink: #1c2024; --soft: #5c6570; --line: #dde1e6; --page: #fff }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6e8eb; --soft: #a0a8b2; --line: #383d44; --page: #16181b }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 58rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { margin-bottom: 0 } h2 { margin-top: 2.2rem } h3 { font-size: 1rem; margin: 1.4rem 0 .3rem }
.soft { color: var(--soft) }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .2rem 0 .2rem 1.5rem; text-align: right; border-bottom: 1px solid var(--line) }
th { font-weight: normal } thead th { color: var(--soft) }
th:first-child { text-align: left; padding-left: 0 }
.columns { display: grid; gap: 1rem 2rem;
  grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)) }
figure { margin: 0 } figcaption { font-weight: 600 }
svg text { font-size: 11px; fill: var(--soft) } svg .grid { stroke: var(--line) }
svg .group { fill: var(--ink); font-size: 12px; paint-order: stroke; stroke: var(--page);
  stroke-width: 4px }
.legend span { display: inline-block; margin-right: 1.2rem }
article { border-top: 1px solid var(--line); padding-bottom: .8rem }
article p { margin: .3rem 0 } h4 { margin: .3rem 0; font-size: .9rem }
"""
_CHOOSING = (
    "Each point is one value of min_confidence. Raising it gives less that is wrong, and misses "
    "more that is right, so the best values are near the bottom left. A hit counts as wrong "
    "unless it is labelled right."
)


def html_report(results: Evaluation) -> str:
    title, names = escape(results.benchmark), [system.name for system in results.systems]
    parts = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f"<title>{title}: Harkback evaluation</title><style>{_STYLE}</style></head><body>",
        f'<h1>{title}</h1><p class="soft">Harkback {escape(results.harkback)}. ',
        f"{escape(' '.join(description(results)))}</p>",
        *_verdicts(results.verdicts),
        legend(names),
        f'<div class="columns">{"".join(_plots(results))}</div>',
        f'<h2>Scores</h2><p class="soft">{escape(LEGEND)}</p>',
        *map(_table, tables(results)),
        *(_confidence(results.confidence, results.k, names) if results.confidence else ()),
        "<h2>Every question</h2><details><summary>Show the scores</summary>",
        *(_table(question_table(results, metric)) for metric in results.headlines),
        "</details>",
        f"<h2>Worst misses of {escape(results.systems[0].name)}</h2>",
        *([_miss(miss, results.k) for miss in results.misses] or ["<p>None.</p>"]),
        "</body></html>\n",
    ]
    return "\n".join(parts)


def _plots(results: Evaluation) -> Iterator[str]:
    systems = results.systems
    for metric in results.headlines:
        groups = {"All questions": {s.name: s.overall.metrics[metric] for s in systems}}
        for category, scores in systems[0].categories.items():
            if len(results.categories) > 1 and metric in scores.metrics:
                label = f"{category} ({results.categories[category]:,})"
                groups[label] = {s.name: s.categories[category].metrics[metric] for s in systems}
        yield interval_plot(f"{metric}, with 95% intervals", groups)
    for level in results.scored:
        steps = cutoffs(results.k)
        metrics = [str(Metric(level, "recall", cutoff)) for cutoff in steps]
        curves = {s.name: [s.overall.metrics[metric].mean for metric in metrics] for s in systems}
        yield curve_plot(f"Recall by the number of {level}s returned", steps, curves)


def _verdicts(sentences: Sequence[str]) -> Iterator[str]:
    if sentences:
        yield f"<h2>Verdict</h2><ul>{''.join(f'<li>{escape(s)}</li>' for s in sentences)}</ul>"


def _confidence(curve: ConfidenceCurve, k: int, names: Sequence[str]) -> Iterator[str]:
    plot = partial(trade_off_plot, system=names.index(curve.system))
    points = {f"{p.min_confidence:g}": (p, p.missed or 0) for p in curve.points}
    wrong = {label: (point.wrong_hits, missed) for label, (point, missed) in points.items()}
    plots = [plot("Missed against wrong hits", "Wrong hits per question", k, wrong)]
    if curve.unanswerable:
        answered = {
            label: (p.wrongly_answered or 0, missed) for label, (p, missed) in points.items()
        }
        axis = "Questions with no answer that get a hit, %"
        plots.append(plot("Missed against wrongly answered", axis, 100, answered))
    yield f"<h2>Choosing min_confidence for {escape(curve.system)}</h2>"
    yield f'<p class="soft">{_CHOOSING}</p>'
    if curve.answerable:
        yield f'<div class="columns">{"".join(plots)}</div>'
    yield _table(confidence_table(curve))


def _table(table: Table) -> str:
    header = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in table.header)
    rows = "".join(
        f'<tr><th scope="row">{escape(name)}</th>'
        f"{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in table.rows
    )
    return (
        f'<h3>{escape(table.title)}</h3><div class="scroll"><table>'
        f"<thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table></div>"
    )


def _miss(miss: Miss, k: int) -> str:
    scores = "; ".join(f"{name} {score:.0f}" for name, score in miss.scores.items())
    facts = f"{miss.id}, {miss.category}. {miss.metric}: {scores}"
    return (
        f'<article><h3 dir="auto">{escape(miss.query)}</h3><p class="soft">{escape(facts)}</p>'
        f'<div class="columns">{_items("Expected", miss.gold, k)}'
        f"{_items('Returned first', miss.returned, k)}</div></article>"
    )


def _items(title: str, items: Sequence[Item], k: int) -> str:
    lines = [
        f'<p><span class="soft">{escape(item.id)}, '
        f"{f'rank {item.rank}' if item.rank else f'not in the top {k}'}</span> "
        f"<bdi>{escape(item.text)}</bdi></p>"
        for item in items
    ]
    return f"<div><h4>{title}</h4>{''.join(lines) or '<p>Nothing.</p>'}</div>"
