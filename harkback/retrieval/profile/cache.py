"""Keep the offers made from a shortlist, since most calls find the same one as the last."""

import threading
from collections import OrderedDict
from typing import NamedTuple

from harkback.models.spec import is_default_embedder
from harkback.retrieval.profile.candidates import Statement, load_statements, shortlist
from harkback.retrieval.profile.selection import offers
from harkback.storage import Scope, Space, Sql, Transaction
from harkback.storage.tables.sources import citing_versions
from harkback.storage.tables.statements import embedded_chunks
from harkback.storage.tables.vectors import read_embedder

_ENTRIES = 128
# Beyond those that are offered, this many statements are loaded that may replace them.
_MORE_LOADED = 160


class Offers(NamedTuple):
    groups: list[list[Statement]]
    has_several_authors: bool


class OfferCache:
    """An LRU cache. Versions never change, so its keys say all that a result depends on."""

    def __init__(self) -> None:
        self._entries: OrderedDict[object, Offers] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, tx: Transaction, space: Space, scope: Scope, visible: Sql, count: int) -> Offers:
        rows = shortlist(tx, space, scope, visible, count + _MORE_LOADED)
        chunks = embedded_chunks(tx, rows)
        derived = citing_versions(tx, {row.version for row in rows})
        history = repr(tx.lineage()), space.epoch, space.moves
        key = history, scope, count, tuple(rows), tuple(chunks.values()), frozenset(derived)
        with self._lock:
            found = self._entries.pop(key, None)
        if found is None:
            statements, vectors = load_statements(tx, space, scope, rows, chunks)
            can_probe = is_default_embedder(read_embedder(tx).name)
            groups = offers(statements, vectors, count, can_probe=can_probe)
            found = Offers(groups, len({each.record.author for each in statements} - {None}) > 1)
        with self._lock:
            self._entries[key] = found
            if len(self._entries) > _ENTRIES:
                self._entries.popitem(last=False)
        return found
