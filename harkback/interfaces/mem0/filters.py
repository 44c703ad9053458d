"""Turn mem0's scope ids and filters into a selection of the store."""

import logging
import re
from collections.abc import Mapping
from typing import Any

from harkback import Store
from harkback.core import validation
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.mem0 import arguments
from harkback.transcripts.mem0 import layout

Where = dict[str, Any]

_ANY = "*"
_OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "nin", "contains", "icontains")
_NOT_STORED = ("data", "hash")

_log = logging.getLogger("harkback")


def scope(root: str, ids: layout.Ids) -> dict[str, Any]:
    """Select the records that have these ids, whatever others they have."""
    if not ids:
        raise InvalidInputError(
            "Give a user_id, agent_id or run_id: as an argument, or at the top level of filters. "
            "To delete every memory, call reset()."
        )
    if _ANY in ids.values():  # Or a user who is called so would reach everyone's memories.
        _log.warning("The id '*' is taken literally. It is a wildcard only inside AND, OR and NOT.")
    prefix, others = layout.narrowest(root, ids)
    return {"prefix": prefix, "metadata": others} if others else {"prefix": prefix}


def selection(store: Store, root: str, ids: layout.Ids, filters: object) -> dict[str, Any]:
    """Select by the ids among the arguments and at the top level of `filters`.

    Those are only ever literal, and the rest of `filters` can only narrow what they select.
    """
    if not isinstance(filters, Mapping | None):
        raise InvalidInputError(f"filters is {shown(filters)}. Pass a dictionary.")
    rest, ids = dict(filters or {}), dict(ids)
    for name in layout.SCOPE_IDS:
        if name in rest:
            id = arguments.scope_id(rest.pop(name), name)
            if ids.setdefault(name, id) != id:
                raise InvalidInputError(f"filters names another {name}. Give only one.")
    selected = scope(root, ids)
    where = _Translator(store, selected).where(validation.json_object(rest, "filters"))
    return selected | {"where": where} if where else selected


class _Translator:
    def __init__(self, store: Store, scope: dict[str, Any]) -> None:
        self._store, self._scope = store, scope

    def where(self, filters: Mapping[str, Any]) -> Where:
        parts = [
            self._joined(key, value) if key in ("AND", "OR", "NOT") else self._field(key, value)
            for key, value in filters.items()
        ]
        return _all_of(parts)

    def _joined(self, key: str, members: object) -> Where:
        if not isinstance(members, list) or not all(isinstance(m, dict) and m for m in members):
            raise InvalidInputError(f"{key} takes a list of filters, none of them empty.")
        parts = [self.where(member) for member in members]
        if key == "AND":
            return _all_of(parts)
        if not parts or not all(parts):
            raise InvalidInputError(f"{key} has no condition. Give it one, or leave it out.")
        return {"$or": parts} if key == "OR" else {"$not": {"$or": parts}}

    def _field(self, key: str, condition: object) -> Where:
        if key in _NOT_STORED or key.startswith("$"):
            raise InvalidInputError(
                f"There is no filter on {shown(key)}. Filter on metadata, an id, role, "
                "created_at, updated_at or expiration_date, with AND, OR and NOT."
            )
        if condition == _ANY:
            return {key: {"$exists": True}}
        if not isinstance(condition, dict):
            condition = {"in" if isinstance(condition, list) else "eq": condition}
        if not condition:
            raise InvalidInputError(f"The filter on {shown(key)} is empty. Give it an operator.")
        return _all_of([self._compared(key, *pair) for pair in condition.items()])

    def _compared(self, key: str, operator: str, value: Any) -> Where:
        validation.choice(operator, f"The operator for {shown(key)}", _OPERATORS)
        if operator == "icontains":
            spellings = self._spellings(key, validation.text(value, "icontains", blank=True))
            return {"$or": [{key: {"$contains": spelling}} for spelling in spellings]}
        if key in layout.TIMES and isinstance(value, str) and operator != "contains":
            value = layout.timestamp(validation.moment(value, key))
        # In mem0, a memory that lacks the field is neither equal nor unequal.
        exists = {"$exists": True} if operator in ("ne", "nin") else {}
        return {key: {f"${operator}": value, **exists}}

    def _spellings(self, key: str, text: str) -> list[str]:
        """Return the text in each case that the scope writes it in, as `where` heeds case."""
        pattern, found = re.compile(re.escape(text), re.IGNORECASE), {text}
        where = {key: {"$exists": True}}
        for memory in self._store.memories.list(
            status="all", limit=None, where=where, **self._scope
        ):
            value: Any = memory.metadata
            for name in key.split("."):
                value = value.get(name) if isinstance(value, dict) else None
            if isinstance(value, str) and (match := pattern.search(value)):
                found.add(match[0])
            elif isinstance(value, list):
                found.update(v for v in value if isinstance(v, str) and pattern.fullmatch(v))
        return sorted(found)


def _all_of(parts: list[Where]) -> Where:
    parts = [part for part in parts if part]
    return {"$and": parts} if len(parts) > 1 else next(iter(parts), {})
