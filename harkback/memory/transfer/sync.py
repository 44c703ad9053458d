"""Sync a session with a conversation's file, making as few changes as possible.

When a rewind abandons a turn, its version is closed without a successor. The turn is then history,
which `as_of` shows, and it is reopened if the conversation returns to that branch.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from harkback.core import validation
from harkback.core.location import within
from harkback.core.redaction import Redactor
from harkback.core.validation import covers
from harkback.core.writer import Draft, Drafter, Writer
from harkback.errors import InvalidInputError
from harkback.memory.transfer.content_ids import assign_ids
from harkback.memory.transfer.conversations import Conversation, Turn
from harkback.memory.transfer.turn_rows import checked_row, has_same_content, is_verbatim, revised
from harkback.storage import RecordRow, Space, Transaction, all_of
from harkback.storage.tables import sessions
from harkback.storage.tables.imported import (
    ImportedVersion,
    copies_of,
    open_turns,
    sessions_of_chat,
)
from harkback.storage.tables.records import close_version, load_versions, next_position
from harkback.storage.tables.sessions import DetailsRow
from harkback.storage.tables.tombstones import Tombstones

OnRemark = Callable[[str, int | None, str], None]
"""Called with a file's name, a line number and a message."""


@dataclass(kw_only=True)
class ImportRun:
    """The options and counts that all conversations of one import share."""

    prefix: str | None
    redact: bool
    dry_run: bool
    on_error: OnRemark
    on_skip: OnRemark
    counts: Counter[str] = field(default_factory=Counter)
    sessions: set[str] = field(default_factory=set)
    previewed: set[int] = field(default_factory=set)
    """Hashes of the turns that a dry run would have added, since it stores none to look up."""


@dataclass(kw_only=True)
class SyncState:
    """What a conversation's sync carries from one transaction to the next."""

    begun_id: str | None = None
    session: str = ""
    is_outdated: bool = False
    has_deleted_turns: bool = False
    last_position: int = -1
    last_time: int | None = None


