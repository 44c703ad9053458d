"""Session: the handle that reads and writes one conversation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from harkback.core import validation
from harkback.core.kinds import Message, as_kind
from harkback.core.results import Imported
from harkback.core.rows import IMPORTED_FIELDS, MESSAGE_FIELDS, message_row, message_rows
from harkback.core.state import Core
from harkback.core.validation import Expiry, Moment
from harkback.memory.kinds.delegations import Delegations
from harkback.memory.kinds.files import Files
from harkback.memory.kinds.messages import append_messages, import_messages
from harkback.memory.kinds.qa import QA
from harkback.memory.kinds.session_records import SessionRecords
from harkback.memory.kinds.snapshots import Snapshots, last_compaction
from harkback.memory.kinds.tools import Tools
from harkback.memory.kinds.traces import Traces
from harkback.memory.kinds.window import Budget, Window, fit_window
from harkback.retrieval.results import Hits
from harkback.storage import Sql


class Session:
    """One conversation. Get it from `Store.session`; its first write creates it.

    Its own methods handle messages. Other records are under `tools`, `files`, `qa`, `traces`,
    `delegations` and `snapshots`. Its title and other details are in `Store.sessions`.
    """

    def __init__(self, core: Core, name: str, recall: Callable[..., Hits]) -> None:
        name = validation.session_name(name)
        self._core = core
        self._messages = SessionRecords(core, name, "message")
        self.tools = Tools(self._messages)
        self.snapshots = Snapshots(self._messages)
        self.files = Files(SessionRecords(core, name, "file"), recall)
        self.qa = QA(SessionRecords(core, name, "qa"))
        self.traces = Traces(SessionRecords(core, name, "trace"))
        self.delegations = Delegations(SessionRecords(core, name, "delegation"))

    @property
    def name(self) -> str:
        return self._messages.session

    def add(
        self,
        text: str | None = None,
        *,
        role: str = "user",
        author: str | None = None,
        at: Moment | None = None,
        expires_at: Expiry | None = None,
        tags: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        key: str | None = None,
        tokens: int | None = None,
        tool_calls: Sequence[Any] | None = None,
        tool_call_id: str | None = None,
        status: str | None = None,
        duration_ms: int | None = None,
        defer: bool = False,
    ) -> Message:
        """Append a message and return it. The write is durable when this returns.

        `role` is user, assistant, system or tool. `at` is when it was said, by default now. `key`
        makes retries safe: repeating the write adds nothing and returns the first message. `tokens`
        is your own token count. `defer` postpones embedding until `Store.optimize`; keyword search
        finds the message at once. From `expires_at`, a time or a duration such as `"30d"`, every
        read leaves the message out.

        An assistant's `tool_calls` each have an `id`, a `name` and `arguments`, or are in OpenAI's
        or Anthropic's format. A tool's result gives its `tool_call_id`. Neither needs any text.
        """
        message = {
            "text": text,
            "role": role,
            "author": author,
            "at": at,
            "expires_at": expires_at,
            "tags": tags,
            "metadata": metadata,
            "key": key,
            "tokens": tokens,
            "tool_calls": tool_calls,
            "tool_call_id": tool_call_id,
            "status": status,
            "duration_ms": duration_ms,
        }
        (row,) = append_messages(self._core, [message_row(self.name, message)], defer=defer)
        return as_kind(Message, row)

    def add_many(self, messages: Iterable[object], *, defer: bool = False) -> list[Message]:
        """Append messages in one transaction, and return the messages stored.

        Each is a dictionary of the arguments of `add`, or a message as OpenAI or Anthropic give it:
        a dictionary with `role` and `content`, which may have those arguments too, or an SDK's
        object. Each tool result in it becomes a message of its own. An image leaves `[image]` in
        the text. A model's thinking is not stored, nor is a reply that holds nothing else.
        """
        rows = message_rows(self.name, messages, MESSAGE_FIELDS)
        return [as_kind(Message, row) for row in append_messages(self._core, rows, defer=defer)]

    def import_(self, messages: Iterable[object], *, defer: bool = False) -> Imported:
        """Append a transcript's messages, skipping any already imported, forgotten or erased.

        Messages are as for `add_many`, with a `source_id` in place of `key`. That is the message's
        id in its transcript. It must be unique in the space, and not derived from the text.
        """
        rows = message_rows(self.name, messages, IMPORTED_FIELDS)
        return import_messages(self._core, rows, defer=defer)

    def messages(self, *, last: int | None = None, as_of: Moment | None = None) -> list[Message]:
        """Return the session's messages, or only the `last` few, in the order written."""
        return [as_kind(Message, row) for row in self._messages.at(as_of).list(last)]

    def window(
        self,
        *,
        last: int | None = None,
        max_tokens: int | None = None,
        count_tokens: Callable[[str], int] | None = None,
        as_of: Moment | None = None,
    ) -> Window:
        """Return the newest messages that fit within `last` and `max_tokens`, to send to a model.

        Tool calls without a result and results without a call are left out. Compacted messages are
        replaced by their summary. Size is measured by `count_tokens`, or else each message's
        `tokens`.
        """
        budget, messages = Budget(last, max_tokens, count_tokens), self._messages.at(as_of)
        with self._core.reading() as (tx, space):
            summary, compacted_to = last_compaction(messages, tx, space)
            uncompacted = Sql("r.position > ?", (compacted_to,))
            with closing(messages.newest_first(tx, space, uncompacted)) as rows:
                return fit_window(rows, summary, budget)

    def __repr__(self) -> str:
        return f"Session({self.name!r})"
