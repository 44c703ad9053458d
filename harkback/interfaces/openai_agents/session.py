"""The SDK's Session protocol, on the messages of one session."""

import uuid
from typing import Any, cast

from agents import TResponseInputItem
from agents.memory import (
    SessionSettings,
    await_session_mutation,
    coerce_session_settings,
    resolve_session_limit,
)

from harkback import AsyncStore, Message, Session, Store
from harkback.core import validation
from harkback.errors import HarkbackError, RequestTooLargeError
from harkback.interfaces.openai_agents import conversion, names
from harkback.memory.asynchronous.store import worker_of
from harkback.memory.batch import NewRecord, atomically


class HarkbackSession:
    """An OpenAI Agents SDK session whose items are the messages of `prefix/session_id`.

    Pass it as `Runner.run(..., session=...)`. As in the SDK's own sessions, a write still finishes
    if its task is cancelled, so that items stay in order.
    """

    def __init__(
        self,
        store: Store | AsyncStore,
        session_id: str,
        *,
        prefix: str | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self._worker = worker_of(store)
        self.session_id = session_id
        above = validation.prefixes(validation.optional_label(prefix, "prefix"))
        self._name = names.session_name(above, session_id)
        self.session_settings: SessionSettings | None = (
            None if session_settings is None else coerce_session_settings(session_settings)
        )

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Return the newest `limit` items, oldest first, exactly as they were added."""
        limit = resolve_session_limit(limit, self.session_settings)
        items = await self._worker.run(lambda store: self._get(store, limit))
        return cast(list[TResponseInputItem], items)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Append all of the items, or none."""
        await await_session_mutation(self._worker.run(lambda store: self._add(store, items)))

    async def pop_item(self) -> TResponseInputItem | None:
        """Forget the newest item, and return it."""
        popped = await await_session_mutation(self._worker.run(self._pop))
        return cast("TResponseInputItem | None", popped)

    async def clear_session(self) -> None:
        """Forget every message. The session's memories and files stay."""
        clearing = self._worker.run(lambda store: store.forget(session=self._name, kind="message"))
        await await_session_mutation(clearing)

    def _get(self, store: Store, limit: int | None) -> list[conversion.Item]:
        return [conversion.to_item(each) for each in _newest(store.session(self._name), limit)]

    def _add(self, store: Store, items: object) -> None:
        new = [conversion.to_message(self._name, item) for item in validation.items(items, "items")]
        if not new:
            return
        try:
            _append(store, new)
        except RequestTooLargeError:
            if len(new) == 1:
                raise
            _append_in_parts(store, self._name, new)

    def _pop(self, store: Store) -> conversion.Item | None:
        while newest := _newest(store.session(self._name), 1):
            if store.forget(newest[0].id).records:  # Zero if another caller popped it.
                return conversion.to_item(newest[0])
        return None

    def __repr__(self) -> str:
        return f"HarkbackSession({self._name!r})"


def _append(store: Store, new: list[NewRecord]) -> None:
    atomically(store, lambda batch: batch.add(new))


def _append_in_parts(store: Store, session: str, new: list[NewRecord]) -> None:
    """Send a turn in several requests. If one fails, forget what the others have added."""
    mark = {f"{conversion.FIELD}_turn": uuid.uuid4().hex}
    marked = [NewRecord(n.kind, session, {**n.fields, "metadata": n.metadata | mark}) for n in new]
    try:
        _append_in_halves(store, marked)
    except HarkbackError:
        store.forget(session=session, kind="message", metadata=mark)
        raise


def _append_in_halves(store: Store, new: list[NewRecord]) -> None:
    for half in (new[: len(new) // 2], new[len(new) // 2 :]):
        try:
            _append(store, half)
        except RequestTooLargeError:
            if len(half) == 1:
                raise
            _append_in_halves(store, half)


def _newest(chat: Session, limit: int | None) -> list[Message]:
    """Return the last `limit` messages that are items."""
    if limit is not None and limit <= 0:
        return []
    last = limit
    while True:
        messages = chat.messages(last=None if last is None else min(last, validation.MAX_COUNT))
        found = [message for message in messages if conversion.is_item(message)]
        if last is None or limit is None:
            return found
        if len(found) >= limit or len(messages) < last:
            return found[-limit:]
        last *= 4
