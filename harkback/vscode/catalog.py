"""Find the workspaces, sessions and backups that a command names, and describe sessions."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harkback.core.results import Result
from harkback.errors import InvalidInputError, NotFoundError, shown
from harkback.textio.json_values import Json, obj
from harkback.vscode import backups, files, index, locations, sessions
from harkback.vscode.locations import Workspace
from harkback.vscode.plan import Plan

_SEE_LIST = "`harkback vscode list` shows those with chats."
_STATES = ("pending", "complete", "cancelled", "failed", "needs input")
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Summary(Result):
    id: str
    title: str
    format: str
    version: int | None
    requests: int
    last_message_at: datetime | None
    indexed: bool
    damaged: bool
    path: str


@dataclass(frozen=True)
class Turn(Result):
    at: datetime | None
    prompt: str
    reply: str
    state: str


def data_folders(given: str | None) -> list[Path]:
    if given is None:
        if found := locations.data_folders():
            return found
        raise NotFoundError(
            "Found no data folder of VS Code, Insiders or VSCodium. "
            "Name the folder that holds `User` with --data-dir."
        )
    folder = Path(os.path.expanduser(given))
    if not given or not os.path.isdir(folder / "User"):
        above = next((path.parent for path in (folder, *folder.parents) if path.name == "User"), "")
        raise InvalidInputError(
            f"--data-dir {shown(given)} holds no folder named User. "
            f"Give the editor's data folder, such as {above or '~/.config/Code'}."
        )
    return [folder.resolve()]


def workspaces(folders: Sequence[Path], name: str | None) -> list[Workspace]:
    """Return all workspaces, or those whose id or project is `name`."""
    every = [workspace for folder in folders for workspace in locations.workspaces(folder)]
    if name is None:
        return every
    found = [one for one in every if name == one.id] or [one for one in every if _is_at(one, name)]
    if not found:
        raise NotFoundError(
            f"No workspace has the id or folder {shown(name)}. The editor makes one when it "
            f"first opens a folder. {_SEE_LIST}"
        )
    return found


def only(found: Sequence[Workspace], what: str) -> Workspace:
    if len(found) > 1:
        places = ", ".join(f"{one.id} in {one.data_folder}" for one in found)
        raise InvalidInputError(
            f"{what} fits several workspaces: {places}. Choose with --workspace ID or --data-dir."
        )
    return found[0]


def holding(among: Sequence[Workspace], ids: Collection[str]) -> list[Workspace]:
    """Return the workspaces that hold any of these sessions. Raise if a session does not exist."""
    stems = {one: {path.stem for path in one.session_files()} for one in among}
    for id in ids:
        if not any(id in found for found in stems.values()):
            raise NotFoundError(
                f"There is no session {shown(id)}. Give a whole id from `harkback vscode list`."
            )
    return [one for one in among if not ids or not stems[one].isdisjoint(ids)]


def whole_id(among: Sequence[Workspace], start: str) -> str:
    """Expand an id prefix if exactly one session matches it, else return it unchanged."""
    ids = {path.stem for one in among for path in one.session_files()}
    fitting = [id for id in ids if id.startswith(start)]
    return fitting[0] if start and len(fitting) == 1 else start


def backup(folders: Sequence[Path], name: str | None) -> tuple[Path, Path]:
    """Find a backup by name or path, or the newest. Return it and the data folder to restore."""
    known = {path: folder for folder in folders for path in backups.existing(folder)}
    if name is None:
        # Skip backups made by a restore, or restoring twice would undo the first restore.
        fitting = [path for path in known if backups.command_of(path) != "restore"]
    else:
        fitting = [path for path in known if name == path.name or _is_same(path, name)]
    if newest := max(fitting, key=lambda path: path.name, default=None):
        return newest, known[newest]
    if name and os.path.isdir(name):
        if len(folders) > 1:
            raise InvalidInputError("Several editors are installed. Choose one with --data-dir.")
        return Path(name), folders[0]
    raise NotFoundError(
        f"There is no backup{'' if name is None else f' {shown(name)}'}. "
        "`harkback vscode backup --list` shows those that there are."
    )


def summaries(workspace: Workspace) -> list[Summary]:
    """Summarise the workspace's sessions, newest first."""
    plan = Plan(workspace)
    listed = index.entries(plan)
    found = [_read(path, listed)[0] for path in plan.session_files.values()]
    return sorted(found, key=lambda summary: summary.last_message_at or _EPOCH, reverse=True)


def conversation(workspace: Workspace, id: str) -> tuple[Summary, list[Turn]]:
    plan = Plan(workspace)
    summary, state = _read(plan.session_files[id], index.entries(plan))
    return summary, [
        Turn(
            at=_moment(sessions.first_time(request.get("timestamp"))),
            prompt=sessions.prompt(request),
            reply=sessions.reply(request),
            state=_STATES[sessions.reply_state(request)],
        )
        for request in sessions.requests(state)
    ]


def _read(path: Path, listed: Json) -> tuple[Summary, Json]:
    try:
        file = files.read(path)
        state, form, damaged = file.state, file.form, bool(file.problems) or file.is_skeleton
    except files.UnreadableError:
        state, form, damaged = {}, path.suffix, True
    # Renaming a chat that is not open changes only its index entry.
    title = obj(listed.get(path.stem)).get("title")
    is_named = title and isinstance(title, str) and title != sessions.UNTITLED
    summary = Summary(
        id=path.stem,
        title=str(title) if is_named else sessions.title(state),
        format=(form if state else path.suffix).lstrip("."),
        version=sessions.version(state),
        requests=len(sessions.requests(state)),
        last_message_at=_moment(sessions.last_message_time(state)),
        indexed=path.stem in listed,
        damaged=damaged,
        path=str(path),
    )
    return summary, state


def _is_at(workspace: Workspace, name: str) -> bool:
    project = workspace.project
    return project is not None and (name == project or _is_same(project, name))


def _is_same(path: str | Path, name: str) -> bool:
    """Compare two paths, which need not exist."""
    if not name or "\0" in f"{path}{name}":
        return False
    one, other = (os.path.realpath(os.path.expanduser(each)) for each in (path, name))
    return os.path.normcase(one) == os.path.normcase(other)


def _moment(milliseconds: int | None) -> datetime | None:
    return None if milliseconds is None else _EPOCH + timedelta(milliseconds=milliseconds)
