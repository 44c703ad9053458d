"""Apply plans: check that they are still current, back up, then write."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harkback.errors import ConflictError, StoreError
from harkback.storage import files
from harkback.vscode import backups, database, disk, editor
from harkback.vscode.plan import Plan

_WAIT_SECONDS = 60


def by_data_folder(plans: Sequence[Plan]) -> dict[Path, list[Plan]]:
    groups: dict[Path, list[Plan]] = {}
    for plan in plans:
        groups.setdefault(plan.workspace.data_folder, []).append(plan)
    return groups


def apply(plans: Sequence[Plan], command: str) -> list[Path]:
    """Apply the plans, and return the backups made: one for each data folder that changed."""
    plans = [plan for plan in plans if plan.changes_anything]
    groups = by_data_folder(plans)
    with ExitStack() as locks:
        for data_folder in sorted(groups):
            editor.refuse_if_running(data_folder)
            locks.enter_context(_locked(data_folder))
        if not all(plan.is_current() for plan in plans):
            raise ConflictError(
                "The chats changed after the plan was made, so nothing was done. Run it again."
            )
        try:
            made = [backups.before_change(group, command) for group in groups.values()]
        except OSError as error:
            raise StoreError(f"The backup failed, so nothing was changed: {error}") from error
        try:
            for plan in plans:
                _apply_plan(plan)
        except (OSError, StoreError) as error:
            raise StoreError(
                f"The change stopped part of the way, with every file whole: {error} Remove the "
                f"cause and run it again, or restore {' and '.join(map(str, made))}."
            ) from error
    return made


def _apply_plan(plan: Plan) -> None:
    """Write one plan. Deletions come last, so an interruption leaves every chat on disk."""
    for path, content in plan.files.items():
        if content is not None:
            disk.write(path, content)
    if plan.changed_values:
        database.write_values(plan.workspace.database, plan.changed_values)
    for path, content in plan.files.items():
        if content is None:
            files.delete(path)


@contextmanager
def _locked(data_folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    folder = backups.root(data_folder)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=_WAIT_SECONDS)
    except Timeout:
        raise ConflictError(f"Another command is changing {data_folder}. Let it end.") from None
    except OSError as error:
        raise StoreError(f"No backup can be made, so nothing was changed: {error}") from error
    with lock:
        yield
