"""Backups of chat files and of the database's chat values, kept in the editor's data folder."""

import filecmp
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.storage.files import replace, sync_folder
from harkback.vscode import database, disk
from harkback.vscode.locations import FLAT, LOG, Workspace
from harkback.vscode.plan import Plan

FOLDER = "harkback-backups"
_MANIFEST = "manifest.json"
_FORMAT = 1
_NAME = re.compile(r"\d{8}-\d{6}-\d{6}-([a-z]+)")
# Windows drops a final dot or space, and takes `NUL.json` and the like for devices.
_NOT_PLAIN = re.compile(
    r'[/\\:*?"<>|\0-\x1f\ud800-\udfff]|.{201}|[. ]$|^(con|prn|aux|nul|(com|lpt)\d) *(\.|$)', re.I
)
# The other commands back up data that the user chose to remove, which must not be recovered.
_RECOVERABLE_COMMANDS = ("backup", "compact", "repair")


@dataclass(frozen=True)
class BackupPart:
    """One workspace's part of a backup. Paths are relative to the data folder."""

    id: str
    files: list[str]
    absent: list[str]  # Files that did not exist at the time, so restoring deletes them.
    before: dict[str, str]
    after: dict[str, str]  # The values after the command. Empty for a plain backup.


def root(data_folder: Path) -> Path:
    return data_folder / FOLDER


def existing(data_folder: Path) -> list[Path]:
    """Return the data folder's backups, newest first."""
    found = root(data_folder).glob("*")
    return sorted((path for path in found if _NAME.fullmatch(path.name)), reverse=True)


def command_of(backup: Path) -> str:
    return backup.name.rpartition("-")[2]


def before_change(plans: Sequence[Plan], command: str) -> Path:
    """Back up everything that these plans would change. They must share one data folder."""
    parts = [_saved(plan, plan.files, plan.values) for plan in plans]
    databases = [plan.workspace.database for plan in plans if plan.changed_values]
    return _write(plans[0].workspace.data_folder, command, parts, databases)


def back_up_all(plans: Sequence[Plan]) -> Path:
    """Back up all chats of these workspaces, or return the last full backup if it is identical."""
    data_folder, parts = plans[0].workspace.data_folder, []
    for plan in plans:
        # List missing logs as absent: one created later would hide the restored flat file.
        logs = [plan.workspace.new_file(id) for id in plan.session_files]
        parts.append(_saved(plan, dict.fromkeys([*plan.stamps, *logs]), {}))
    last = next((path for path in existing(data_folder) if command_of(path) == "backup"), None)
    if last and _is_same(last, data_folder, parts):
        return last
    return _write(data_folder, "backup", parts, [plan.workspace.database for plan in plans])


def read(backup: Path) -> list[BackupPart]:
    try:
        manifest = json.loads((backup / _MANIFEST).read_bytes())
        if manifest["format"] != _FORMAT:
            raise ValueError("it has a format that this Harkback does not know")
        return [_checked(BackupPart(**part)) for part in manifest["workspaces"]]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InvalidInputError(
            f"{backup} is not a usable backup ({error}). "
            "`harkback vscode backup --list` shows the others."
        ) from error


def copies_of(workspace: Workspace, session: str) -> list[Path]:
    """Return a session's files in earlier backups, Harkback's and other tools', newest first."""
    data_folder, folders = workspace.data_folder, []
    ours = [path for path in existing(data_folder) if command_of(path) in _RECOVERABLE_COMMANDS]
    for folder in workspace.session_folders:
        folders += [backup / folder.relative_to(data_folder) for backup in ours]
        folders += sorted(folder.parent.glob(f"{folder.name}-backup-*"), reverse=True)
    paths = (folder / f"{session}{form}" for folder in folders for form in (LOG, FLAT))
    return [path for path in paths if path.is_file()]


def is_plain_name(name: str) -> bool:
    """Return True if this is a valid file name that cannot lead to another folder on any system."""
    return bool(name) and not _NOT_PLAIN.search(name)


def _saved(plan: Plan, paths: Iterable[Path], after: dict[str, str]) -> BackupPart:
    names = {path: path.relative_to(plan.workspace.data_folder).as_posix() for path in paths}
    files = [name for path, name in names.items() if path in plan.stamps]
    absent = [name for path, name in names.items() if path not in plan.stamps]
    return BackupPart(plan.workspace.id, files, absent, plan.stored, after)


def _checked(part: BackupPart) -> BackupPart:
    """Validate a manifest entry. It is untrusted, and may only refer to a workspace's chats."""
    if not is_plain_name(part.id):
        raise ValueError(f"{part.id!r} is not a workspace's id")
    folders = {folder.as_posix() for folder in Workspace(Path(), part.id).session_folders}
    for name in [*part.files, *part.absent]:
        folder, _, file = name.rpartition("/")
        if folder not in folders or Path(file).name != file or file in ("", ".."):
            raise ValueError(f"{name!r} is not among a workspace's chats")
    for key, value in [*part.before.items(), *part.after.items()]:
        if key not in database.NAMES or not isinstance(value, str):
            raise ValueError(f"{key!r} is not a value about chats")
    return part


def _is_same(backup: Path, data_folder: Path, parts: list[BackupPart]) -> bool:
    try:
        names = [name for part in parts for name in part.files]
        same = filecmp.cmpfiles(backup, data_folder, names, shallow=False)[0]
        return read(backup) == parts and same == names
    except InvalidInputError:
        return False  # The last backup is unreadable, so make a new one.


def _write(data_folder: Path, command: str, parts: list[BackupPart], databases: list[Path]) -> Path:
    """Write a backup atomically, by building it under a temporary name."""
    root(data_folder).mkdir(mode=0o700, exist_ok=True)
    backup = root(data_folder) / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{command}"
    staging = backup.with_name(f".{backup.name}")
    sources = [data_folder / name for part in parts for name in part.files]
    sources += [file for path in databases for file in database.with_journals(path)]
    manifest = {"format": _FORMAT, "workspaces": [asdict(part) for part in parts]}
    try:
        for source in sources:
            disk.write(staging / source.relative_to(data_folder), source)
        disk.write(staging / _MANIFEST, json.dumps(manifest, indent=2).encode())
        replace(staging, backup)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    sync_folder(backup.parent)
    return backup
