"""Which rows of a cached scope pass a recall's filters."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Integers
from harkback.storage.database import Transaction
from harkback.storage.selection import Filters, Sql, all_of
from harkback.storage.tables.ranking import passing_versions

_REMEMBERED = 16


class FilterMasks:
    """SQL judges each version once for each filter, since a version never changes."""

    def __init__(self, in_scope: Sql) -> None:
        self._in_scope = in_scope
        self._masks: dict[Sql, NDArray[np.bool_]] = {}

    def passing(
        self, tx: Transaction, filters: Filters, versions: Integers, times: Integers
    ) -> NDArray[np.bool_] | None:
        """None if no filter is set. `versions` may grow between calls, but only at its end."""
        if filters == _NO_FILTERS:
            return None
        # Times differ from call to call, and a session can change its chat.
        lasting = replace(filters, since=None, until=None, chat=None).conditions()
        masks = [self._mask(tx, condition, versions) for condition in lasting.values()]
        if filters.chat:
            masks.append(self._judge(tx, filters.conditions()["chat_id"], versions))
        if filters.since is not None:
            masks.append(times >= filters.since)
        if filters.until is not None:
            masks.append(times <= filters.until)
        return np.logical_and.reduce(masks) if masks else None

    @property
    def nbytes(self) -> int:
        return sum(mask.nbytes for mask in self._masks.values())

    def _judge(self, tx: Transaction, condition: Sql, versions: Integers) -> NDArray[np.bool_]:
        return np.isin(versions, passing_versions(tx, all_of(self._in_scope, condition)))

    def _mask(self, tx: Transaction, condition: Sql, versions: Integers) -> NDArray[np.bool_]:
        mask = self._masks.pop(condition, None)
        if mask is None:
            mask = self._judge(tx, condition, versions)
        elif len(fresh := versions[len(mask) :]):
            mask = np.append(mask, np.isin(fresh, passing_versions(tx, condition, among=fresh)))
        self._masks[condition] = mask
        if len(self._masks) > _REMEMBERED:
            del self._masks[next(iter(self._masks))]
        return mask


_NO_FILTERS = Filters()
