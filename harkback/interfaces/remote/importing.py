"""Import into a server. Files are read here, where their projects are, and only turns are sent."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import TypeVar

from harkback.errors import InvalidInputError
from harkback.interfaces.remote.connection import Json
from harkback.interfaces.remote.decoding import decoded
from harkback.interfaces.remote.encoding import as_jsonl
from harkback.interfaces.remote.routing import call
from harkback.interfaces.remote.store import RemoteStore
from harkback.memory import importing
from harkback.memory.transfer.conversations import Conversation, Turn
from harkback.memory.transfer.lines import Line
from harkback.memory.transfer.sync import ConversationSync, ImportRun, SyncState

_Item = TypeVar("_Item")

_NAME = ("source", "id", "prefix", "name")
_DETAILS = ("file", "title", "model", "project", "began", "updated", "opening_id")
_TURN = [f.name for f in fields(Turn) if f.init and f.name not in ("tied_to", "was_skipped")]


@importing.write_turns.register(RemoteStore)
def _write_turns(
    store: RemoteStore, run: ImportRun, turns: Mapping[ConversationSync, list[Turn]]
) -> None:
    """One turn can make a request too large, so what is refused is sent again in halves."""
    try:
        _send(store, run, turns)
    except InvalidInputError as error:
        (sync, own), *others = parts = [*turns.items()]
        if others:
            halves = [dict(half) for half in _halves(parts)]
        elif len(own) > 1:
            halves = [{sync: half} for half in _halves(own)]
        else:
            line, what = (own[0].line, "A turn") if own else (None, "A conversation's update")
            run.on_error(sync.conversation.file, line, f"{what} is left out: {error}")
            return
        for half in halves:
            _write_turns(store, run, half)


def _halves(items: list[_Item]) -> tuple[list[_Item], list[_Item]]:
    return items[: len(items) // 2], items[len(items) // 2 :]


def _send(store: RemoteStore, run: ImportRun, turns: Mapping[ConversationSync, list[Turn]]) -> None:
    parts = [_part(run, sync, own) for sync, own in turns.items()]
    options = {"prefix": run.prefix, "redact": run.redact, "dry_run": run.dry_run}
    synced = call(store, "transcripts/sync", parts=parts, **options)
    run.counts.update(synced["counts"])
    run.sessions.update(synced["sessions"])
    for remarks, report in ((synced["errors"], run.on_error), (synced["skipped"], run.on_skip)):
        for remark in remarks:
            report(remark["file"], remark["line"], remark["message"])
    for sync, part in zip(turns, synced["parts"], strict=True):
        sync.conversation.id, sync.state = part["id"], decoded(SyncState, part["state"])
        if run.dry_run and not sync.conversation.opening_id:
            run.previewed.update(map(sync.preview_mark, turns[sync]))


@importing.restore_lines.register(RemoteStore)
def _restore_lines(
    store: RemoteStore, lines: Iterable[Line], prefix: str | None, dry_run: bool
) -> dict[str, int]:
    return call(store, "import", jsonl=as_jsonl(lines), prefix=prefix, dry_run=dry_run, defer=True)


@importing.embed.register(RemoteStore)
def _embed(store: RemoteStore) -> None:
    """The server embeds in the background."""


def _part(run: ImportRun, sync: ConversationSync, turns: list[Turn]) -> Json:
    conversation = sync.conversation
    return {
        **_attributes(conversation, (*_NAME, *_DETAILS)),
        "ancestors": _lineage(conversation.parent),
        "dropped": sorted(conversation.dropped),
        "kept": None if conversation.kept is None else sorted(conversation.kept),
        "previewed": [
            turn.id for turn in turns if run.dry_run and sync.preview_mark(turn) in run.previewed
        ],
        "state": asdict(sync.state) if sync.state.session else None,
        "turns": [*map(_turn, turns)],
    }


def _turn(turn: Turn) -> Json:
    """An earlier release's server knows no ties, and need refuse only the turns that have some."""
    return _attributes(turn, _TURN) | ({"tied_to": turn.tied_to} if turn.tied_to else {})


def _lineage(conversation: Conversation | None) -> list[Json]:
    if conversation is None:
        return []
    return [*_lineage(conversation.parent), _attributes(conversation, _NAME)]


def _attributes(source: object, names: Iterable[str]) -> Json:
    return {name: getattr(source, name) for name in names}
