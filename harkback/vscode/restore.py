"""Plan the restoration of a backup. Chats started since then are kept, and stay listed."""

import filecmp
from pathlib import Path
from typing import Any

from harkback.errors import InvalidInputError
from harkback.textio.json_values import obj, objects
from harkback.vscode import caches, database, files, index, sessions
from harkback.vscode.backups import BackupPart
from harkback.vscode.locations import FLAT, LOG, Workspace
from harkback.vscode.plan import Plan
from harkback.vscode.problems import Problem, quantity


def plan_restore(data_folder: Path, backup: Path, saved: BackupPart) -> Plan:
    plan = Plan(Workspace(data_folder, saved.id))
    for name in saved.files:
        _restore_file(plan, data_folder / name, backup / name)
    for path in (data_folder / name for name in saved.absent):
        if path in plan.stamps:
            plan.files[path] = None
            found = f"{path.name}, with {_request_count(path)}, was not there at the time."
            plan.report(_session(path), Problem("restore", found, "Delete it."))
    if obstacle := index.obstacle(plan):
        plan.report(None, obstacle)
        return plan
    for key in database.NAMES:
        _restore_value(plan, key, saved.before.get(key), saved.after.get(key))
    if names := ", ".join(database.NAMES[key] for key in plan.changed_values):
        action = "Put back what the backup has, and keep the rows of newer chats."
        plan.report(None, Problem("restore", f"Changed since the backup: {names}.", action))
    return plan


def _restore_file(plan: Plan, path: Path, copy: Path) -> None:
    if not copy.is_file():
        raise InvalidInputError(f"The backup has lost {copy}. Restore another one.")
    if path not in plan.stamps:
        found = f"{path.name} is gone."
    elif filecmp.cmp(path, copy, shallow=False):
        return
    else:
        found = f"{path.name} has changed, and has {_request_count(path)}."
    plan.files[path] = copy
    action = f"Put back the copy, with {_request_count(copy)}."
    plan.report(_session(path), Problem("restore", found, action))


def _restore_value(plan: Plan, key: str, before: str | None, after: str | None) -> None:
    """Undo the change from `before` to `after`, keeping any later changes."""
    current = plan.values.get(key)
    if before in (after, current):
        return
    if current == after or (before and not _is_readable(key, current)):
        plan.values.pop(key, None)
        plan.values |= {key: before} if before else {}
        return
    if key == database.MEMENTO:
        return
    old, new = _rows(key, database.parsed(before)), _rows(key, database.parsed(after))
    undone = {id: row for id, row in old.items() if row != new.get(id)}
    # A session stays listed as long as it has a file, whatever happened to its entry.
    staying = {path.stem for path in plan.stamps if plan.files.get(path, path) is not None}
    gone = new.keys() - old.keys() - staying
    if key == database.INDEX:
        entries = index.entries(plan) | undone
        index.set_entries(plan, {id: entry for id, entry in entries.items() if id not in gone})
        return
    rows = objects(plan.value(key))
    kept = [undone.pop(caches.row_id(r) or "", r) for r in rows if caches.row_id(r) not in gone]
    if (restored := [*kept, *undone.values()]) != rows:
        plan.set_value(key, restored)


def _is_readable(key: str, value: str | None) -> bool:
    found = database.parsed(value)
    if key == database.INDEX:
        return isinstance(obj(found).get("entries"), dict)
    return found is not None


def _rows(key: str, value: Any) -> dict[str, Any]:
    """Return the rows of local sessions, by id."""
    if key == database.INDEX:
        return index.local(obj(obj(value).get("entries")))
    return {id: row for row in objects(value) if (id := caches.row_id(row))}


def _session(path: Path) -> str | None:
    return path.stem if path.suffix in (LOG, FLAT) else None


def _request_count(path: Path) -> str:
    try:
        return quantity(len(sessions.requests(files.read(path).state)), "request")
    except files.UnreadableError:
        return "nothing readable"
