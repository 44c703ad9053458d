"""Plots as inline SVG. Every score axis runs from 0 to 100, so that gaps are not exaggerated."""

from collections.abc import Mapping, Sequence
from html import escape

from harkback.evaluation.verdicts import Estimate

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#888888")
_DASHES = ("none", "6 3", "2 3")
_WIDTH = 440
_TICKS = range(0, 101, 20)


def legend(names: Sequence[str]) -> str:
    entries = (
        f'<span><svg width="26" height="10"><path d="M0 5H26" {_stroke(n)}/></svg> '
        f"{escape(name)}</span>"
        for n, name in enumerate(names)
    )
    return f'<p class="legend">{"".join(entries)}</p>'


def interval_plot(title: str, groups: Mapping[str, Mapping[str, Estimate]]) -> str:
    """Plot each system's mean as a dot and its interval as a line, for each group."""
    left, right, y = 12, _WIDTH - 44, 4

    def x(percent: float) -> str:
        return f"{left + (right - left) * percent / 100:.1f}"

    marks = []
    for group, estimates in groups.items():
        y += 22
        marks.append(f'<text x="{left}" y="{y}" class="group">{escape(group[:60])}</text>')
        for n, (name, score) in enumerate(estimates.items()):
            y += 13
            marks.append(
                f"<g><title>{escape(name)}: {score.low:.1f} to {score.high:.1f}</title>"
                f'<path d="M{x(score.low)} {y}H{x(score.high)}" {_stroke(n)}/>'
                f'<circle cx="{x(score.mean)}" cy="{y}" r="3.5" fill="{_colour(n)}"/>'
                f'<text x="{_WIDTH - 2}" y="{y + 4}" text-anchor="end">{score.mean:.1f}</text></g>'
            )
    grid = [
        f'<path d="M{x(tick)} 10V{y + 10}" class="grid"/>'
        f'<text x="{x(tick)}" y="{y + 25}" text-anchor="middle">{tick}</text>'
        for tick in _TICKS
    ]
    return _figure(title, y + 32, [*grid, *marks])


def curve_plot(title: str, cutoffs: Sequence[int], curves: Mapping[str, Sequence[float]]) -> str:
    """Plot a line for each system through its score at each cutoff."""
    left, right, top, bottom = 34, _WIDTH - 14, 10, 220

    def x(cutoff: int) -> str:
        return f"{left + (right - left) * cutoff / cutoffs[-1]:.1f}"

    def y(percent: float) -> str:
        return f"{bottom - (bottom - top) * percent / 100:.1f}"

    marks = [
        f'<path d="M{left} {y(tick)}H{right}" class="grid"/>'
        f'<text x="{left - 6}" y="{y(tick)}" dy="4" text-anchor="end">{tick}</text>'
        for tick in _TICKS
    ]
    marks += [
        f'<text x="{x(cutoff)}" y="{bottom + 17}" text-anchor="middle">{cutoff}</text>'
        for cutoff in cutoffs
        if cutoff * 20 >= cutoffs[-1]  # Smaller ones would overlap.
    ]
    # The first system is drawn last, on top.
    for n, (name, scores) in reversed(list(enumerate(curves.items()))):
        points = [(x(cutoff), y(score)) for cutoff, score in zip(cutoffs, scores, strict=True)]
        dots = (f'<circle cx="{a}" cy="{b}" r="3" fill="{_colour(n)}"/>' for a, b in points)
        marks.append(
            f"<g><title>{escape(name)}</title>"
            f'<polyline points="{" ".join(map(",".join, points))}" {_stroke(n)}/>'
            f"{''.join(dots)}</g>"
        )
    return _figure(title, bottom + 24, marks)


def trade_off_plot(
    title: str, axis: str, most: float, points: Mapping[str, tuple[float, float]], system: int
) -> str:
    """Plot the percentage missed against a cost from 0 to `most`, through labelled points.

    `system` is a position in the legend, and chooses the colour.
    """
    left, right, top, bottom = 50, _WIDTH - 34, 18, 258
    places = {
        label: (left + (right - left) * cost / most, bottom - (bottom - top) * missed / 100)
        for label, (cost, missed) in points.items()
    }
    marks = [
        f'<text transform="translate(12 {(top + bottom) / 2}) rotate(-90)" text-anchor="middle">'
        "Right answers missed, %</text>",
        f'<text x="{(left + right) / 2}" y="{bottom + 34}" text-anchor="middle">'
        f"{escape(axis)}</text>",
    ]
    for tick in _TICKS:
        x, y = left + (right - left) * tick / 100, bottom - (bottom - top) * tick / 100
        marks.append(
            f'<path d="M{left} {y:.1f}H{right}M{x:.1f} {top}V{bottom}" class="grid"/>'
            f'<text x="{left - 8}" y="{y:.1f}" dy="4" text-anchor="end">{tick}</text>'
            f'<text x="{x:.1f}" y="{bottom + 17}" text-anchor="middle">{most * tick / 100:g}</text>'
        )
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places.values())
    marks.append(f'<polyline points="{line}" {_stroke(system)}/>')
    labelled: list[tuple[float, float]] = []
    for label, (x, y) in places.items():
        marks.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{_colour(system)}">'
            f"<title>{escape(label)}</title></circle>"
        )
        # Labels that would overlap are left out. The table has every point.
        if all(abs(x - a) > 28 or abs(y - b) > 12 for a, b in labelled):
            labelled.append((x, y))
            marks.append(
                f'<text x="{x + 5:.1f}" y="{y - 6:.1f}" class="group">{escape(label)}</text>'
            )
    return _figure(title, bottom + 42, marks)


def _figure(title: str, height: int, marks: Sequence[str]) -> str:
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{escape(title)}">'
        f"{''.join(marks)}</svg></figure>"
    )


def _colour(n: int) -> str:
    return _COLOURS[n % len(_COLOURS)]


def _stroke(n: int) -> str:
    dashes = _DASHES[n // len(_COLOURS) % len(_DASHES)]
    return f'fill="none" stroke="{_colour(n)}" stroke-width="2" stroke-dasharray="{dashes}"'
