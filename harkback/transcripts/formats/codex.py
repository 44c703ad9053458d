"""Read Codex's logs ("rollouts"), which record most messages twice: as events and as items."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats import turns
from harkback.transcripts.formats.codex_items import is_summary, message_of, tool_turns
from harkback.transcripts.formats.fields import label, latest, safe_id, string, turn_id

SOURCE = "codex"
_RECORDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_BOOKKEEPING = ("world_state", "ghost_snapshot", "token_usage_record", "state")
# To avoid duplicates, each role is read from one channel: the first of these that the thread has.
_CHANNELS = {"user": ("event", "completed", "item"), "assistant": ("item", "event", "completed")}
# A fork copies its parent's history within this many microseconds of its own header.
_COPY_WINDOW = 1_000_000


def recognises(record: Json) -> bool:
    return (record.get("type") in _RECORDS and "payload" in record) or _is_early_header(record)


def parent_of(header: Json) -> str:
    """Return the id of the thread that began a sub-agent's, or "" for any other thread."""
    spawn = obj(obj(obj(header.get("source")).get("subagent")).get("thread_spawn"))
    return safe_id(spawn.get("parent_thread_id") or header.get("parent_thread_id"))


class _Record(NamedTuple):
    line: int
    kind: str
    payload: Json
    at: int | None
    ordinal: object
    is_summary: bool


@dataclass
class _Thread:
    conversation: Conversation
    header: Json
    channels: set[tuple[str, str]] = field(default_factory=set)
    forked_from: str = ""
    has_rollbacks: bool = False
    dropped: set[str] = field(default_factory=set)

    def channel(self, role: str) -> str | None:
        return next((one for one in _CHANNELS[role] if (role, one) in self.channels), None)


def read(document: Document) -> Iterator[Part]:
    reader = _Reader(document)
    reader.first_pass()
    return reader.parts()


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._threads: dict[str, _Thread] = {}

    def first_pass(self) -> None:
        for thread, record in self._records(count_unknown=True):
            conversation, payload = thread.conversation, record.payload
            conversation.updated = latest((conversation.updated, record.at))
            if message := message_of(record.kind, record.payload):
                thread.channels.add(message[:2])
            elif record.kind == "turn_context":
                conversation.model = label(payload.get("model")) or conversation.model
            elif payload.get("type") == "thread_name_updated":
                conversation.title = label(payload.get("thread_name"))
            thread.has_rollbacks |= payload.get("type") == "thread_rolled_back"
        if any(thread.has_rollbacks for thread in self._threads.values()):
            for _ in self._turns():  # This fills in each conversation's `dropped`.
                pass

    def parts(self) -> Iterator[Part]:
        tasks: dict[Conversation, Turn] = {}
        last: dict[Conversation, Turn] = {}
        for conversation, turn in self._turns():
            if turn.id in conversation.dropped:
                continue
            if conversation.parent and turn.role == "user":
                if tasks.setdefault(conversation, turn) is turn:
                    continue
                turn.role = "system"  # The parent agent wrote it, not a person.
            last[conversation] = turn
            yield Part(conversation, [turn])
        for conversation in (thread.conversation for thread in self._threads.values()):
            if conversation.parent and (end := last.get(conversation) or tasks.get(conversation)):
                task = tasks.get(conversation, replace(end, text=""))
                base = Turn(id=conversation.id, at=task.at, line=task.line)
                made = turns.sub_agent(base, conversation.name, task.text, end)
                yield Part(conversation.parent, [made])
            yield Part(conversation, [])

    def _turns(self) -> Iterator[tuple[Conversation, Turn]]:
        exchanges: dict[str, _Exchanges] = {}
        for thread, record in self._records():
            id = thread.conversation.id
            walk = exchanges.get(id) or exchanges.setdefault(id, _Exchanges(thread))
            for turn in walk.turns_of(record):
                yield thread.conversation, turn

    def _records(self, *, count_unknown: bool = False) -> Iterator[tuple[_Thread, _Record]]:
        thread: _Thread | None = None
        for line, value, _ in self._document.entries():
            record = self._unwrapped(line, obj(value))
            id = safe_id(record.payload.get("id")) if record.kind == "session_meta" else ""
            # A fork's or a sub-agent's header is followed by those of its ancestors.
            if thread and id and id != thread.conversation.id and _is_ancestor(thread, record):
                thread.forked_from = thread.forked_from or id
            elif id or thread is None:
                thread = self._thread(id or digest(repr(value)), record)
            if record.kind in _RECORDS:
                yield thread, record
            elif count_unknown and record.kind not in _BOOKKEEPING:
                self._document.unknown(line, record.kind or None)

    def _unwrapped(self, line: int, value: Json) -> _Record:
        """Normalise a value. The earliest rollouts have no envelope around headers and items."""
        kind, payload = string(value.get("type") or value.get("record_type")), value.get("payload")
        if _is_early_header(value):
            kind, payload = "session_meta", value
        elif payload is None and kind.endswith(("message", "reasoning", "_call", "_output")):
            kind, payload = "response_item", value
        at = self._document.time(value.get("timestamp"), line)
        return _Record(line, kind, obj(payload), at, value.get("ordinal"), is_summary(value))

    def _thread(self, id: str, first: _Record) -> _Thread:
        if id not in self._threads:
            header, name = first.payload, self._document.name
            conversation = Conversation(source=SOURCE, id=id, file=name, began=first.at)
            if folder := label(header.get("cwd")):
                remote = label(obj(header.get("git")).get("repository_url"))
                conversation.project = folder
                conversation.prefix = self._document.prefix_of(folder, remote)
            if parent := parent_of(header):
                conversation.parent = replace(conversation, id=parent)
                conversation.name = f"agent-{id}"
            self._threads[id] = _Thread(conversation, header)
            conversation.dropped = self._threads[id].dropped
        return self._threads[id]


