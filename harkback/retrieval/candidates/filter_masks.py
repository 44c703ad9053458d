"""Masks of the rows of a cached scope that pass a recall's filters."""

import numpy as np
from numpy.typing import NDArray

from harkback.core.filters import FILTERS, Filters
from harkback.indexes.keyword.bm25 import Integers
from harkback.retrieval.candidates.field_cache import FieldCache
from harkback.storage import Sql, Transaction, all_of
from harkback.storage.tables.ranking import passing_versions

_MAX_CACHED = 16


class FilterMasks:
    """Caches SQL's result for each filter and version, since a version never changes."""

    def __init__(self, in_scope: Sql) -> None:
        self._in_scope = in_scope
        self._masks: dict[Sql, NDArray[np.bool_]] = {}
        self.fields = FieldCache()

    def passing(
        self, tx: Transaction, filters: Filters, versions: Integers, times: Integers
    ) -> NDArray[np.bool_] | None:
        """Return the mask, or None if no filter is set. `versions` may only grow at its end."""
        if not filters.values:
            return None
        masks = []
        for name, condition in filters.conditions().items():
            spec = FILTERS[name]
            if spec.compare_time:
                masks.append(spec.compare_time(times, filters.values[name]))
            elif spec.find:
                masks.append(np.isin(versions, filters.found[name].versions))
            elif spec.takes == "query":
                masks.append(self.fields.passing(tx, filters.values[name], versions))
            elif spec.cacheable:
                masks.append(self._cached(tx, condition, versions))
            else:
                masks.append(self._evaluate(tx, condition, versions))
        return np.logical_and.reduce(masks) if masks else None

    @property
    def nbytes(self) -> int:
        return self.fields.nbytes + sum(mask.nbytes for mask in self._masks.values())

    def _evaluate(self, tx: Transaction, condition: Sql, versions: Integers) -> NDArray[np.bool_]:
        return np.isin(versions, passing_versions(tx, all_of(self._in_scope, condition)))

    def _cached(self, tx: Transaction, condition: Sql, versions: Integers) -> NDArray[np.bool_]:
        mask = self._masks.pop(condition, None)
        if mask is None:
            mask = self._evaluate(tx, condition, versions)
        elif len(fresh := versions[len(mask) :]):
            mask = np.append(mask, np.isin(fresh, passing_versions(tx, condition, among=fresh)))
        self._masks[condition] = mask
        if len(self._masks) > _MAX_CACHED:
            del self._masks[next(iter(self._masks))]
        return mask
