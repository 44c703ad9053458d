"""The three ways in which `add` keeps messages. Each returns mem0's events."""

import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from harkback import Remembered, Store
from harkback.core.providers.messages import ROLES
from harkback.interfaces.mem0.arguments import PROCEDURAL, Said
from harkback.interfaces.mem0.items import Item
from harkback.transcripts.mem0 import layout

Llm = Callable[[list[dict[str, str]]], str] | str

_log = logging.getLogger("harkback")


@dataclass(frozen=True)
class Addition:
    """One call of `add`: where its records go, and the payload that they all get."""

    store: Store
    session: str
    payload: dict[str, Any]

    def verbatim(self, messages: Sequence[Said]) -> list[Item]:
        """Keep each message as a memory."""
        memories = [self._memory(said.text, said.name, role=said.role) for said in messages]
        written = self.store.remember_many(memories, session=self.session)
        return [
            _event(memory, "ADD") | {"actor_id": said.name, "role": said.role}
            for memory, said in zip(written, messages, strict=True)
        ]

    def procedural(self, messages: Sequence[Said]) -> list[Item]:
        """Keep the whole exchange as one memory."""
        text = "\n".join(f"{said.name or said.role}: {said.text}" for said in messages)
        memories = [self._memory(text, None, memory_type=PROCEDURAL)] if messages else []
        return [_event(m, "ADD") for m in self.store.remember_many(memories, session=self.session)]

    def learned(self, messages: Sequence[Said], llm: Llm) -> list[Item]:
        """Keep the messages as messages, and the facts that a model finds in them as memories."""
        for role in sorted({said.role for said in messages} - ROLES.keys()):
            _log.warning("Messages with the role %r are not kept. Use user or assistant.", role)
        spoken = [said for said in messages if said.role in ("user", "assistant")]
        self.store.session(self.session).add_many(
            [self._record(said.text, said.name) | {"role": said.role} for said in spoken]
        )
        learned = self.store.learn(prefix=self.session, llm=llm)
        for note in learned.notes if spoken else ():
            _log.warning("%s", note)
        for refusal in learned.refused:
            _log.warning("The fact %r is not kept. %s", refusal.text, refusal.reason)
        for fact in learned.facts:
            if fact.outcome == "history":
                _log.warning("The fact %r is kept only as history: a later one holds.", fact.text)
        return [self._change(f) for f in learned.facts if f.outcome in ("added", "superseded")]

    def _change(self, fact: Remembered) -> Item:
        if fact.outcome == "added":
            return _event(fact, "ADD")
        versions = self.store.history(fact.id, prefix=self.session)
        earlier = [v.record.text for v in versions if v.valid_from < fact.stored_at]
        return _event(fact, "UPDATE") | {"previous_memory": earlier[-1] if earlier else None}

    def _memory(self, text: str, name: str | None, **fields: str) -> dict[str, Any]:
        record = self._record(text, name, **fields)
        # With a key of its own it is never merged into an equal text, whose metadata may differ.
        return record | {"type": layout.memory_type(fields), "key": secrets.token_hex(16)}

    def _record(self, text: str, name: str | None, **fields: str) -> dict[str, Any]:
        return {
            "text": text,
            "author": name,
            "at": self.payload["created_at"],
            "expires_at": self.payload.get("expiration_date"),
            "metadata": self.payload | fields | ({"actor_id": name} if name else {}),
        }


def _event(memory: Remembered, event: str) -> Item:
    return {"id": layout.shown_id(memory.id), "memory": memory.text, "event": event}