class _Exchanges:
    """Groups a prompt and its replies under one id, since a rollback counts such exchanges."""

    def __init__(self, thread: _Thread) -> None:
        self._thread = thread
        self._is_sub_agent = "subagent" in obj(thread.header.get("source"))
        self._prompts: Counter[str] = Counter()
        self._live: list[str] = []
        self._task, self._task_began = "", 0
        self._id = f"{thread.conversation.id}/0"
        self._parts: Counter[str | None] = Counter()

    def turns_of(self, record: _Record) -> list[Turn]:
        payload, conversation = record.payload, self._thread.conversation
        if payload.get("type") in ("task_started", "turn_started"):
            self._task = safe_id(payload.get("turn_id"))
            began = payload.get("started_at")
            self._task_began = began * 10**6 if type(began) is int and 0 < began < 2**32 else 0
        elif payload.get("type") == "thread_rolled_back":
            count = payload.get("num_turns")
            if type(count) is int and count > 0:
                self._thread.dropped.update(self._live[-count:])
                del self._live[-count:]
        made = self._convert(record)
        is_copied = self._is_copied(record)
        if (made and made[0].role == "user") or _is_textless_prompt(record):
            self._open_exchange(is_copied)
        if is_copied and conversation.parent:
            return []
        for turn in made:
            self._parts[turn.role] += 1
            turn.id, turn.part = self._id, f"{turn.role}-{self._parts[turn.role]}"
            # A fork stamps what it copies with its own time.
            turn.at = (is_copied and self._task_began) or turn.at
            if turn.role == "user" and self._is_sub_agent and not conversation.parent:
                turn.role = "system"
        return [] if record.is_summary else made  # It is counted, as stored ids have counted it.

    def _convert(self, record: _Record) -> list[Turn]:
        base = Turn(id="", at=record.at, line=record.line)
        if message := message_of(record.kind, record.payload):
            role, channel, text = message
            return turns.message(base, role, text) if channel == self._thread.channel(role) else []
        return tool_turns(base, record.payload) if record.kind == "response_item" else []

    def _open_exchange(self, is_copied: bool) -> None:
        # A copied exchange must get the id that it has in the parent: from its task's id if it
        # has one, and otherwise from the parent's id and numbering.
        owner = self._thread.forked_from if is_copied else self._thread.conversation.id
        self._prompts[self._task] += 1
        self._id = f"{turn_id(owner, self._task)}.{self._prompts[self._task]}"
        self._live.append(self._id)
        self._parts.clear()

    def _is_copied(self, record: _Record) -> bool:
        own_from = self._thread.header.get("subagent_history_start_ordinal")
        if isinstance(own_from, int) and isinstance(record.ordinal, int):
            return record.ordinal < own_from
        began = self._thread.conversation.began
        if not self._thread.forked_from or began is None or record.at is None:
            return False
        if self._task_began:
            return self._task_began < began - _COPY_WINDOW
        # A sub-agent is given its task at once, so for it the time alone proves nothing.
        return record.at < began + _COPY_WINDOW and not self._thread.conversation.parent


def _is_textless_prompt(record: _Record) -> bool:
    """Return whether this is a prompt without text, such as a picture. Rollbacks count those."""
    payload = record.payload
    is_prompt = record.kind == "event_msg" and payload.get("type") == "user_message"
    return is_prompt and not string(payload.get("message")).strip()


def _is_early_header(record: Json) -> bool:
    return {"id", "timestamp"} <= record.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}


def _is_ancestor(thread: _Thread, header: _Record) -> bool:
    """Return whether a header is an ancestor's, not that of the next rollout in a joined file."""
    has_ancestor = thread.header.get("forked_from_id") or thread.conversation.parent
    is_own_child = header.payload.get("forked_from_id") == thread.conversation.id
    began = thread.conversation.began
    is_soon = began is None or header.at is None or header.at < began + 10 * _COPY_WINDOW
    return bool(has_ancestor) and not is_own_child and is_soon
