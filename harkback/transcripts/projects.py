"""Derive a project's prefix. Stored session names depend on these rules, so never change them."""

import os
import re
from pathlib import Path

from harkback.core import validation
from harkback.memory.transfer.conversations import digest

_REMOTE = re.compile(r'^\s*\[remote "(.*)"\][^\[]*?^\s*url\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)
_HOST = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([^/:\\]{2,})(?::\d+(?=/))?[:/]+(.+)", re.IGNORECASE)
_SUBMODULE = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*)', re.MULTILINE | re.IGNORECASE)
_AGENTS_WORKTREE = re.compile(r"/\.claude/worktrees/.*")


def project_prefix(folder: str | os.PathLike[str] = ".") -> str:
    """Return the prefix for a project's memory, such as `projects/app-5d41402a`.

    A Git repository is identified by its remote, or by its path if it has none. Its subfolders
    and worktrees share the prefix, and another repository of the same name does not. Any other
    folder is identified by its own path.
    """
    return recorded_prefix(str(validation.path(folder, "folder")))


def recorded_prefix(folder: str, remote: str | None = None) -> str:
    """Return the prefix of a folder named in a transcript. The folder need not exist here."""
    place = folder
    if os.path.isabs(folder) and not folder.startswith(("//", "\\\\")):  # Shares can hang.
        path = Path(os.path.realpath(folder))
        git = _git_folder(path) if os.path.isdir(path) or not remote else None
        if git:
            remote, path = _remote_of(git), git.parent if git.name == ".git" else git
        place = str(path)
    if remote and not remote.startswith(("file:", ".")) and (hosted := _HOST.fullmatch(remote)):
        place = f"{hosted[1]}/{hosted[2]}".lower().rstrip("/").removesuffix(".git")
    place = _AGENTS_WORKTREE.sub("", place.replace("\\", "/")).rstrip("/")
    if re.match("[A-Za-z]:", place):  # Tools disagree on the case of a Windows path.
        place = place.lower()
    return f"projects/{readable_id(place.rpartition('/')[2], place)}"


def reached_prefixes(folder: Path) -> list[str]:
    """Return the projects' prefixes that an agent in a folder reaches, its own first."""
    return [project_prefix(folder), *superproject_prefixes(folder)]


def superproject_prefixes(folder: Path) -> list[str]:
    """Return the prefixes of the repositories that have a folder in a submodule, nearest first."""
    place = _AGENTS_WORKTREE.sub("", Path(os.path.realpath(folder)).as_posix())
    inner = project_folder(Path(place))
    outer = project_folder(inner.parent)
    paths = _SUBMODULE.findall(_read(outer / ".gitmodules"))
    if outer == inner or not any(outer / path.strip() == inner for path in paths):
        return []
    return [recorded_prefix(str(outer)), *superproject_prefixes(outer)]


def readable_id(name: str, identity: str) -> str:
    """Return a segment for a session's name: a readable slug, and a digest to make it unique."""
    words = re.sub(r"[^\w.]+", "-", name.lower()).strip("-.")[:40]
    return f"{words}-{digest(identity, length=8)}".removeprefix("-")


def is_in_repository(folder: Path) -> bool:
    return _git_folder(folder) is not None


def project_folder(folder: Path) -> Path:
    """Return the root of the worktree that holds `folder`, or `folder` if there is none."""
    return next((up for up in (folder, *folder.parents) if os.path.exists(up / ".git")), folder)


def main_checkout(folder: Path) -> Path:
    """Return the root of the main worktree of a folder's repository, or else `folder`."""
    git = _git_folder(folder)
    return git.parent if git and git.name == ".git" else folder


def worktrees(folder: Path) -> list[Path]:
    """Return the root of every worktree of a folder's repository."""
    links = git.glob("worktrees/*/gitdir") if (git := _git_folder(folder)) else ()
    others = (Path(os.path.realpath(link.parent / _read(link).strip())).parent for link in links)
    return [main_checkout(folder), *others]


def _git_folder(folder: Path) -> Path | None:
    """Return the Git folder that all worktrees share, without `git`, which a hook may lack."""
    for parent in (folder, *folder.parents):
        if os.path.isdir(git := parent / ".git"):
            return git
        if (link := _read(git)).startswith("gitdir:"):
            own = parent / link.removeprefix("gitdir:").strip()
            return Path(os.path.realpath(own / _read(own / "commondir").strip()))
    return None


def _remote_of(git: Path) -> str | None:
    remotes: dict[str, str] = dict(_REMOTE.findall(_read(git / "config")))
    return remotes.get("origin") or next(iter(remotes.values()), None)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()) if path.is_file() else ""
    except (OSError, ValueError):
        return ""
