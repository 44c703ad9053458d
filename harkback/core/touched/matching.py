"""Whether a recorded path is the file that a caller means, perhaps in another checkout."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harkback.core import validation
from harkback.core.touched import paths
from harkback.core.touched.paths import ends_with, is_absolute, is_within, known_end, name_of
from harkback.errors import InvalidInputError, shown
from harkback.indexes.text.patterns import lazy_re
from harkback.storage import Scope

# The start of an imported session's name, which a repository's clones and worktrees share.
_PROJECT_PREFIX = lazy_re(r"(?:.*?/)??projects/[^/]+")


def checked_files(given: object, name: str) -> tuple[str, ...]:
    """Validate and normalise a filter's paths. One from a project's root keeps its `./`."""
    if not (files := validation.labels(given, name)):
        raise InvalidInputError(f"{name} is an empty list. Leave it out to allow any.")
    return tuple(dict.fromkeys(_checked_file(file, name) for file in files))


def _checked_file(file: str, name: str) -> str:
    path = known_end(paths.normalised(file))
    if file.endswith(("/", "\\")) or name_of(path) in ("", ".", ".."):
        raise InvalidInputError(f"{name} {shown(file)} is a folder. Give the path of a file.")
    return f"./{path}" if file.startswith(("./", ".\\")) else path


class Project(NamedTuple):
    """Where a session worked. All is blank if it does not say."""

    folder: str = ""
    root: str = ""
    """The outermost folder around that in which the repository's sessions worked."""
    repository: str = ""


class Projects:
    """What the sessions in a scope show of which folders hold the same repository."""

    def __init__(self, scope: Scope, sessions: Iterable[tuple[int, str, str]]) -> None:
        """Take the key, name and project of each session that has a project."""
        self._names = [*scope.prefixes, *filter(None, [scope.session])]
        self._sessions: dict[int, tuple[str, str]] = {}
        self._folders: dict[str, set[str]] = defaultdict(set)
        for key, name, project in sessions:
            folder = paths.normalised(project)
            if folder.endswith(".code-workspace"):
                folder = folder.rpartition("/")[0]
            if is_absolute(folder):
                folder = folder.lower() if paths.is_on_windows(folder) else folder
                repository = prefix[0] if (prefix := _PROJECT_PREFIX.match(name)) else folder
                self._sessions[key] = folder, repository
                self._folders[repository].add(folder)

    def of(self, session: int) -> Project:
        if session not in self._sessions:
            return Project()
        folder, repository = self._sessions[session]
        return Project(folder, self._root_around(folder, repository), repository)

    def is_one_of(self, path: str, files: Sequence[str], project: Project) -> bool:
        """Return whether a path that was recorded in a project is one of the `checked_files`."""
        return any(self._is_same(path, file, project) for file in files)

    def _is_same(self, path: str, file: str, project: Project) -> bool:
        if paths.is_on_windows(path) or paths.is_on_windows(file):
            path, file = path.lower(), file.lower()
            project = project._replace(root=project.root.lower())
        from_root = "" if is_absolute(path) else known_end(path)
        if project.root and is_within(path, project.root):
            from_root = path[len(project.root) + 1 :]
        if not is_absolute(file):
            end = file.removeprefix("./")
            return ends_with(path, end) and (end == file or len(end) >= len(from_root))
        if not is_absolute(path):
            return ends_with(file, from_root)
        if path == file or not (from_root and ends_with(file, from_root)):
            return path == file
        return self._is_checkout(file[: -len(from_root) - 1], project)

    def _is_checkout(self, folder: str, project: Project) -> bool:
        """Return whether a folder is the root of another copy of the project."""
        if root := self._root_around(folder, project.repository):
            return root == folder
        is_another_project = any(folder in folders for folders in self._folders.values())
        if is_another_project or is_within(project.root, folder):
            return False
        # No session has worked there yet, so go by its name or by the project asked about.
        is_asked_about = any(validation.covers(project.repository, name) for name in self._names)
        return is_asked_about or name_of(folder) == name_of(project.root)

    def _root_around(self, folder: str, repository: str) -> str:
        around = (each for each in self._folders[repository] if is_within(folder, each))
        return min(around, key=len, default="")
