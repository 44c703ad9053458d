"""Plot recall latency against store size, with both axes logarithmic."""

import math
from collections import defaultdict
from collections.abc import Sequence

from eval.speed.results import HARKBACK, LANCEDB, MEM0, TEXTBOOK, Row

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
_COLOURS = {HARKBACK: "#0072b2", LANCEDB: "#d55e00", MEM0: "#009e73", TEXTBOOK: "#cc79a7"}
_WIDTH, _HEIGHT = 640, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 612, 72, 344
_TITLE = "Median recall time by store size, model time left out"


def latency_plot(rows: Sequence[Row]) -> str | None:
    """Return the plot as SVG text, or None if no row has a size to plot."""
    lines: dict[str, dict[int, float]] = defaultdict(dict)
    for row in rows:
        if row.plotted_size:
            lines[HARKBACK].setdefault(row.plotted_size, row.harkback)
            if row.against and row.other:
                lines[row.against][row.plotted_size] = row.other
    if not lines:
        return None
    sizes = sorted(lines[HARKBACK])
    powers = [math.log10(time) for line in lines.values() for time in line.values()]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def x(size: int) -> float:
        span = math.log(sizes[-1] / sizes[0])
        share = math.log(size / sizes[0]) / span if span else 0.5
        return round(_LEFT + 16 + (_RIGHT - _LEFT - 32) * share, 1)

    def y(time: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (math.log10(time) - low) / (high - low), 1)

    marks = [
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>',
        f'<text x="{_LEFT}" y="24" font-size="15" font-weight="bold">{_TITLE}</text>',
        _label((_LEFT + _RIGHT) / 2, _HEIGHT - 12, "Records in one scope (synthetic vectors)"),
        *(_label(x(size), _BOTTOM + 20, f"{size:,}") for size in sizes),
    ]
    for time in (10.0**power for power in range(low, high + 1)):
        marks.append(f'<path d="M{_LEFT} {y(time)}H{_RIGHT}" stroke="#ddd"/>')
        marks.append(_label(_LEFT - 6, y(time) + 4, f"{time:,g} ms", "end"))
    for number, (name, line) in enumerate(lines.items()):
        colour, left = _COLOURS[name], _LEFT + 135 * number
        points = [(x(size), y(time)) for size, time in sorted(line.items())]
        path = " ".join(f"{a},{b}" for a, b in points)
        marks += [
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>',
            *(f'<circle cx="{a}" cy="{b}" r="4" fill="{colour}"/>' for a, b in points),
            f'<circle cx="{left + 4}" cy="46" r="4" fill="{colour}"/>',
            _label(left + 14, 50, name, "start"),
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{_TITLE}" font-family="sans-serif" font-size="12" fill="#222">\n'
        + "\n".join(marks)
        + "\n</svg>\n"
    )


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'
