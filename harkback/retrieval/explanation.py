"""Where a hit's score came from."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LegScore:
    """How the keyword or the vector leg saw a record."""

    rank: int | None
    """From 1. None if the leg did not place it high enough to count."""
    raw: float | None
    """BM25 or cosine. None for a record without a vector."""
    match: float
    """`raw`, in standard deviations of the scope. The leg ranks by this plus the boosts."""
    boosts: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    legs: dict[str, LegScore]
    fused: float
    adjustments: dict[str, float]
    """What each later step added to `fused`, or took from it, to give the hit's score."""
