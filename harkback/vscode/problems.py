"""A problem found in the chat storage, or a planned change, described for the user."""

from typing import NamedTuple


class Problem(NamedTuple):
    kind: str
    found: str
    action: str
    automatic: bool = True  # Otherwise `action` is advice, for the user to carry out.


def quantity(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"
