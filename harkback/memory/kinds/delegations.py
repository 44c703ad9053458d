"""Tasks delegated to other agents, each of which works in a child session."""

import builtins
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harkback.core import validation
from harkback.core.kinds import DELEGATION_STATUSES, Delegation, as_kind, checked_details
from harkback.core.rows import common_fields
from harkback.core.validation import Moment
from harkback.core.writer import Writer
from harkback.errors import ConflictError, shown
from harkback.memory.kinds.session_records import SessionRecords
from harkback.storage import RecordRow
from harkback.storage.tables.sessions import DetailsRow, add_details, find_session, touch_session


def delegation_row(session: str, details: object, common: Mapping[str, object]) -> RecordRow:
    checked = checked_details("delegation", details)
    task, status, summary = checked["task"], checked["status"], checked["summary"]
    text = f"{task}\n\n{status.capitalize()}: {summary}" if summary else task
    return RecordRow(
        session=session,
        kind="delegation",
        text=validation.text(text, "The task with its summary"),
        details=checked,
        **common_fields(common),
    )


class Delegations:
    """The tasks that a session has delegated to other agents: `session.delegations`."""

    def __init__(self, records: SessionRecords) -> None:
        self._records = records

    def create(
        self,
        task: str,
        *,
        from_tier: str | None = None,
        to_tier: str | None = None,
        max_turns: int | None = None,
        name: str | None = None,
        at: Moment | None = None,
        metadata: Mapping[str, Any] | None = None,
        defer: bool = False,
    ) -> Delegation:
        """Start a delegation and create its `child` session, called `name`, under this session.

        `from_tier` and `to_tier` label the two agents. `max_turns` is recorded for your own loop to
        enforce; None or 0 means no limit.
        """
        name = f"delegation-{secrets.token_hex(4)}" if name is None else name
        given = {"task": task, "name": name, "from_tier": from_tier, "to_tier": to_tier}
        details = given | {"max_turns": max_turns, "status": "running"}
        parent = self._records.session
        row = delegation_row(parent, details, {"at": at, "metadata": metadata})
        child = validation.session_name(f"{parent}/{name}", "The child session's name")
        draft = self._records.core.draft(row)
        # The title does not quote the task, or erasing the delegation would leave a copy.
        title = f"Delegated to {to_tier}"[: validation.MAX_NAME_LENGTH] if to_tier else "Delegated"
        with self._records.core.writing(defer=defer) as writer:
            tx, space = writer.tx, writer.space
            if find_session(tx, space, child):
                raise ConflictError(f"The session {shown(child)} exists. Give another name.")
            writer.append([draft])
            titled = DetailsRow(valid_from=space.clock, title=title)
            add_details(tx, space, touch_session(tx, space, child), titled)
        return as_kind(Delegation, row)

    def complete(self, id: str, summary: str | None = None, *, defer: bool = False) -> Delegation:
        """Mark a running delegation as completed. Recall can find its `summary`."""
        return self._end(id, "completed", summary, defer)

    def fail(self, id: str, summary: str | None = None, *, defer: bool = False) -> Delegation:
        """Mark a running delegation as failed. Recall can find its `summary`."""
        return self._end(id, "failed", summary, defer)

    def get(self, id: str, *, as_of: Moment | None = None) -> Delegation:
        """Return the delegation with this id."""
        return as_kind(Delegation, self._records.at(as_of).get(id))

    def list(
        self, *, status: str | None = None, as_of: Moment | None = None
    ) -> builtins.list[Delegation]:
        """Return the delegations, oldest first. `status` is running, completed or failed."""
        if status is not None:
            validation.choice(status, "status", DELEGATION_STATUSES)
        every = (as_kind(Delegation, row) for row in self._records.at(as_of).list())
        return [delegation for delegation in every if status in (None, delegation.status)]

    def _end(self, id: str, status: str, summary: str | None, defer: bool) -> Delegation:

        def end(writer: Writer) -> Delegation:
            old = self._records.require(writer.tx, writer.space, id)
            if old.details["status"] != "running":
                raise ConflictError(
                    f"The delegation {shown(id)} has {old.details['status']} already. "
                    "Create another to try again."
                )
            outcome = {"status": status, "summary": summary}
            ended = delegation_row(old.session, old.details | outcome, {})
            new = replace(old, text=ended.text, details=ended.details)
            return as_kind(Delegation, writer.revise(old, writer.draft(new)))

        return self._records.core.write(end, defer=defer)
