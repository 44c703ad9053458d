"""What every system is given. It imports no system, so that a fresh process pays for one only."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

K = 10


class BenchmarkError(Exception):
    """The measurement would be wrong, so it is not made."""


class Record(NamedTuple):
    session: str
    text: str
    role: str
    at: datetime
    author: str | None = None

    @property
    def user(self) -> str:
        """The first segment of the session's name, which the peers filter by."""
        return self.session.partition("/")[0]

    @property
    def passage(self) -> str:
        """What Harkback embeds of a record of one chunk, and so what the peers store."""
        return (f"{self.author}: " if self.author else "") + self.text.strip()


@dataclass(frozen=True)
class Query:
    text: str
    now: datetime
    prefix: str | None = None
    role: str | None = None
    between: tuple[datetime, datetime] | None = None
    # Prefixes deeper than a user, which no peer has an index for.
    prefixes: tuple[str, ...] = ()
    # What a peer filters by instead of `prefixes`, or of a period that the text names.
    implied_dates: tuple[datetime, datetime] | None = None


class System(Protocol):
    def search(self, query: Query, /) -> list[str]:
        """Load the best K records whole, and return their texts."""

    def close(self) -> None: ...
