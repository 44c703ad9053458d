"""Salted digests of erased ids, which block a re-import without revealing what was erased."""

import hashlib
import secrets
from collections.abc import Collection, Generator, Iterable
from typing import Literal

from harkback.storage.database import TEXT_KEYS, Row, Transaction, key_list
from harkback.storage.tables.spaces import Space

IdOf = Literal["record", "session", "source"]


class Tombstones:
    """One space's tombstones, valid within one transaction."""

    def __init__(self, tx: Transaction, space: Space) -> None:
        self._tx, self._space = tx, space
        self._salts: list[str] = []
        # One index seek for each salt, where DISTINCT would read every digest.
        after = "SELECT min(salt) FROM tombstones WHERE space = ? AND salt > ?"
        while salt := tx.value(after, space.key, self._salts[-1] if self._salts else ""):
            self._salts.append(salt)

    def add(self, id_of: IdOf, ids: Iterable[str]) -> None:
        self._salts = self._salts or [secrets.token_hex(16)]
        self.add_digests(self._salts[0], [_digest(self._salts[0], id_of, id) for id in ids])

    def add_digests(self, salt: str, digests: Iterable[str]) -> None:
        self._tx.run_many(
            "INSERT INTO tombstones (space, salt, digest) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            [(self._space.key, salt, digest) for digest in digests],
        )

    def has(self, id_of: IdOf, id: str | None) -> bool:
        select = "SELECT 1 FROM tombstones WHERE space = ? AND salt = ? AND digest = ?"
        return id is not None and any(
            self._tx.value(select, self._space.key, salt, _digest(salt, id_of, id))
            for salt in self._salts
        )

    def among(self, id_of: IdOf, ids: Collection[str]) -> set[str]:
        """Return those of the ids that were erased."""
        select = (
            "SELECT digest FROM tombstones WHERE space = ? AND salt = ? "
            f"AND digest IN (SELECT k.value FROM {TEXT_KEYS})"
        )
        found: set[str] = set()
        for salt in self._salts:
            id_by_digest = {_digest(salt, id_of, id): id for id in ids}
            digests = self._tx.column(select, self._space.key, salt, key_list(id_by_digest))
            found.update(id_by_digest[digest] for digest in digests)
        return found

    def batches(self, size: int) -> Generator[tuple[str, list[Row]]]:
        """Yield each salt with its digests, `size` at a time."""
        select = "SELECT digest FROM tombstones WHERE space = ? AND salt = ? ORDER BY digest"
        for salt in self._salts:
            for batch in self._tx.batches(size, select, self._space.key, salt):
                yield salt, batch


def _digest(salt: str, id_of: IdOf, id: str) -> str:
    return hashlib.blake2b(f"{salt}:{id_of}:{id}".encode(), digest_size=16).hexdigest()
