"""Detect whether an editor is using a data folder, and close and reopen it.

A running editor holds the index in memory and writes it back, which would undo any change.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from harkback.errors import ConflictError
from harkback.textio.json_values import objects
from harkback.vscode import locations

QUIT_SECONDS = 30.0
_PRODUCTS = {
    "code": "Code",
    "code-insiders": "Code - Insiders",
    "code - insiders": "Code - Insiders",
    "code-oss": "Code - OSS",
    "codium": "VSCodium",
    "vscodium": "VSCodium",
    "codium-insiders": "VSCodium - Insiders",
}
_DATA_OPTION = "--user-data-dir"
# The editor writes its lock file within these seconds of starting. Otherwise the pid was reused.
_LOCK_WRITTEN_WITHIN = (-2, 120)


def running(data_folder: Path) -> psutil.Process | None:
    """Return the main process of the editor that is using this data folder, if any."""
    with suppress(OSError, ValueError, OverflowError, psutil.Error):
        lock = data_folder / "code.lock"
        holder = psutil.Process(int(lock.read_bytes()))
        earliest, latest = _LOCK_WRITTEN_WITHIN
        wrote_it = earliest <= lock.stat().st_mtime - holder.create_time() <= latest
        if _is_alive(holder) and (wrote_it or _has_editors_name(holder)):
            return holder
    return next((one for one in psutil.process_iter() if _uses(one, data_folder)), None)


def refuse_if_running(data_folder: Path) -> None:
    if process := running(data_folder):
        raise ConflictError(
            f"The editor is running (process {process.pid}) and would overwrite the change, so "
            "nothing was done. Quit it, or add --close-editor."
        )


@contextmanager
def closed(data_folder: Path, notify: Callable[[str], None]) -> Iterator[None]:
    """Ask a running editor to quit, never by force, and reopen its folders afterwards."""
    process = running(data_folder)
    if process is None:
        yield
        return
    try:
        _require_closable(process, data_folder)
        command, folders = _launcher(process), _folder_arguments(process)
        notify(f"Asking the editor (process {process.pid}) to quit.")
        _ask_to_quit(process)
    except psutil.Error as error:
        raise ConflictError(f"The editor could not be closed ({error}). Quit it.") from error
    try:
        yield
    finally:
        # The editor records its open windows when it quits.
        command += [f"{_DATA_OPTION}={data_folder}", *(_last_windows(data_folder) or folders)]
        try:
            quiet = subprocess.DEVNULL
            subprocess.Popen(
                command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
            )
        except OSError as error:
            notify(f"The editor could not be reopened, so start it yourself: {error}")
        else:
            notify("Reopened the editor.")


def _require_closable(process: psutil.Process, data_folder: Path) -> None:
    if not (_has_editors_name(process) or _uses(process, data_folder)):
        raise ConflictError(
            f"Process {process.pid} ({process.name()}) holds {data_folder / 'code.lock'}, but is "
            "no editor that Harkback knows, so it was left alone. Quit it yourself."
        )
    if process in psutil.Process().parents():
        raise ConflictError(
            "This terminal is inside the editor, and would close with it. Use another terminal."
        )


def _ask_to_quit(process: psutil.Process) -> None:
    if sys.platform == "win32":
        # On Windows `terminate` kills outright. Without /F, taskkill asks the windows to close.
        subprocess.run(["taskkill", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        process.terminate()
    deadline = time.monotonic() + QUIT_SECONDS
    while _is_alive(process):
        if time.monotonic() > deadline:
            raise ConflictError(
                f"The editor did not quit within {QUIT_SECONDS:g} seconds, so nothing was done. "
                "It may be asking about unsaved work. Quit it, and run this again."
            )
        time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _program(name: str) -> str:
    return name.lower().removesuffix(".exe")


def _has_editors_name(process: psutil.Process) -> bool:
    return _program(process.name()) in (*_PRODUCTS, "electron")  # The latter on macOS.


def _uses(process: psutil.Process, data_folder: Path) -> bool:
    """Match by command line, for an editor whose lock file is missing or has a sandbox's pid."""
    try:
        arguments = process.cmdline()[1:]
        if any(one.startswith("--type=") or one in ("tunnel", "serve-web") for one in arguments):
            return False  # A helper process, or a server that keeps no chats.
        if named := _named_data_folder(arguments):
            return Path(process.cwd(), named).resolve() == data_folder.resolve()
        return (
            _PRODUCTS.get(_program(process.name())) == data_folder.name
            and data_folder.resolve() in locations.data_folders()
            and process.username() == psutil.Process().username()
            and "ELECTRON_RUN_AS_NODE" not in process.environ()
            and _is_alive(process)
        )
    except psutil.Error:
        return False  # It has ended, or is another user's.


def _named_data_folder(arguments: list[str]) -> str | None:
    for argument, following in pairwise([*arguments, ""]):
        option, equals, value = argument.partition("=")
        if option == _DATA_OPTION:
            return value if equals else following
    return None


def _launcher(process: psutil.Process) -> list[str]:
    """Return the command that starts the editor, with its script if a shared runtime runs it."""
    program, arguments = process.exe(), process.cmdline()[1:]
    paths = [os.path.join(process.cwd(), one) for one in arguments]
    is_runtime = _program(Path(program).name) not in _PRODUCTS
    script = [path for path in paths if is_runtime and os.path.isfile(path)][:1]
    return [program, *script, *(one for one in arguments if one == "--no-sandbox")]


def _folder_arguments(process: psutil.Process) -> list[str]:
    pairs = pairwise(process.cmdline())
    paths = [Path(process.cwd(), one) for before, one in pairs if not before.endswith("-dir")]
    return [str(path) for path in paths if os.path.isdir(path)]


def _last_windows(data_folder: Path) -> list[str]:
    try:
        recorded = json.loads((data_folder / "User/globalStorage/storage.json").read_bytes())
        state = recorded["windowsState"]
        windows = [*state.get("openedWindows", ()), state.get("lastActiveWindow")]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []  # The editor then restores its windows by its own settings.
    arguments = []
    for window in objects(windows):
        match window:
            case {"folder": str(uri)}:
                arguments.append(f"--folder-uri={uri}")
            case {"workspaceIdentifier": {"configURIPath": str(uri)}}:
                arguments.append(f"--file-uri={uri}")
    return list(dict.fromkeys(arguments))
