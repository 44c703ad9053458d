"""Read VS Code's chats: a session saved or exported as one object, or as a log of changes."""

from collections.abc import Iterator
from dataclasses import replace

from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import turns
from harkback.transcripts.formats.fields import first_of, label, latest, safe_id, turn_id
from harkback.transcripts.formats.vscode_replies import reply_turns
from harkback.vscode import log
from harkback.vscode.locations import project_of
from harkback.vscode.sessions import prompt

_SESSION_FIELDS = ("responderUsername", "sessionId", "creationDate", "initialLocation")


def recognises(record: Json) -> bool:
    requests = record.get("requests")
    return isinstance(requests, list) and (
        not record.keys().isdisjoint(_SESSION_FIELDS)
        or any("message" in request and "response" in request for request in objects(requests))
    )


def recognises_log(record: Json) -> bool:
    kind = record.get("kind")
    return type(kind) is int and (isinstance(record.get("k"), list) or "v" in record)


def read(document: Document, line: int, session: Json) -> Iterator[Part]:
    yield _convert(document, line, session)


def read_log(document: Document) -> Iterator[Part]:
    lines: list[int] = []
    seen: list[Json] = []
    is_intact = True

    def entries() -> Iterator[Json | None]:
        errors = 0
        for line, value, _ in document.entries():
            if errors < (errors := len(document.invalid_lines)):
                lines.append(0)
                yield None  # The replay keeps a place for the request that this may have added.
            entry = obj(value)
            if type(entry.get("kind")) is not int or not log.INITIAL <= entry["kind"] <= log.DELETE:
                document.unknown(line, f"kind {entry['kind']}" if "kind" in entry else None)
                continue
            added = entry.get("v") if entry.get("k") == ["requests"] else None
            seen.extend(objects(added if entry["kind"] else obj(entry.get("v")).get("requests")))
            lines.append(line)
            yield entry

    def report(error: log.LogError) -> None:
        nonlocal is_intact
        is_intact = False
        if line := lines[error.position]:
            document.error(line, f"It is left out: {error.cause}. Try `harkback vscode doctor`.")

    state = log.replay(entries(), report)
    part = _convert(document, None, state)
    # Undone requests are gone from the state, but their times still show how recent the file is.
    times = [time for request in seen for time in _times(document, None, request)]
    part.conversation.updated = latest([part.conversation.updated, *times])
    if not is_intact or document.invalid_lines:
        part.conversation.kept = None
    elif seen and not state.get("requests"):
        part.conversation.kept = set()
    yield part


def _convert(document: Document, line: int | None, session: Json) -> Part:
    requests = objects(session.get("requests"))
    id = safe_id(session.get("sessionId")) or _derived_id(document, requests)
    made: list[Turn] = []
    kept = set()
    last: tuple[str, ...] = ()
    for number, request in enumerate(requests):
        asked, answered = _times(document, line, request)
        base = Turn(id=turn_id(id, request.get("requestId") or number), at=asked, line=line)
        kept.add(base.id)
        if not request.get("isHidden"):
            own = turns.message(base, "user", _typed_text(request))
            own += reply_turns(replace(base, at=answered or asked), request)
            if earlier := [turn.key for turn in own if not turn.was_skipped]:
                last = (earlier[-1],)
            else:  # With neither a prompt nor a reply, it shares the fate of the request before.
                own = [replace(turn, tied_to=turn.tied_to + last) for turn in own]
            made += own
    if blank := sum(not prompt(request) for request in requests):
        document.skip(None, f"Requests that hold no text: {blank:,} of {len(requests):,}.")
    began = document.time(session.get("creationDate"), line)
    ended = document.time(session.get("lastMessageDate"), line)
    project = label(project_of(document.source.path)) if document.source.path else None
    conversation = Conversation(
        source="vscode",
        id=id,
        file=document.name,
        title=label(first_of(session, "customTitle", "computedTitle")),
        model=next((label(r["modelId"]) for r in reversed(requests) if r.get("modelId")), None),
        project=project,
        prefix=project and document.prefix_of(_folder(project)),
        began=began,
        updated=latest([began, ended, *(turn.at for turn in made)]),
        kept=kept if kept and not any(map(_is_placeholder, requests)) else None,
    )
    return Part(conversation, made)


def _derived_id(document: Document, requests: list[Json]) -> str:
    """Derive an id from the file's name, as VS Code does, or from an export's first request."""
    path = document.source.path
    if path and path.parent.name in ("chatSessions", "emptyWindowChatSessions"):
        return safe_id(path.name.partition(".")[0]) or digest(path.name)
    first = requests[0] if requests else {}
    return digest(repr([first.get("requestId"), first.get("timestamp"), prompt(first)]))


def _times(document: Document, line: int | None, request: Json) -> tuple[int | None, int | None]:
    completed = obj(request.get("modelState")).get("completedAt")
    return document.time(request.get("timestamp"), line), document.time(completed, line)


def _is_placeholder(request: Json) -> bool:
    """Return whether this stands in for a request on a damaged line, which may be stored."""
    return not (request.get("requestId") or prompt(request))


def _typed_text(request: Json) -> str:
    """Return what the user typed. VS Code also sends requests, for buttons and terminals."""
    is_automatic = request.get("confirmation") or request.get("isSystemInitiated")
    return "" if is_automatic else prompt(request)


def _folder(project: str) -> str:
    return project.rpartition("/")[0] if project.endswith(".code-workspace") else project
