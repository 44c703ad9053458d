"""How up to date a space's vector index is. This is kept in SQL so it never outruns the data."""

from dataclasses import astuple, dataclass

from harkback.storage.database import Transaction
from harkback.storage.tables.spaces import Space


@dataclass(frozen=True)
class IndexState:
    epoch: int
    serial: int = 0
    watermark: int = 0
    size: int = 0
    trained_size: int = 0


def read_index_state(tx: Transaction, space: Space) -> IndexState:
    rows = tx.rows(
        "SELECT epoch, serial, watermark, size, trained_size FROM vector_indexes "
        "WHERE space = ? AND epoch = ?",
        *(space.key, space.epoch),
    )
    return IndexState(*rows[0]) if rows else IndexState(space.epoch)


def write_index_state(tx: Transaction, space: Space, state: IndexState) -> None:
    tx.run("DELETE FROM vector_indexes WHERE space = ?", space.key)
    tx.run("INSERT INTO vector_indexes VALUES (?, ?, ?, ?, ?, ?)", space.key, *astuple(state))
