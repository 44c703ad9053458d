"""Plan a workspace's repair. The doctor command prints this plan without applying it."""

from pathlib import Path
from typing import Any

from harkback.textio.json_values import Json, obj
from harkback.vscode import backups, caches, files, index, recovery, sessions, state_repair
from harkback.vscode.files import SessionFile
from harkback.vscode.locations import EMPTY_WINDOW, LOG, Workspace
from harkback.vscode.plan import Plan
from harkback.vscode.problems import Problem, quantity

_FIELDS_FROM_FILE = ("lastMessageDate", "isEmpty", "lastResponseState")


def plan_repair(workspace: Workspace) -> Plan:
    plan = Plan(workspace)
    listed = index.entries(plan)
    local = index.local(listed)
    expected: dict[str, Json | None] = {}
    for id in sorted(plan.session_files.keys() | local.keys()):
        entry = obj(local.get(id))
        try:
            if id in plan.session_files:
                expected[id] = _repair_file(plan, plan.session_files[id], entry)
            elif recovered := _recover_missing(plan, id, entry):
                expected[id] = recovered
        except files.UnreadableError as error:
            advice = "Make it readable, restore a backup, or remove the session."
            plan.report(id, Problem("unreadable-file", str(error), advice, automatic=False))
            expected[id] = None
    if obstacle := index.obstacle(plan):
        plan.report(None, obstacle)
        return plan
    _repair_index(plan, listed, expected)
    # An empty window's own database refers to sessions that are stored elsewhere, so skip it.
    if expected or local or workspace.project or workspace.id == EMPTY_WINDOW:
        gone = caches.referenced(plan) - expected.keys()
        plan.report(None, *caches.sync(plan, expected, gone))
    return plan


def _repair_file(plan: Plan, path: Path, entry: Json) -> Json:
    """Plan the file's repair, and return the index entry that it should have."""
    id, file = path.stem, files.read(path)
    when = sessions.first_time(entry.get("lastMessageDate")) or plan.stamps[path][1] // 1_000_000
    copies = plan.copies_beside(path)
    # Use backups only if the file looks damaged. Otherwise they differ by deliberate changes.
    if file.problems or not (sessions.has_text(file.state) or entry.get("isEmpty")):
        copies += backups.copies_of(plan.workspace, id)
    if file.is_skeleton:
        file.state = {}
    recovered = recovery.recover(plan, file, copies)
    if file.is_skeleton and not recovered:
        return _convert_skeleton(plan, path, entry, when)
    if _is_unrecognised(file):
        raise files.UnreadableError(f"{path} holds no request that can be read.")
    problems = file.problems + recovered
    if problems:
        _keep_title(file.state, entry)
    problems += state_repair.repair_state(file.state, id, when)
    if problems:
        plan.report(id, *problems)
        recovery.rewrite(plan, path, file.state)
    return index.entry_for(id, file.state, when)


def _is_unrecognised(file: SessionFile) -> bool:
    """Detect an unintelligible file. Replacing it with an empty chat would hide the loss."""
    state = file.state
    return not sessions.requests(state) and bool(
        not file.entries or state.keys().isdisjoint(sessions.REQUIRED) or state.get("requests")
    )


def _convert_skeleton(plan: Plan, path: Path, entry: Json, when: int) -> Json:
    state: Json = {"version": sessions.CURRENT_VERSION, "initialLocation": index.PANEL}
    _keep_title(state, entry)
    created = sessions.first_time(obj(entry.get("timing")).get("created"))
    state_repair.add_required(state, path.stem, created or when)
    plan.files[path.with_name(f"{path.name}.corrupt")] = path
    plan.files[path] = None
    plan.files[plan.workspace.new_file(path.stem)] = files.serialise(state, LOG)
    action = f"Put an empty chat with its title in its place, and rename it {path.name}.corrupt."
    plan.report(path.stem, Problem("skeleton", "The file holds no text, and no copy does.", action))
    return index.entry_for(path.stem, state, when) | {"lastMessageDate": when}


def _recover_missing(plan: Plan, id: str, entry: Json) -> Json | None:
    """Rebuild a missing file from its copies. It is still indexed, so nobody deleted it."""
    if not backups.is_plain_name(id):
        return None
    file = SessionFile({}, LOG)
    copies = plan.files_of(id) + backups.copies_of(plan.workspace, id)
    if not (problems := recovery.recover(plan, file, copies)):
        return None
    when = sessions.first_time(entry.get("lastMessageDate")) or 1
    plan.report(id, *problems, *state_repair.repair_state(file.state, id, when))
    plan.files[plan.workspace.new_file(id)] = files.serialise(file.state, LOG)
    return index.entry_for(id, file.state, when)


def _keep_title(state: Json, entry: Json) -> None:
    """Restore a lost title from the index. It comes last in a file, so truncation drops it."""
    title = entry.get("title")
    is_named = "customTitle" in state or "computedTitle" in state
    if isinstance(title, str) and not is_named and not sessions.is_valid(state):
        state.setdefault("version", sessions.CURRENT_VERSION)
        state["customTitle"] = title


def _repair_index(plan: Plan, listed: Json, expected: dict[str, Json | None]) -> None:
    """Repair the index. `expected` maps each session to its entry, or None if it is unreadable."""
    if not index.is_well_formed(plan):
        found = "The index cannot be read, so the editor lists no chats."
        plan.report(None, Problem("invalid-index", found, "Rebuild it."))
    rewritten = {path.stem for path, content in plan.files.items() if isinstance(content, bytes)}
    kept: dict[str, Json] = {}
    for id, entry in listed.items():
        if id not in expected and not index.is_external(id, entry):
            found = "The index lists a session that has no file."
            plan.report(id, Problem("stale-index-entry", found, "Drop the entry."))
            continue
        kept[id] = _repair_entry(plan, id, entry, expected.get(id))
        if id in rewritten and (fresh := expected[id]):
            kept[id] |= {name: fresh[name] for name in _FIELDS_FROM_FILE}
    orphans = {id: entry for id, entry in expected.items() if entry and id not in kept}
    room = index.newest(kept | orphans)
    for id in sorted(orphans.keys() & room):
        found = f"“{orphans[id]['title']}” is not in the index, so the editor does not list it."
        plan.report(id, Problem("orphaned-session", found, "Register it."))
        kept[id] = orphans[id]
    if beyond := len(orphans.keys() - room):
        plan.notes.append(
            f"The editor lists only the newest {index.MAX_ENTRIES} chats of a workspace, which "
            f"leaves out {quantity(beyond, 'session')} of {plan.workspace.id}."
        )
    index.set_entries(plan, kept)


def _repair_entry(plan: Plan, id: str, entry: Any, expected: Json | None) -> Json:
    if invalid := index.invalid_fields(entry):
        found = f"Its entry has no valid {', '.join(invalid)}, so the editor lists no chats at all."
        plan.report(id, Problem("invalid-index", found, "Complete the entry."))
        fresh = expected or index.entry_for(id, {}, 1) | {"isEmpty": False}
        fresh = fresh | {"isExternal": index.is_external(id, entry)}
        entry = entry | {n: fresh[n] for n in invalid} if isinstance(entry, dict) else fresh
    if expected and entry.get("isEmpty") and not expected["isEmpty"]:
        found = "The index calls the session empty, so the editor does not list it."
        plan.report(id, Problem("hidden-session", found, "Correct the entry."))
        entry = entry | {name: expected[name] for name in _FIELDS_FROM_FILE}
        if entry["title"] == sessions.UNTITLED:
            entry["title"] = expected["title"]
    return dict(entry)
