"""A row of the table, and the targets that it is held to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

HARKBACK = "Harkback"
LANCEDB = "LanceDB hybrid"
MEM0 = "mem0"
TEXTBOOK = "rank-bm25 recipe"


@dataclass(frozen=True)
class Target:
    text: str
    is_met: Callable[["Row"], bool]


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    harkback: float
    # What it is compared with: a peer, for which less is always better, or Harkback itself.
    against: str | None = None
    other: float | None = None
    is_peer: bool = False
    target: Target | None = None
    # Set on the rows that the plot of latency against size shows.
    plotted_size: int | None = None
    samples: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        return self.harkback / self.other if self.other else None

    @property
    def met(self) -> bool | None:
        return self.target.is_met(self) if self.target else None

    @property
    def peer_wins(self) -> bool:
        return self.is_peer and self.other is not None and self.other < self.harkback

    def to_dict(self) -> dict[str, Any]:
        plain = ("title", "unit", "harkback", "against", "other", "ratio", "met", "peer_wins")
        return {
            **{name: getattr(self, name) for name in plain},
            "target": self.target.text if self.target else None,
            "samples": {name: [round(s, 3) for s in each] for name, each in self.samples.items()},
        }


def compared(
    title: str,
    times: Mapping[str, Sequence[float]],
    against: str,
    target: Target | None = None,
    *,
    is_peer: bool = True,
    plotted_size: int | None = None,
) -> Row:
    """The medians of Harkback and another, over the inputs that both were timed on."""
    count = min(len(times[HARKBACK]), len(times[against]))
    samples = {name: times[name][:count] for name in (HARKBACK, against)}
    ours, theirs = (median(each) for each in samples.values())
    return Row(title, "ms", ours, against, theirs, is_peer, target, plotted_size, samples)


def faster(factor: float) -> Target:
    return Target(f"{factor:g}x faster", within(1 / factor).is_met)


def within(factor: float) -> Target:
    text = "no slower" if factor == 1 else f"within {factor:g}x"
    return Target(text, lambda row: row.ratio is not None and row.ratio <= factor)


def under(limit: float) -> Target:
    return Target(f"under {limit:,}", lambda row: row.harkback < limit)


def at_least(floor: float) -> Target:
    return Target(f"at least {floor:,}", lambda row: row.harkback >= floor)


FASTER = Target("faster", lambda row: row.ratio is not None and row.ratio < 1)
ONE_POINT = Target(
    "within one point", lambda row: row.other is not None and row.harkback >= row.other - 1
)
