"""Where VS Code and its variants keep chats, on each operating system."""

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

EMPTY_WINDOW = "empty-window"
LOG, FLAT = ".jsonl", ".json"
_PRODUCTS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "VSCodium - Insiders")
_FLATPAKS = ("com.visualstudio.code", "com.vscodium.codium")
_FORMER_EMPTY_WINDOW = "no-workspace"


@dataclass(frozen=True)
class Workspace:
    """One project's chats, or those of all the windows that had no folder open."""

    data_folder: Path
    id: str

    @property
    def storage(self) -> Path:
        if self.id == EMPTY_WINDOW:
            return self.data_folder / "User" / "globalStorage"
        return self.data_folder / "User" / "workspaceStorage" / self.id

    @property
    def database(self) -> Path:
        return self.storage / "state.vscdb"

    @property
    def session_folders(self) -> tuple[Path, ...]:
        """The folder that the editor writes to, then any that it still reads."""
        if self.id != EMPTY_WINDOW:
            return (self.storage / "chatSessions",)
        former = Workspace(self.data_folder, _FORMER_EMPTY_WINDOW)
        return (self.storage / "emptyWindowChatSessions", *former.session_folders)

    @property
    def project(self) -> str | None:
        """The folder or `.code-workspace` file: a path if it is local, else a decoded URI."""
        return _project_in(self.storage)

    def new_file(self, session: str, form: str = LOG) -> Path:
        """Return the path at which the editor would save a session."""
        return self.session_folders[0] / f"{session}{form}"

    def files(self) -> list[Path]:
        """List everything in the session folders, including copies and leftovers."""
        folders = [folder for folder in self.session_folders if folder.is_dir()]
        return [path for folder in folders for path in sorted(folder.iterdir()) if path.is_file()]

    def session_files(self) -> list[Path]:
        """List the file that the editor loads for each session. Its stem is the session's id."""
        chosen: dict[str, Path] = {}
        current = self.session_folders[0]
        for path in sorted(self.files(), key=lambda p: (p.parent != current, p.suffix != LOG)):
            if path.suffix in (LOG, FLAT) and not path.name.startswith("."):
                chosen.setdefault(path.stem, path)
        return [chosen[id] for id in sorted(chosen)]


def data_folders() -> list[Path]:
    """Find the data folder (the parent of `User`) of each editor that this account has run."""
    parents = [Path(value) for value in [os.environ.get("VSCODE_APPDATA")] if value]
    parents += application_data()
    candidates = [parent / product for parent in parents for product in _PRODUCTS]
    if portable := os.environ.get("VSCODE_PORTABLE"):
        candidates.insert(0, Path(portable, "user-data"))
    return list(dict.fromkeys(path.resolve() for path in candidates if (path / "User").is_dir()))


def workspaces(data_folder: Path) -> list[Workspace]:
    """List every workspace that the editor has opened, chats or not, then the empty window."""
    storage = data_folder / "User" / "workspaceStorage"
    ids = sorted(path.name for path in storage.glob("*") if path.is_dir())
    ids = [id for id in ids if id not in (_FORMER_EMPTY_WINDOW, EMPTY_WINDOW)]
    return [Workspace(data_folder, id) for id in [*ids, EMPTY_WINDOW]]


def project_of(session_file: Path) -> str | None:
    """Return the project of a file in a workspace's `chatSessions` folder."""
    folder = session_file.absolute().parent
    return _project_in(folder.parent) if folder.name == "chatSessions" else None


def local_path(uri: str) -> str:
    """Decode a URI: file:///c%3A/app is c:/app, and file://server/share is //server/share."""
    decoded = unquote(uri) if "://" in uri else uri
    return re.sub(r"^file:///(?=[A-Za-z]:)|^file://(?=/)|^file:", "", decoded)


def application_data() -> list[Path]:
    """Return the folders in which desktop programs keep their data."""
    home, platform = Path.home(), sys.platform
    if platform == "win32":
        return [Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming")]
    if platform == "darwin":
        return [home / "Library" / "Application Support"]
    sandboxes = [home / ".var" / "app" / name / "config" for name in _FLATPAKS]
    return [Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"), *sandboxes]


def _project_in(storage: Path) -> str | None:
    try:
        described = json.loads((storage / "workspace.json").read_bytes())
    except (OSError, ValueError, RecursionError):
        return None  # The chats remain usable under the workspace's id.
    match described:
        case {"folder": str(uri)} | {"workspace": str(uri)}:
            return local_path(uri)
    return None