class ConversationSync:
    """Syncs one conversation into its session, over any number of transactions."""

    def __init__(self, run: ImportRun, conversation: Conversation) -> None:
        self.conversation = conversation
        self._run = run
        began = conversation.updated if conversation.began is None else conversation.began
        self.state = SyncState(last_time=began)

    def prepare(self, tx: Transaction, space: Space, drafter: Drafter, turns: list[Turn]) -> None:
        """Check, redact and analyse the turns that seem new, before the write lock is taken."""
        ids, redact = [*map(self.conversation.source_id, turns)], self._run.redact
        copies = copies_of(tx, space, ids)
        for id, turn in zip(ids, turns, strict=True):
            if not any(is_verbatim(copy, turn) for copy in copies[id]):
                with suppress(InvalidInputError):  # `write` reports it.
                    row, _ = turn.checked = checked_row(turn, redact)
                    is_stored = any(has_same_content(copy, turn, redact) for copy in copies[id])
                    if not (is_stored or self._run.dry_run):
                        drafter.prepare(replace(row, source_id=id))

    def write(self, writer: Writer, turns: list[Turn]) -> None:
        conversation = self.conversation
        writer.space.clock += 1  # So that a version from earlier in this transaction can be closed.
        if conversation.opening_id:
            assign_ids(writer, conversation, turns, self._run.redact)
        if self.state.begun_id != conversation.id:
            self._begin(writer, turns)
        by_id = {conversation.source_id(turn): turn for turn in turns}
        copies = copies_of(writer.tx, writer.space, by_id)
        tombstones = Tombstones(writer.tx, writer.space)
        deleted = _deleted(writer, tombstones, {*chain(*map(conversation.tied_ids, turns))})
        new: list[Draft] = []
        for source_id, turn in by_id.items():
            self.state.last_time = turn.at = self.state.last_time if turn.at is None else turn.at
            own = [copy for copy in copies[source_id] if copy.session == self.state.session]
            ties = {deleted[id] for id in conversation.tied_ids(turn) if id in deleted}
            if ties and not own and any(self._is_live_copy(one, turn) for one in copies[source_id]):
                ties = set()  # It was stored, as in a fork's parent, and the deletion spared it.
            try:
                if own:
                    self._append(writer, new)
                    outcome = self._update(writer, own, turn, keeps_content=bool(ties))
                elif tombstones.has("source", source_id):
                    outcome = "erased"
                elif "erased" in ties:
                    tombstones.add("source", [source_id])  # A rewind may take the tie away.
                    outcome = "erased"
                elif ties:
                    outcome = "forgotten"
                elif (outcome := self._classify_new(turn, copies[source_id])) == "added":
                    new.append(self._draft(writer, replace(self._row(turn), source_id=source_id)))
            except InvalidInputError as error:
                self._run.on_error(conversation.file, turn.line, f"A turn is left out: {error}")
                continue
            self._run.counts[outcome] += 1
            self.state.has_deleted_turns |= outcome in ("forgotten", "erased")
        self._append(writer, new)
        self._update_details(writer)

    def preview_mark(self, turn: Turn) -> int:
        return hash((self.conversation.source_id(turn), turn.text))

    def _begin(self, writer: Writer, turns: list[Turn]) -> None:
        """Choose the session, and close the stored turns that the conversation has abandoned."""
        conversation = self.conversation
        self.state.begun_id, self.state.last_position = conversation.id, -1
        self.state.session = self._session_name(writer, conversation)
        if conversation.updated is None and conversation.kept is None and not conversation.dropped:
            return  # So a capture of a long chat does not list its turns.
        stored = open_turns(writer.tx, writer.space, self.state.session)
        if conversation.updated is not None:
            self.state.is_outdated = any(at > conversation.updated for _, _, at in stored)
        if self.state.is_outdated:
            message = f"The store has a later state of {self.state.session}, which is kept."
            self._run.on_skip(conversation.file, None, message)
            return
        abandoned = [conversation.is_abandoned(source_id) for _, source_id, _ in stored]
        # A snapshot that lacks only its beginning was trimmed, not rewound, so those turns stay.
        is_trimmed = conversation.kept and not (all(abandoned) or self._begins_anew(writer, turns))
        start = abandoned.index(False) if is_trimmed else 0
        for (version, _, _), is_abandoned in zip(stored[start:], abandoned[start:], strict=True):
            if is_abandoned:
                close_version(writer.tx, writer.space, version, writer.space.clock)
                self._run.counts["rewound"] += 1

    def _begins_anew(self, writer: Writer, turns: list[Turn]) -> bool:
        """Return whether the first turn replaces another, as after an edit of the first prompt."""
        if not turns:
            return False
        first = self.conversation.source_id(turns[0])
        copies = copies_of(writer.tx, writer.space, [first])[first]
        is_live = any(copy.valid_to is None for copy in copies)
        return not (is_live or Tombstones(writer.tx, writer.space).has("source", first))

    def _session_name(self, writer: Writer, conversation: Conversation) -> str:
        """Return the session's name. A known conversation keeps its session, even a moved one."""
        if conversation.parent:
            usual = f"{self._session_name(writer, conversation.parent)}/{conversation.name}"
        else:
            parts = (self._run.prefix, conversation.prefix, conversation.source)
            under = "/".join(filter(None, parts))
            usual = within(conversation.owner, f"{under}/{conversation.name or conversation.id}")
            if conversation.name and _holds_another_chat(writer, usual, conversation):
                usual = within(conversation.owner, f"{under}/{conversation.id}")
        known = sessions_of_chat(writer.tx, writer.space, conversation.chat_id)
        return usual if usual in known else next(filter(self._reaches, known), usual)

    def _reaches(self, session: str) -> bool:
        limits = filter(None, (self._run.prefix, self.conversation.owner))
        return all(covers(prefix, session) for prefix in limits)

    def _is_live_copy(self, copy: ImportedVersion, turn: Turn) -> bool:
        return copy.valid_to is None and has_same_content(copy, turn, self._run.redact)

    def _classify_new(self, turn: Turn, elsewhere: list[ImportedVersion]) -> str:
        """Return the outcome for a turn that is new here. A fork repeats its parent's turns."""
        if any(copy.forgotten_at is not None for copy in elsewhere):
            return "forgotten"
        if self.state.is_outdated and self.conversation.kept is not None:
            return "outdated"
        if not self.conversation.opening_id and any(
            self._reaches(copy.session) and self._is_live_copy(copy, turn) for copy in elsewhere
        ):
            return "present"
        if self._run.dry_run:
            if (mark := self.preview_mark(turn)) in self._run.previewed:
                return "present"
            if not self.conversation.opening_id:
                self._run.previewed.add(mark)
        return "added"

    def _update(
        self, writer: Writer, versions: list[ImportedVersion], turn: Turn, *, keeps_content: bool
    ) -> str:
        """Update a turn that this session already has, and return the outcome."""
        ours = versions[-1]
        if ours.forgotten_at is not None:
            return "forgotten"
        if self.state.is_outdated:
            return "present"
        # When a turn arrives late, as from a repaired line, the turns after it move to the end.
        is_misplaced = turn.kind == "message" and ours.position < self.state.last_position
        if ours.valid_to is None and not is_misplaced and self._is_stored(versions, turn):
            self._note_position(turn.kind, ours.position)
            return "present"
        (old,) = load_versions(writer.tx, [ours.version], all_of()).values()
        counted = self._run.counts["redacted"]
        if old.kind != turn.kind:
            raise InvalidInputError(f"Its id is that of a {old.kind} here.")
        new = replace(old, valid_to=None) if keeps_content else revised(old, self._row(turn))
        if is_misplaced:
            session = sessions.touch_session(writer.tx, writer.space, self.state.session)
            new.position = next_position(writer.tx, writer.space, session, new.kind)
        self._note_position(new.kind, new.position)
        if new == old:
            self._run.counts["redacted"] = counted
            return "present"
        writer.supersede(old, self._draft(writer, new))
        self._run.sessions.add(self.state.session)
        return "updated"

    def _is_stored(self, versions: list[ImportedVersion], turn: Turn) -> bool:
        """Return whether the turn is stored. A corrected note counts until its file changes."""
        changed = self.conversation.updated
        is_corrected = changed is not None and changed < versions[-1].valid_from
        compared = versions if turn.kind == "memory" and is_corrected else versions[-1:]
        return any(has_same_content(copy, turn, self._run.redact) for copy in compared)

    def _row(self, turn: Turn) -> RecordRow:
        session = validation.session_name(self.state.session)
        row, secrets = checked_row(turn, self._run.redact)
        self._run.counts["redacted"] += secrets
        return replace(row, session=session, at=row.at if turn.at is None else turn.at)

    def _draft(self, writer: Writer, row: RecordRow) -> Draft:
        return Draft(row, [], []) if self._run.dry_run else writer.draft(row)

    def _append(self, writer: Writer, drafts: list[Draft]) -> None:
        """Write the drafts, and empty the list."""
        for kind in dict.fromkeys(draft.row.kind for draft in drafts):
            of_kind = [draft for draft in drafts if draft.row.kind == kind]
            writer.append(of_kind)
            self._note_position(kind, of_kind[-1].row.position)
            self._run.sessions.add(self.state.session)
        drafts.clear()

    def _note_position(self, kind: str, position: int) -> None:
        if kind == "message":
            self.state.last_position = position

    def _update_details(self, writer: Writer) -> None:
        """Set the details that the session has never had, so that a user's own title stays."""
        tx, space, theirs = writer.tx, writer.space, self.conversation
        session = sessions.find_session(tx, space, self.state.session)
        if session is None or session.forgotten_at is not None or self.state.is_outdated:
            return
        history = sessions.details_history(tx, space, session.key)
        old = history[-1] if history and history[-1].forgotten_at is None else DetailsRow()
        # A title is content: it does not come back to a conversation that was deleted.
        title = None if self.state.has_deleted_turns and old.title is None else theirs.title
        given = {"title": title, "model": theirs.model, "project": theirs.project}
        changes: dict[str, Any] = {
            name: value[: validation.MAX_NAME_LENGTH]
            for name, value in (Redactor().value(given) if self._run.redact else given).items()
            if value and all(getattr(details, name) != value for details in history)
        }
        new = replace(
            old,
            source=old.source or theirs.source,
            chat_id=old.chat_id or theirs.chat_id,
            activated_at=old.activated_at or space.clock,
            **changes,
        )
        if new != old:
            sessions.add_details(tx, space, session.key, replace(new, valid_from=space.clock))


def _deleted(writer: Writer, tombstones: Tombstones, ids: set[str]) -> dict[str, str]:
    """Return how each of these turns was deleted, if it was."""
    if not ids:
        return {}
    return {
        id: "forgotten"
        for id, copies in copies_of(writer.tx, writer.space, ids).items()
        if any(copy.forgotten_at is not None for copy in copies)
    } | dict.fromkeys(tombstones.among("source", ids), "erased")


def _holds_another_chat(writer: Writer, name: str, conversation: Conversation) -> bool:
    session = sessions.find_session(writer.tx, writer.space, name)
    history = sessions.details_history(writer.tx, writer.space, session.key) if session else []
    return any(details.chat_id not in (None, conversation.chat_id) for details in history)
