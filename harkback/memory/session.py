"""A handle on one conversation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harkback.errors import InvalidInputError
from harkback.memory import checks
from harkback.memory.checks import Moment
from harkback.memory.core import Core
from harkback.memory.drafts import message_row
from harkback.memory.results import Record, to_record
from harkback.storage.records import select_records
from harkback.storage.selection import Filters, Scope, all_of


class Session:
    """Get one from `Store.session`. The session exists from its first write."""

    def __init__(self, core: Core, name: str) -> None:
        self._core = core
        self._name = checks.session_name(name)

    @property
    def name(self) -> str:
        return self._name

    def add(
        self,
        text: str,
        *,
        role: str = "user",
        author: str | None = None,
        at: Moment | None = None,
        tags: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        defer: bool = False,
    ) -> Record:
        """Append a message. It is on disk when this returns.

        `role` is user, assistant, system or tool. `at` is when it was said, by default now.
        With `defer`, it is found by keyword at once and by meaning after `Store.optimize`.
        """
        message = {"text": text, "role": role, "author": author, "at": at}
        row = message_row(self._name, message | {"tags": tags, "metadata": metadata})
        self._core.append([row], defer=defer)
        return to_record(row)

    def add_many(
        self, messages: Iterable[Mapping[str, Any]], *, defer: bool = False
    ) -> list[Record]:
        """Append all of these or none. Each is a dictionary of the arguments of `add`."""
        if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
            raise InvalidInputError(
                f"messages is {checks.shown(messages)}. Pass a list such as [{{'text': ...}}]."
            )
        rows = []
        for number, message in enumerate(messages):
            try:
                rows.append(message_row(self._name, message))
            except InvalidInputError as error:
                raise InvalidInputError(f"messages[{number}]: {error}") from None
        if rows:
            self._core.append(rows, defer=defer)
        return [to_record(row) for row in rows]

    def messages(self) -> list[Record]:
        """This session's messages, in the order written."""
        with self._core.reading() as (tx, space):
            where = all_of(
                Scope(session=self._name).visible(space, leads=True),
                *Filters(kind=("message",)).conditions().values(),
            )
            return [to_record(row) for row in select_records(tx, where, "r.position")]

    def __repr__(self) -> str:
        return f"Session({self._name!r})"
