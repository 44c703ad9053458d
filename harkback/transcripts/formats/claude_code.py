"""Read Claude Code's transcripts in two passes: find each thread's live records, then read them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats import claude_code_records as records
from harkback.transcripts.formats import turns
from harkback.transcripts.formats.fields import label, latest, safe_id, string, turn_id
from harkback.transcripts.formats.trees import Node, Shape, live_records

SOURCE = "claude-code"
# In order of preference: the user's title, the model's, and a summary.
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_BOOKKEEPING = {
    *("progress", "system", "attachment", "file-history-snapshot", "queue-operation"),
    *("permission-mode", "mode", "last-prompt", "tag", "agent-name", "agent-setting", "pr-link"),
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape"),
    *("atis-latch", "tools-used", "call-started", "cost-state"),
}
# Sub-agents that Claude Code runs for its own purposes.
_INTERNAL_AGENTS = ("agent-acompact", "agent-aprompt_suggestion")


def recognises(record: Json) -> bool:
    kind = string(record.get("type"))
    if kind in ("user", "assistant"):
        return "message" in record
    has_ids = not record.keys().isdisjoint(("sessionId", "leafUuid", "messageId"))
    return has_ids and (kind in _TITLES or kind in _BOOKKEEPING)


@dataclass
class _Thread:
    """A session's main conversation, or one sub-agent's."""

    conversation: Conversation
    session_id: str
    nodes: dict[str, Node] = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)
    task: Turn | None = None
    last: Turn | None = None
    """The latest turn, not yielded yet because a reply may continue on the next line."""
    last_reply_id: object = None


def read(document: Document) -> Iterator[Part]:
    return _Reader(document).parts()


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._threads: dict[tuple[str, str], _Thread] = {}
        self._agent_inputs: dict[str, Json] = {}

    def parts(self) -> Iterator[Part]:
        self._first_pass()
        for line, id, record, thread in self._records():
            if id in thread.unread:
                thread.unread.remove(id)
                yield from self._read(line, id, record, thread)
        for thread in self._threads.values():
            conversation, task, last = thread.conversation, thread.task, thread.last
            if conversation.parent:
                if not task:
                    continue
                made = turns.sub_agent(task, conversation.name, task.text, last)
                yield Part(conversation.parent, [made])
            yield Part(conversation, [last] if last else [])

    def _records(
        self, titles: list[Json] | None = None
    ) -> Iterator[tuple[int, str, Json, _Thread]]:
        """Yield the records that belong to a thread, with their line, id and thread.

        With `titles`, also collect the title records there, and count records of unknown types.
        """
        session_id = ""
        agents: dict[str, str] = {}
        for number, (line, value, _) in enumerate(self._document.entries()):
            record = obj(value)
            kind = string(record.get("type"))
            is_message = kind in ("user", "assistant")
            if titles is not None and kind in _TITLES:
                titles.append(record)
            elif titles is not None and not is_message and kind not in _BOOKKEEPING:
                self._document.unknown(line, kind or None)
            if not (id := safe_id(record.get("uuid")) or (f"{number}" if is_message else "")):
                continue
            session_id = safe_id(record.get("sessionId") or record.get("session_id")) or session_id
            session_id = session_id or digest(repr(record))
            agent = ""
            if record.get("isSidechain"):
                # Early versions wrote sub-agents inline, told apart only by their chains.
                inherited = agents.get(string(record.get("parentUuid")))
                agent = agents[id] = safe_id(record.get("agentId")) or inherited or id
            yield line, id, record, self._thread(session_id, agent)

    def _thread(self, session_id: str, agent: str) -> _Thread:
        if (session_id, agent) not in self._threads:
            conversation = Conversation(source=SOURCE, id=session_id, file=self._document.name)
            if agent:
                name = records.agent_name(agent)
                id = f"{session_id}/{name}"
                conversation = replace(conversation, id=id, name=name, parent=conversation)
            self._threads[session_id, agent] = _Thread(conversation, session_id)
        return self._threads[session_id, agent]

    def _first_pass(self) -> None:
        titles: list[Json] = []
        for line, id, record, thread in self._records(titles):
            shape, conversation = records.shape_of(record), thread.conversation
            thread.nodes.setdefault(id, Node(_parent(record, shape), shape, len(thread.nodes)))
            at = self._document.time(record.get("timestamp"), line)
            conversation.began = conversation.began or at
            conversation.updated = latest((conversation.updated, at))
            if (model := label(obj(record.get("message")).get("model"))) != "<synthetic>":
                conversation.model = model or conversation.model
            if conversation.project is None and (folder := label(record.get("cwd"))):
                for one in filter(None, (conversation, conversation.parent)):
                    one.project, one.prefix = folder, self._document.prefix_of(folder)
        by_owner: dict[object, list[tuple[int, Json]]] = {}
        for number, title in enumerate(titles):
            by_owner.setdefault(_owner(title), []).append((number, title))
        for thread in self._threads.values():
            thread.unread = live_records(thread.nodes)
            abandoned = thread.nodes.keys() - thread.unread
            thread.conversation.dropped = {turn_id(thread.conversation.id, id) for id in abandoned}
            if not thread.conversation.parent:
                thread.conversation.title = _title(by_owner, thread, len(self._threads) == 1)
            thread.nodes.clear()

    def _read(self, line: int, id: str, record: Json, thread: _Thread) -> Iterator[Part]:
        conversation, reply_id = thread.conversation, obj(record.get("message")).get("id")
        at = self._document.time(record.get("timestamp"), line)
        base = Turn(id=turn_id(conversation.id, id), at=at, line=line)
        made = records.record_turns(base, record)
        if not made and records.lacks_content(record):
            self._document.skip(line, "It is a message with no content.")
        for turn in list(made):
            if turn.role == "user":  # A command, or a note to the agent's memory.
                turn.was_skipped = turn.text.startswith("/") or records.shape_of(record) == "notice"
            for call in turn.details.get("tool_calls", ()):
                if "subagent_type" in obj(call["arguments"]):
                    self._agent_inputs[call["id"]] = call["arguments"]
            if turn.role == "tool" and not conversation.parent:
                given = self._agent_inputs.pop(turn.details["tool_call_id"], {})
                made += records.delegated(base, thread.session_id, record, given)
        for turn in made:
            if conversation.parent and not thread.task:
                _record_task(thread, turn)
                if turn.role == "user" or not thread.task:
                    continue
            if conversation.parent and turn.role == "user":
                turn.role = "system"  # The parent agent wrote it, not a person.
            last, continues = thread.last, reply_id and reply_id == thread.last_reply_id
            if last and continues and last.role == turn.role and turns.can_merge(last, turn):
                turns.merge(last, turn)
                continue
            if last:
                yield Part(conversation, [last])
            thread.last, thread.last_reply_id = turn, turn.role == "assistant" and reply_id


def _record_task(thread: _Thread, first: Turn) -> None:
    """Record a sub-agent's first prompt as its task, or skip a sub-agent that is internal."""
    task = first.text if first.role == "user" else ""
    if task == "Warmup" or string(thread.conversation.name).startswith(_INTERNAL_AGENTS):
        thread.unread.clear()
    else:
        thread.task = Turn(id=thread.conversation.id, text=task, at=first.at, line=first.line)


def _parent(record: Json, shape: Shape) -> str | None:
    """Return the parent's id, None for a root, or an empty string for the previous record."""
    if parent := safe_id(record.get("parentUuid") or record.get("logicalParentUuid")):
        return parent
    continues = record.get("subtype") == "compact_boundary" or record.get("isCompactSummary")
    is_answer = shape == "result" or record.get("type") == "assistant"
    return "" if continues or is_answer or "parentUuid" not in record else None


def _owner(title: Json) -> object:
    if "leafUuid" in title:
        return "leaf", string(title["leafUuid"])
    return ("session", safe_id(title["sessionId"])) if "sessionId" in title else None


def _title(
    by_owner: dict[object, list[tuple[int, Json]]], thread: _Thread, is_alone: bool
) -> str | None:
    """Choose the thread's title, ignoring those of other sessions and of abandoned branches."""
    owners = [("session", thread.session_id), *(("leaf", id) for id in thread.unread)]
    titles = dict(one for owner in [*owners, *[None] * is_alone] for one in by_owner.get(owner, ()))
    named = (
        label(record.get(field))
        for kind, field in _TITLES.items()
        for _, record in sorted(titles.items(), reverse=True)
        if record["type"] == kind
    )
    return next(filter(None, named), None)
