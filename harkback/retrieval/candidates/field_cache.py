"""A scope's metadata fields, kept in memory so that a `where` with new bounds reads no SQL."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harkback.core.where.conditions import Where
from harkback.core.where.fields import Field, Mask, parsed, read_fields
from harkback.indexes.columns.snapshot import concatenated
from harkback.indexes.keyword.bm25 import Integers
from harkback.storage import Transaction
from harkback.storage.tables.records import load_metadata

BUDGET_BYTES = 128 * 2**20
_MOST_PATHS = 32
# A merged block is read again, so this bounds the delay that one write can cause.
_BLOCK = 16_384
_BATCH = 1024


@dataclass
class _Block:
    versions: Integers
    fields: dict[str, Field] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.fields.values())


class FieldCache:
    """A version's metadata never changes, so after a write only the new versions are read."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._paths: list[str] = []
        """Those that may be held, the least recently used first."""

    @property
    def nbytes(self) -> int:
        return sum(block.versions.nbytes + block.nbytes for block in self._blocks)

    def passing(self, tx: Transaction, where: Where, versions: Integers) -> Mask:
        """Return a mask of those that pass, given all the scope's versions."""
        self._cover(versions)
        idle = [path for path in self._paths if path not in where.paths]
        self._paths = [*idle, *where.paths]
        room, passed = BUDGET_BYTES, []
        for block in self._blocks:
            fields = block.fields
            if unread := where.paths - fields.keys():
                fields = fields | read_fields(_documents(tx, block.versions), unread)
            passed.append(block.versions[where.mask(fields)])
            if (size := sum(fields[path].nbytes for path in where.paths)) <= room:
                block.fields, room = fields, room - size
        self._evict()
        return np.isin(versions, concatenated(passed))

    def erase(self, versions: Integers) -> None:
        """Let go of erased versions' values. Their blocks' other versions are read again."""
        self._blocks = [each for each in self._blocks if not np.isin(each.versions, versions).any()]

    def _cover(self, versions: Integers) -> None:
        """Put each version in a block. Small blocks are merged, so that they stay few."""
        known = concatenated([block.versions for block in self._blocks])
        if len(known) > 2 * len(versions) + _BATCH:  # Most are replaced or gone.
            self._blocks, known = [], known[:0]
        new = np.unique(versions[~np.isin(versions, known)])
        for start in range(0, len(new), _BLOCK):
            run = new[start : start + _BLOCK]
            while self._blocks and len(self._blocks[-1].versions) <= min(
                len(run), _BLOCK - len(run)
            ):
                run = np.concatenate([self._blocks.pop().versions, run])
            self._blocks.append(_Block(run))

    def _evict(self) -> None:
        while self._paths and (
            len(self._paths) > _MOST_PATHS or sum(b.nbytes for b in self._blocks) > BUDGET_BYTES
        ):
            for block in self._blocks:
                block.fields.pop(self._paths[0], None)
            del self._paths[0]


def _documents(tx: Transaction, versions: Integers) -> Iterator[Any]:
    for start in range(0, len(versions), _BATCH):
        yield from parsed(load_metadata(tx, versions[start : start + _BATCH].tolist()))
