"""LangGraph's BaseStore, on the memories under one prefix."""

from collections.abc import Iterable, Sequence

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from harkback import AsyncStore, Hit, Record, Store
from harkback.core import validation
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.langgraph import items, operations
from harkback.interfaces.langgraph.names import Names, NamespaceError, stored_key
from harkback.memory.asynchronous.store import worker_of


class HarkbackStore(BaseStore):
    """A LangGraph store that keeps each namespace as a session, and each item as a memory.

    Pass it as `graph.compile(store=...)`. Its sessions are under `prefix`, if one is given.
    `fields` lists the paths in a value that are indexed, unless `put` names others. By default the
    whole value is indexed. `ttl` takes `default_ttl` and `refresh_on_read`. An expired item is
    hidden at once.
    """

    supports_ttl = True

    def __init__(
        self,
        store: Store | AsyncStore,
        *,
        prefix: str | None = None,
        fields: Sequence[str] | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self._worker = worker_of(store)
        self._names = Names(validation.prefixes(validation.optional_label(prefix, "prefix")))
        self._fields = None if fields is None else validation.labels(fields, "fields")
        if ttl is not None:
            validation.known_fields(ttl, "ttl", TTLConfig.__annotations__)
            items.checked_ttl(ttl.get("default_ttl"), "default_ttl")
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations. As in LangGraph's stores, reads go first and the last put wins."""
        return self._batch(self._worker.store(), list(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        given = list(ops)
        return await self._worker.run(lambda store: self._batch(store, given))

    def _batch(self, store: Store, ops: list[Op]) -> list[Result]:
        last_puts = {
            (self._names.scope(op.namespace), stored_key(op.key)): op
            for op in ops
            if isinstance(op, PutOp)
        }
        puts = [
            items.to_memory(_required(session), op, self._fields)
            for (session, _), op in last_puts.items()
            if op.value is not None
        ]
        results = [self._read(store, op) for op in ops]
        deleted = (place for place, op in last_puts.items() if op.value is None)
        ids = [found.id for place in deleted if (found := operations.find(store, *place, "all"))]
        operations.put(store, puts)
        if ids:
            store.forget(ids)
        return results

    def _read(self, store: Store, op: Op) -> Result:
        if isinstance(op, GetOp):
            record = operations.find(store, self._names.scope(op.namespace), stored_key(op.key))
            if record is None:
                return None
            operations.refresh(store, [record] if op.refresh_ttl else [])
            return Item(namespace=tuple(op.namespace), **items.item_fields(record))
        if isinstance(op, SearchOp):
            records = operations.search(store, self._names.scope(op.namespace_prefix), op)
            operations.refresh(store, records if op.refresh_ttl else [])
            return [self._search_item(record) for record in records]
        if isinstance(op, ListNamespacesOp):
            return operations.namespaces(store, self._names, op)
        if isinstance(op, PutOp):
            return None
        raise InvalidInputError(f"An operation is {shown(op)}. Pass one of LangGraph's.")

    def _search_item(self, record: Record) -> SearchItem:
        return SearchItem(
            namespace=self._names.namespace(record.session),
            score=record.score if isinstance(record, Hit) else None,
            **items.item_fields(record),
        )


def _required(session: str | None) -> str:
    if session is None:
        raise NamespaceError("The namespace is empty. Give it at least one label.")
    return session
