"""A project's prefix, against repositories that Git made."""

import shutil
import subprocess

import pytest

from harkback import project_prefix
from harkback.transcripts.projects import recorded_prefix, superproject_prefixes
from tests.support.projects import submodule
from tests.support.transcripts import ClaudeLog

pytestmark = pytest.mark.sqlite_only


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def repository(folder, remote=None):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "--no-gpg-sign", "-m", "First")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def test_only_a_submodule_has_superprojects(tmp_path):
    app = repository(tmp_path / "app")
    lib = submodule(app, "third party/lib")
    deep = submodule(lib, "deep")
    assert superproject_prefixes(deep / "src") == [project_prefix(lib), project_prefix(app)]
    assert superproject_prefixes(app) == superproject_prefixes(repository(app / "clone")) == []


@pytest.mark.posix
def test_worktrees_and_subfolders_share_and_namesakes_do_not(tmp_path, monkeypatch):
    app, namesake = repository(tmp_path / "one/app"), repository(tmp_path / "two/app")
    git(app, "worktree", "add", tmp_path / "fix")
    (tmp_path / "link").symlink_to(app / "src")
    monkeypatch.chdir(app)
    places = (".", "src", tmp_path / "fix", tmp_path / "link", app / "since deleted")
    assert {project_prefix(place) for place in places} == {project_prefix()}
    assert project_prefix().startswith("projects/app-")
    assert project_prefix(namesake) != project_prefix(app)


def test_clones_share_however_their_remote_is_spelled(tmp_path):
    remotes = [
        "git@example.com:Acme/App.git",
        "https://bot:hunter2@example.com/acme/app/",
        "ssh://git@example.com:2222/acme/app.git",
    ]
    clones = [repository(tmp_path / str(n), remote) for n, remote in enumerate(remotes)]
    prefixes = {*map(project_prefix, clones), recorded_prefix("/long/gone", remotes[0])}
    # Spelled out, because sessions are named by it for ever.
    assert prefixes == {"projects/app-76895cc7"}
    assert project_prefix(repository(tmp_path / "b", "git@example.com:other/app")) not in prefixes


def test_folders_of_another_machine():
    assert recorded_prefix("C:\\Work\\My App\\") == recorded_prefix("c:/work/My App")
    assert recorded_prefix("C:\\Work\\My App").startswith("projects/my-app-")
    assert recorded_prefix("/gone/app/.claude/worktrees/fix/src") == recorded_prefix("/gone/app")


def test_a_conversation_stays_put_when_its_worktree_is_gone(load, tmp_path):
    app = repository(tmp_path / "app")
    git(app, "worktree", "add", tmp_path / "fix")
    log = ClaudeLog(cwd=str(tmp_path / "fix"))
    log.user("one")
    load(log)
    shutil.rmtree(tmp_path / "fix")
    log.user("two")
    report = load(log)
    assert (report.added, report.sessions) == (1, [f"{project_prefix(app)}/claude-code/s1"])
