"""Recover a session's lost requests from its copies, keeping every request that it still has."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harkback.textio.json_values import Json
from harkback.vscode import files, sessions
from harkback.vscode.files import SessionFile
from harkback.vscode.plan import Plan
from harkback.vscode.problems import Problem, quantity


def recover(plan: Plan, file: SessionFile, copies: Iterable[Path]) -> list[Problem]:
    """Merge into the file's state any requests that the copies have and it lacks."""
    problems = []
    for path in copies:
        copy = _state_of(plan, path)
        own = sessions.requests(file.state)
        merged, gained = _merge(own, sessions.requests(copy), file.withdrawn)
        if gained:
            file.state = copy | file.state | {"requests": merged}
            where = path.relative_to(plan.workspace.data_folder)
            found = f"The copy {where} has {quantity(gained, 'request')} that the session has lost."
            problems.append(
                Problem("fuller-backup", found, "Recover them, and keep any newer ones.")
            )
    return problems


def rewrite(plan: Plan, path: Path, state: Json) -> None:
    """Plan to rewrite a session, and to delete copies that have requests the new content lacks.

    A rewritten log no longer shows which requests were dropped on purpose, so the next repair would
    recover them from such a copy. The deleted copy stays in the backup.
    """
    plan.files[path] = files.serialise(state, path.suffix)
    for copy in plan.copies_beside(path):
        theirs = sessions.requests(_state_of(plan, copy))
        if _merge(sessions.requests(state), theirs, set())[1]:
            plan.files[copy] = None
            plan.notes.append(
                f"The change moves {copy.name} into the backup: it has requests that were "
                "dropped on purpose."
            )


def _state_of(plan: Plan, copy: Path) -> Json:
    try:
        return files.read(copy).state
    except files.UnreadableError as error:
        plan.notes.append(f"Skipped a copy. {error}")
        return {}


def _merge(own: list[Json], theirs: list[Json], withdrawn: set[str]) -> tuple[list[Json], int]:
    """Merge two lists of requests. Return the result and the number of requests recovered."""
    theirs = [r for r in theirs if sessions.prompt(r) and _id(r) not in withdrawn]
    matches = _match(own, theirs)
    merged, gained = list(own), 0
    for their_index, index in matches.items():
        if _has_lost_content(own[index], theirs[their_index]):
            merged[index] = own[index] | theirs[their_index]
            gained += 1
    # A copy that is no longer than the session is merely older: the user undid its other requests.
    if len(theirs) <= sum(bool(sessions.prompt(request)) for request in merged):
        return merged, gained
    matched = set(matches.values())
    newer = [request for index, request in enumerate(merged) if index not in matched]
    older = [merged[matches[n]] if n in matches else theirs[n] for n in range(len(theirs))]
    return older + newer, gained + len(theirs) - len(matches)


def _match(own: list[Json], theirs: list[Json]) -> dict[int, int]:
    """Map indexes in `theirs` to `own`, by id and then by content: old editors changed ids."""
    matches: dict[int, int] = {}
    for key in (_id, _text_and_time):
        taken = set(matches.values())
        free: dict[Any, list[int]] = {}
        for index, request in enumerate(own):
            if index not in taken and key(request):
                free.setdefault(key(request), []).append(index)
        for index, request in enumerate(theirs):
            if index not in matches and (waiting := free.get(key(request))):
                matches[index] = waiting.pop(0)
    # A placeholder for a request on a lost line can only be matched by its position.
    nameless = [n for n, r in enumerate(own) if not _id(r) and not sessions.prompt(r)]
    return matches | {n: n for n in nameless if n < len(theirs) and n not in matches}


def _id(request: Json) -> str | None:
    return next(iter(sessions.request_ids([request])), None)


def _text_and_time(request: Json) -> tuple[str, int | None] | None:
    text = sessions.prompt(request)
    return (text, sessions.first_time(request.get("timestamp"))) if text else None


def _has_lost_content(own: Json, theirs: Json) -> bool:
    return not sessions.prompt(own) or bool(sessions.reply(theirs) and not own.get("response"))
