"""mem0's `Memory`, on the memories under one prefix."""

import logging
from collections.abc import Mapping
from datetime import UTC, date, datetime
from types import EllipsisType
from typing import Any, NoReturn, Self
from uuid import UUID

from harkback import AsyncStore, Record, Store
from harkback.core import validation
from harkback.core.validation import Moment
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.mem0 import arguments, items, reading
from harkback.interfaces.mem0.adding import Addition, Llm
from harkback.interfaces.mem0.arguments import PROCEDURAL, Messages, ScopeId, ValidationError
from harkback.interfaces.mem0.filters import scope, selection
from harkback.interfaces.mem0.items import Item
from harkback.memory.asynchronous.store import worker_of
from harkback.transcripts.mem0 import layout

Results = dict[str, list[Item]]

_log = logging.getLogger("harkback")


class Memory:
    """Takes the calls of mem0's `Memory`, as mem0 1 or mem0 2 spells them, and returns its shapes.

    Its sessions are under `mem0`, or `PREFIX/mem0`. `llm` is as for `Store.learn`, and is what
    `add` extracts facts with.
    """

    def __init__(
        self, store: Store | AsyncStore, *, llm: Llm | None = None, prefix: str | None = None
    ) -> None:
        if not (llm is None or isinstance(llm, str) or callable(llm)):
            raise InvalidInputError(f"llm is {shown(llm)}. Pass a model's name, or a function.")
        self._worker, self._llm = worker_of(store), llm
        prefixes = validation.prefixes(validation.optional_label(prefix, "prefix"))
        self._root = layout.root(next(iter(prefixes), None))
        self._warned: set[str] = set()

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> NoReturn:
        """Refuse mem0's configuration, which names no store."""
        raise InvalidInputError(
            "mem0's configuration does not apply. Open a harkback.Store with your embedder, "
            "and call Memory(store, llm=...)."
        )

    def add(
        self,
        messages: Messages,
        *,
        user_id: ScopeId = None,
        agent_id: ScopeId = None,
        run_id: ScopeId = None,
        metadata: Mapping[str, Any] | None = None,
        timestamp: Moment | float | None = None,
        expiration_date: date | str | None = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
    ) -> Results:
        """Keep the facts that the LLM finds or, without one or without `infer`, each message."""
        if not (ids := arguments.scope_ids(user_id, agent_id, run_id)):
            needed = "At least one of user_id, agent_id and run_id is needed."
            raise ValidationError(needed, "VALIDATION_001", "Say whose memory it is.")
        if memory_type not in (None, PROCEDURAL):
            unknown = f"memory_type is {shown(memory_type)}."
            raise ValidationError(unknown, "VALIDATION_002", f"Use {PROCEDURAL!r}, or None.")
        said, payload = arguments.said(messages), arguments.own_metadata(metadata, ids) | ids
        if expiration_date is not None:
            payload["expiration_date"] = arguments.expiration_date(expiration_date)
        if timestamp is None:
            created = arguments.moment(payload.get("created_at"), "metadata['created_at']")
        else:
            created = arguments.moment(timestamp, "timestamp")
        payload |= dict.fromkeys(layout.TIMES, layout.timestamp(created))
        addition = Addition(self._worker.store(), layout.session(self._root, ids), payload)
        if prompt is not None:
            self._warn_once("prompt is ignored: Harkback has its own instructions for the LLM.")
        if memory_type and "agent_id" in ids:
            return {"results": addition.procedural(said)}
        if infer and self._llm is not None:
            return {"results": addition.learned(said, self._llm)}
        if infer:
            self._warn_once(
                "No LLM was given, so each message is kept as a memory. To extract facts, "
                "use Memory(store, llm=...). To go on like this, pass infer=False."
            )
        return {"results": addition.verbatim(said)}

    def search(
        self,
        query: str,
        *,
        filters: Mapping[str, Any] | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        rerank: bool = False,
        explain: bool = False,
        reference_date: Moment | float | None = None,
        show_expired: bool = False,
        user_id: ScopeId = None,
        agent_id: ScopeId = None,
        run_id: ScopeId = None,
        limit: int | None = None,
    ) -> Results:
        """Return the best memories. `score` is the chance that one bears on the query."""
        store, ids = self._worker.store(), arguments.scope_ids(user_id, agent_id, run_id)
        query, least = validation.text(query, "query").strip(), arguments.threshold(threshold)
        count = arguments.result_count(top_k, limit, is_first_version=bool(ids))
        selected = selection(store, self._root, ids, filters)
        if not count:
            return {"results": []}
        now = arguments.moment(reference_date, "reference_date")
        options = {"rerank": bool(rerank), "explain": bool(explain), "now": now}
        found = reading.search(
            store, query, count, least, selected, options, show_expired=show_expired
        )
        return {"results": found}

    def get_all(
        self,
        *,
        filters: Mapping[str, Any] | None = None,
        top_k: int | None = None,
        show_expired: bool = False,
        user_id: ScopeId = None,
        agent_id: ScopeId = None,
        run_id: ScopeId = None,
        limit: int | None = None,
    ) -> Results:
        """List memories, newest first."""
        store, ids = self._worker.store(), arguments.scope_ids(user_id, agent_id, run_id)
        count = arguments.result_count(top_k, limit, is_first_version=bool(ids))
        selected = selection(store, self._root, ids, filters)
        status = "all" if show_expired else "active"
        listed = store.memories.list(status=status, limit=count, **selected) if count else []
        return {"results": [items.item(record) for record in listed]}

    def get(self, memory_id: str | UUID) -> Item | None:
        """Return the memory with this id, expired or not, or None."""
        record = reading.find(self._worker.store(), self._root, memory_id)
        return None if record is None else items.item(record) | {"score": None}

    def update(
        self,
        memory_id: str | UUID,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: date | str | EllipsisType | None = ...,
        data: str | None = None,
    ) -> dict[str, str]:
        """Change a memory's text, add to its metadata, or set its expiry, which None clears."""
        text = data if text is None else text
        if text is None and metadata is None and expiration_date is ...:
            raise InvalidInputError("Give the text, metadata or expiration_date to change.")
        old = self._required(memory_id)
        given = arguments.own_metadata(metadata, old.metadata)
        given.pop("created_at", None)
        if expiration_date is not ...:
            given["expiration_date"] = arguments.expiration_date(expiration_date)
        now = layout.timestamp(datetime.now(UTC))
        changes: dict[str, Any] = {"metadata": old.metadata | given | {"updated_at": now}}
        if text is not None:
            changes["text"] = text
        if "expiration_date" in given:
            changes["expires_at"] = given["expiration_date"]
        self._worker.store().memories.update(old.id, prefix=self._root, **changes)
        return {"message": "Memory updated successfully!"}

    def delete(self, memory_id: str | UUID) -> dict[str, str]:
        """Forget a memory."""
        self._worker.store().forget(self._required(memory_id).id, prefix=self._root)
        return {"message": "Memory deleted successfully!"}

    def delete_all(
        self, user_id: ScopeId = None, agent_id: ScopeId = None, run_id: ScopeId = None
    ) -> dict[str, str]:
        """Forget the memories that have all of these ids, and the messages behind them."""
        ids = arguments.scope_ids(user_id, agent_id, run_id)
        self._worker.store().forget(**scope(self._root, ids))
        return {"message": "Memories deleted successfully!"}

    def history(self, memory_id: str | UUID) -> list[Item]:
        """Return a memory's changes, oldest first, even if it has been deleted."""
        return reading.history(self._worker.store(), self._root, memory_id)

    def reset(self) -> None:
        """Forget every memory of this adapter, and nothing else in the store."""
        self._worker.store().forget(prefix=self._root)

    def close(self) -> None:
        """Do nothing: whoever opened the store closes it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _required(self, memory_id: object) -> Record:
        if (record := reading.find(self._worker.store(), self._root, memory_id)) is None:
            raise arguments.UnknownMemoryError(
                f"Memory with id {shown(str(memory_id))} not found. Check the id."
            )
        return record

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            _log.warning("%s", message)
