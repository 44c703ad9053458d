"""Read Copilot CLI's `events.jsonl`. A rewind cuts the file short, and a compaction does not."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from harkback.memory.transfer.conversations import Part, Turn
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, turns
from harkback.transcripts.formats.copilot_events import agent_of, record_turns, unknown_in
from harkback.transcripts.formats.fields import (
    digest_of,
    first_of,
    label,
    latest,
    safe_id,
    string,
    turn_id,
)

SOURCE = "copilot"
# An event's type is FAMILY.NAME, and each release adds bookkeeping to these families.
_FAMILIES = {
    *("session", "user", "assistant", "tool", "subagent", "system", "hook", "skill", "abort"),
    *("permission", "mcp", "model", "external_tool", "tool_search", "human_response"),
}
_ENDINGS = {"subagent.completed": "completed", "subagent.failed": "failed"}


def read(document: Document) -> Iterator[Part]:
    reader = None
    for line, value, _ in document.entries():
        event = obj(value)
        if string(event.get("type")).partition(".")[0] not in _FAMILIES:
            document.unknown(line, event.get("type"))
            continue
        if reader and event["type"] == "session.start" and not agent_of(event):
            yield from reader.parts()  # Files that were joined.
            reader = None
        reader = reader or _Reader(document, event)
        reader.add(line, event)
    if reader:
        yield from reader.parts()


class _Reader:
    def __init__(self, document: Document, first: Json) -> None:
        self._document, header = document, obj(first.get("data"))
        path = document.source.path
        in_place = path and path.parent.parent.name == "session-state" and path.parent.name
        id = safe_id(header.get("sessionId") or in_place) or document.guessed(digest_of(first))
        self._chat = chats.conversation(document, SOURCE, id, obj(header.get("context")).get("cwd"))
        self._has_gaps = first["type"] != "session.start"
        self._events: OrderedDict[str, tuple[str, list[Turn]]] = OrderedDict()
        """Each event's sub-agent, if any, and its turns."""
        self._calls: dict[str, Json] = {}
        self._agents: dict[str, str] = {}
        """The call that began each sub-agent."""
        self._statuses: dict[str, str] = {}

    def add(self, line: int, event: Json) -> None:
        chat, kind, data = self._chat, event["type"], obj(event.get("data"))
        at = self._document.time(event.get("timestamp"), line)
        chat.began, chat.updated = chat.began or at, latest((chat.updated, at))
        agent, call_id = agent_of(event), string(data.get("toolCallId"))
        base = Turn(id=turn_id(chat.id, event.get("id") or len(self._events)), at=at, line=line)
        made = record_turns(base, event)
        if unknown := unknown_in(event):
            self._document.unknown(line, unknown)
        if kind == "tool.execution_start" and call_id not in self._calls:
            call = turns.call(call_id, data.get("toolName"), data.get("arguments"))
            made = turns.message(base, "assistant", "", [call])
        elif kind == "subagent.started":
            self._agents[agent or call_id] = call_id
        elif kind in _ENDINGS:
            self._statuses[agent or call_id] = _ENDINGS[kind]
        elif kind == "session.snapshot_rewind":
            self._rewind(data)
        elif kind == "session.title_changed":
            chat.title = label(data.get("title"))
        if not agent:
            chat.model = label(first_of(data, "newModel", "selectedModel", "model")) or chat.model
        for turn in made:
            self._calls |= {call["id"]: call for call in turn.details.get("tool_calls", ())}
        self._events[base.id] = agent, made

    def _rewind(self, data: Json) -> None:
        ids, first = [], turn_id(self._chat.id, data.get("upToEventId"))
        if isinstance(data.get("eventIds"), list):
            ids = [turn_id(self._chat.id, id) for id in data["eventIds"]]
        elif first in self._events:
            ids = [first, *takewhile(lambda id: id != first, reversed(self._events))]
        for id in ids[ids.index(first) :] if first in ids else ():
            self._events.pop(id, None)

    def parts(self) -> Iterator[Part]:
        by_agent: dict[str, list[Turn]] = {"": []}
        for agent, made in self._events.values():
            by_agent.setdefault(agent, []).extend(made)
        own = by_agent.pop("")
        yield from chats.snapshot(self._document, self._chat, own, has_gaps=self._has_gaps)
        for agent, made in by_agent.items():
            if made:
                yield from self._sub_agent(agent, made)

    def _sub_agent(self, agent: str, made: list[Turn]) -> Iterator[Part]:
        id = f"{self._chat.id}/{safe_id(agent)}"
        child = chats.conversation(self._document, SOURCE, id, self._chat.project)
        chats.delegated_by(self._chat.id, child, safe_id(agent))
        if made[0].role != "user":  # Older versions have the task only in the call.
            call = self._calls.get(self._agents.get(agent, agent), {})
            task = string(obj(call.get("arguments")).get("prompt"))
            made = [replace(made[0], role="user", text=task, details={}), *made]
        return chats.parts(child, made, self._statuses.get(agent))
