"""A space's counters: its next key, its change counter and its clock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harkback.storage.database import Database, Transaction
from harkback.storage.interrupts import interruptible

_KEY_BITS = 40
# More than a chunk of English has. One of Chinese has three times as many.
_TERMS_PER_CHUNK = 200


def size_in_chunks(chunks: int, terms: int) -> int:
    """Return the work of loading these chunks, as a number of ordinary ones."""
    return max(chunks, terms // _TERMS_PER_CHUNK)


def wall_clock() -> int:
    return time.time_ns() // 1000


@dataclass
class Space:
    """One row of `spaces`. The defaults describe a space that nobody has written yet."""

    key: int = 0
    change: int = 0
    epoch: int = 0
    clock: int = 0
    next_key: int = 0
    chunks: int = 0
    terms: int = 0
    moves: int = 0

    @property
    def first_key(self) -> int:
        return self.key << _KEY_BITS

    @property
    def size(self) -> int:
        return size_in_chunks(self.chunks, self.terms)

    def now(self) -> int:
        return max(wall_clock(), self.clock)

    def new_key(self) -> int:
        self.next_key += 1
        return self.next_key - 1


def read_space(tx: Transaction, name: str) -> Space:
    rows = tx.rows(
        "SELECT space, change, epoch, clock, next_key, chunks, terms, moves "
        "FROM spaces WHERE name = ?",
        name,
    )
    return Space(*rows[0]) if rows else Space()


def space_names(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM spaces ORDER BY space")


@interruptible
def changing(
    database: Database, name: str, *, derived: bool = False
) -> Iterator[tuple[Transaction, Space]]:
    """Open a write transaction as the space's next change."""
    with database.write(space=name, derived=derived) as tx, next_change(tx, name) as space:
        yield tx, space


@contextmanager
def next_change(tx: Transaction, name: str) -> Iterator[Space]:
    """Advance the space's change counter and clock, and save its row when the block ends.

    A space that does not exist yet is created.
    """
    space = read_space(tx, name)
    if not space.key:
        tx.exclude_others("new space")
        space.key = tx.value("SELECT coalesce(max(space), 0) + 1 FROM spaces")
        space.next_key = space.first_key
        tx.run("INSERT INTO spaces VALUES (?, ?, 0, 0, 0, 0, 0, 0, 0)", space.key, name)
    space.change += 1
    space.clock = max(wall_clock(), space.clock + 1)
    yield space
    tx.run(
        "UPDATE spaces SET change = ?, epoch = ?, clock = ?, next_key = ?, chunks = ?, "
        "terms = ?, moves = ? WHERE space = ?",
        *(space.change, space.epoch, space.clock, space.next_key, space.chunks, space.terms),
        *(space.moves, space.key),
    )
