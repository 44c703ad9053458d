"""Imports: of an export, of one session's messages, and of what a client has read in transcripts.

A token with a prefix has that prefix put in front of its source ids and chat ids. They are unique
in a space, so it could otherwise probe for another's turns, or keep them out by erasing their ids.
"""

import io
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from harkback import Imported, Remark
from harkback.core import validation
from harkback.core.rows import IMPORTED_FIELDS, plain_messages
from harkback.errors import InvalidInputError
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.errors import HttpError
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.routes.messages import NewMessage
from harkback.memory.importing import write_turns
from harkback.memory.transfer.conversations import Conversation, Turn
from harkback.memory.transfer.sync import ConversationSync, ImportRun, SyncState
from harkback.textio import well_formed
from harkback.transcripts.api import collect_into

importing = Group("importing", "/v1")

_Time = Annotated[int, Field(ge=-62_135_596_800 * 10**6, lt=253_402_300_800 * 10**6)]
"""Microseconds since 1970, within the years 1 to 9999."""


class ImportExport(args.Deferrable, args.DryRun):
    jsonl: str
    """The text of an export."""
    prefix: args.Name | None = None
    """It goes in front of each session's name."""


class ImportedMessage(NewMessage):
    source_id: str
    """The message's id in its transcript. It takes the place of `key`."""


class ImportMessages(args.InSession, args.Deferrable):
    messages: Annotated[args.ListOf[ImportedMessage], Field(max_length=args.MAX_BATCH)]


class TranscriptTurn(args.Arguments):
    id: str
    part: str = ""
    """Tells apart the turns that share an id."""
    kind: Literal["message", "delegation", "memory"] = "message"
    role: str | None = None
    text: str = ""
    at: _Time | None = None
    """Microseconds since 1970, as are a conversation's times."""
    author: str | None = None
    title: str | None = None
    tags: args.ListOf[str] = Field(default_factory=list)
    details: args.Object = Field(default_factory=dict)
    line: int | None = None
    tied_to: args.ListOf[str] = Field(default_factory=list)
    """Turns, as `ID` or `ID#PART`. If one was deleted, this one is not added or changed."""


class ConversationName(args.Arguments):
    source: str
    id: str
    prefix: str | None = None
    """The prefix of its project."""
    name: str | None = None
    """The last segment of its session's name, if another conversation delegated to it."""


class ConversationState(args.Arguments):
    """From the last response for this conversation, unchanged."""

    begun_id: str | None
    session: str
    is_outdated: bool
    has_deleted_turns: bool
    last_position: Annotated[int, Field(ge=-1, le=validation.MAX_COUNT)]
    last_time: _Time | None


class TranscriptPart(ConversationName):
    """The next turns of a conversation."""

    file: str
    turns: Annotated[args.ListOf[TranscriptTurn], Field(max_length=args.MAX_BATCH)]
    ancestors: Annotated[args.ListOf[ConversationName], Field(max_length=64)] = Field(
        default_factory=list
    )
    """The conversations that delegated to it, outermost first."""
    title: str | None = None
    model: str | None = None
    project: str | None = None
    began: _Time | None = None
    updated: _Time | None = None
    dropped: args.ListOf[str] = Field(default_factory=list)
    """The ids of the turns that a rewind has abandoned."""
    kept: args.ListOf[str] | None = None
    """The ids of all live turns, if the file is a snapshot."""
    opening_id: str | None = None
    previewed: args.ListOf[str] = Field(default_factory=list)
    """The ids of the turns that an earlier request of this dry run had too."""
    state: ConversationState | None = None


class SyncTranscripts(args.DryRun):
    parts: Annotated[args.ListOf[TranscriptPart], Field(max_length=args.MAX_BATCH)]
    prefix: args.Name | None = None
    """It goes in front of each session's name. A name outside the token's prefix goes under it."""
    redact: bool = True


@dataclass
class SyncedPart:
    """Send both with the conversation's next part."""

    id: str
    state: SyncState


@dataclass
class Synced:
    counts: dict[str, int]
    sessions: list[str]
    errors: list[Remark]
    skipped: list[Remark]
    parts: list[SyncedPart]


@importing.operation("admin", "import")
def import_export(call: Call, arguments: ImportExport) -> Imported:
    """Restore an export, all of it or none. It brings audit entries and tombstones too."""
    if call.access.prefix is not None:
        raise HttpError(403, "An export's ids reach the whole space. Use a token with no prefix.")
    return call.store.import_(io.StringIO(arguments.jsonl), **arguments.given("jsonl"))


@importing.operation("write", "messages/import", idempotent=lambda _: True)
def import_messages(call: Call, arguments: ImportMessages) -> Imported:
    """Append a transcript's messages, skipping any already imported, forgotten or erased."""
    messages = plain_messages([each.given() for each in arguments.messages], IMPORTED_FIELDS)
    if prefix := call.access.prefix:
        messages = [each | {"source_id": f"{prefix}/{each['source_id']}"} for each in messages]
    return call.session(arguments).import_(messages, defer=arguments.defer)


@importing.operation("write", "transcripts/sync")
def sync(call: Call, arguments: SyncTranscripts) -> Synced:
    """Bring sessions up to date with turns that a client has read, honouring rewinds."""
    prefix = None if arguments.prefix is None else call.access.session(arguments.prefix, "prefix")
    synced = Synced({}, [], [], [], [])
    run = ImportRun(
        prefix=prefix,
        redact=arguments.redact,
        dry_run=arguments.dry_run,
        on_error=collect_into(synced.errors),
        on_skip=collect_into(synced.skipped),
    )
    turns = {_sync(call, run, part): [*map(_turn, part.turns)] for part in arguments.parts}
    for part, (each, own) in zip(arguments.parts, turns.items(), strict=True):
        repeated = set(part.previewed)
        run.previewed.update(each.preview_mark(turn) for turn in own if turn.id in repeated)
    write_turns(call.store, run, turns)
    synced.counts, synced.sessions = dict(run.counts), sorted(run.sessions)
    synced.parts = [SyncedPart(each.conversation.id, each.state) for each in turns]
    return synced


def _sync(call: Call, run: ImportRun, part: TranscriptPart) -> ConversationSync:
    parent = None
    for ancestor in part.ancestors:
        parent = _conversation(call, ancestor, file=part.file, parent=parent)
    labels = {name: getattr(part, name) for name in ("title", "model", "project", "opening_id")}
    conversation = _conversation(
        call,
        part,
        **{name: validation.optional_label(value, name) for name, value in labels.items()},
        file=part.file,
        parent=parent,
        began=part.began,
        updated=part.updated,
        dropped=set(part.dropped),
        kept=None if part.kept is None else set(part.kept),
    )
    sync = ConversationSync(run, conversation)
    if part.state:
        sync.state = SyncState(**part.state.given())
        call.access.session(sync.state.session)
    return sync


def _conversation(call: Call, named: ConversationName, **rest: Any) -> Conversation:
    return Conversation(
        source=validation.label(named.source, "source"),
        id=validation.label(named.id, "id"),
        prefix=validation.optional_label(named.prefix, "prefix"),
        name=validation.optional_label(named.name, "name"),
        owner=call.access.prefix,
        **rest,
    )


def _turn(given: TranscriptTurn) -> Turn:
    validation.label(f"{given.id}#{given.part}", "A turn's id")
    tied_to = tuple(validation.label(key, "tied_to") for key in given.tied_to)
    if well_formed(given.text) != given.text:
        raise InvalidInputError("A turn's text has a lone surrogate. Replace it.")
    return Turn(**given.given("tags", "tied_to"), tags=tuple(given.tags), tied_to=tied_to)
