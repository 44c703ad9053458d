"""Plan the compact, trim, add and remove commands."""

import hashlib
import re
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path

from harkback.errors import ConflictError, InvalidInputError
from harkback.textio.json_values import Json, obj
from harkback.vscode import caches, files, index, recovery, sessions, state_repair
from harkback.vscode.files import SessionFile
from harkback.vscode.locations import LOG, Workspace
from harkback.vscode.plan import Plan
from harkback.vscode.problems import Problem, quantity

_SAFE_ID = re.compile(r"[A-Za-z0-9][\w-]{0,99}", re.ASCII)


def plan_compact(workspace: Workspace, ids: Collection[str]) -> Plan:
    plan = Plan(workspace)
    for path, file in _intact_files(plan, ids, only=LOG):
        if file.entries > 1:
            recovery.rewrite(plan, path, file.state)
            found = f"The log has {file.entries:,} entries in {plan.stamps[path][0]:,} bytes."
            kept = quantity(len(sessions.requests(file.state)), "request")
            plan.report(path.stem, Problem("compact", found, f"Write it as one, with its {kept}."))
    return plan


def plan_trim(workspace: Workspace, ids: Collection[str], keep: int) -> Plan:
    plan = Plan(workspace)
    for path, file in _intact_files(plan, ids):
        state, requests = file.state, sessions.requests(file.state)
        if len(requests) > keep:
            title = sessions.title(state)
            state["requests"] = requests[-keep:]
            if sessions.title(state) != title:  # The title came from the first request.
                state |= {"customTitle": title, "version": sessions.CURRENT_VERSION}
                state_repair.add_required(state, path.stem, plan.stamps[path][1] // 1_000_000)
            recovery.rewrite(plan, path, state)
            found = f"“{title}” has {len(requests):,} requests."
            action = f"Drop the first {len(requests) - keep:,}, and keep the last {keep:,}."
            plan.report(path.stem, Problem("trim", found, action))
    return plan


def plan_add(workspace: Workspace, source: Path) -> Plan:
    plan, file = _with_index(workspace), files.read(source)
    state, when = file.state, source.stat().st_mtime_ns // 1_000_000
    if not any("message" in request for request in sessions.requests(state)):
        raise InvalidInputError(
            f"{source} holds no VS Code chat. Give a session's .json or .jsonl file, or an export."
        )
    id = state["sessionId"] = _id_for(state)
    state_repair.add_required(state, id, when)
    problems = file.problems + state_repair.repair_state(state, id, when)
    if present := plan.session_files.get(id):
        state = _same_chat(present, state)
    else:
        plan.files[workspace.new_file(id, file.form)] = files.serialise(state, file.form)
        plan.report(id, *problems)
    if not present or id not in index.entries(plan):
        _register(plan, id, index.entry_for(id, state, when))
        plan.report(id, Problem("add", _described(state), "Add it to the workspace and its index."))
    return plan


def plan_remove(workspace: Workspace, id: str) -> Plan:
    plan = _with_index(workspace)
    try:
        found = _described(files.read(plan.session_files[id]).state)
    except files.UnreadableError as error:
        found = str(error)
    plan.files = dict.fromkeys(plan.files_of(id))
    if id in (entries := index.entries(plan)):
        index.set_entries(plan, {key: entry for key, entry in entries.items() if key != id})
    caches.sync(plan, (), gone=[id])
    action = f"Remove it from the index, and delete {quantity(len(plan.files), 'file')}."
    plan.report(id, Problem("remove", found, action))
    return plan


def _intact_files(
    plan: Plan, ids: Collection[str], only: str | None = None
) -> Iterator[tuple[Path, SessionFile]]:
    """Yield the files of these sessions, or of all, that can be rewritten without losing data."""
    for id, path in plan.session_files.items():
        if (ids and id not in ids) or only not in (None, path.suffix):
            continue
        try:
            file = files.read(path)
        except files.UnreadableError as error:
            found = str(error)
        else:
            problems = file.problems or recovery.recover(plan, file, plan.copies_beside(path))
            if not problems:
                yield path, file
                continue
            found = problems[0].found
        advice = "Run `harkback vscode repair` first."
        plan.report(id, Problem("needs-repair", found, advice, automatic=False))


def _with_index(workspace: Workspace) -> Plan:
    plan = Plan(workspace)
    if obstacle := index.obstacle(plan):
        raise ConflictError(f"{obstacle.found} {obstacle.action}")
    return plan


def _register(plan: Plan, id: str, entry: Json) -> None:
    entries = index.entries(plan)
    entries[id] = obj(entries.get(id)) | entry
    index.set_entries(plan, entries)
    caches.sync(plan, [id], gone=())
    if any(map(index.invalid_fields, entries.values())):
        plan.notes.append("The editor will not list it until `harkback vscode repair` has run.")
    elif id not in index.newest(entries):
        plan.notes.append(
            f"The editor will drop it again: it lists the newest {index.MAX_ENTRIES}."
        )


def _id_for(state: Json) -> str:
    """Return the session's id if it is a safe file name, else a hash of its content."""
    own = state.get("sessionId")
    if isinstance(own, str) and _SAFE_ID.fullmatch(own):
        return own
    digest = hashlib.sha256(files.as_json(state["requests"]).encode()).digest()
    return str(uuid.UUID(bytes=digest[:16], version=4))


def _same_chat(present: Path, state: Json) -> Json:
    """Return the existing session's state, which must start with all of `state`'s prompts."""
    there = files.read(present).state
    prompts = [list(map(sessions.prompt, sessions.requests(one))) for one in (state, there)]
    if prompts[0] != prompts[1][: len(prompts[0])]:
        raise ConflictError(
            f"The workspace has a different session with the id {present.stem}. "
            f"To replace it, first run `harkback vscode remove {present.stem}`."
        )
    return there


def _described(state: Json) -> str:
    return f"“{sessions.title(state)}” has {quantity(len(sessions.requests(state)), 'request')}."
