"""What a person keeps out of the memory: private text, and whole projects."""

import json
import shutil

import pytest

from harkback import InvalidInputError, MemoryTools
from harkback.core.location import data_folder
from harkback.transcripts.private import without_private
from tests.support.projects import command, git, home, project, repository
from tests.support.stores import exported
from tests.support.transcripts import ClaudeLog, in_every_format, jsonl

__all__ = ["home", "project"]

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]


@pytest.mark.parametrize(
    ("text", "typed", "in_output"),
    [
        ("a <private>x\ny</private> b <PRIVATE >z</Private> c", "a [private] b [private] c", None),
        ("a <private>x<private>y</private>z</private> b", "a [private] b", None),
        ("a &lt;private&gt;x&lt;/private&gt; b", "a [private] b", None),
        ("a </private> b <privately> c", "a </private> b <privately> c", None),
        ("a <private> b", "a [private]", "a <private> b"),
        ("a <private> b <private>x</private> c", "a [private]", "a [private] c"),
        ("<private>x</private> a <private> b", "[private] a [private]", "[private] a <private> b"),
    ],
)
def test_private_parts(text, typed, in_output):
    assert without_private(text) == typed
    assert without_private(text, needs_closing=True) == (in_output or typed)


def test_no_format_keeps_private_text_even_unredacted(store, load):
    question, answer = "Ask <private>Dana</private> now", "I asked <private>Dana</private>."
    for name, values in in_every_format(question, answer).items():
        report = load(jsonl(values), name, redact=False)
        assert report.added + report.present == 2
    assert ("Dana" in (stored := exported(store)), "Ask [private] now" in stored) == (False, True)


def test_nor_do_titles_arguments_results_and_notes(store, load):
    log = ClaudeLog()
    log.user("<private>Dana's pay</private>")
    log.call("a", "Bash", command=["echo", "<private>Dana</private>"])
    log.result("a", "<private>Dana</private> and <private> as a word")
    log.add("ai-title", aiTitle="About Dana", sessionId="s1")
    load(log)
    load("# On <private>Dana</private>\n\nRest <private>Dana", "note.md")
    assert "Dana" not in exported(store)
    assert "[private] and <private> as a word" in exported(store)
    assert load(log).present == 3


def test_our_block_is_left_out_when_its_brackets_are_escaped(store, load):
    store.remember("Likes oolong", session="ana")
    block = store.context("oolong", min_relevance=0).replace("<", "&lt;").replace(">", "&gt;")
    assert "oolong" in block
    load([{"role": "user", "content": f"<hook_context>{block}</hook_context>\n\nHello"}])
    assert [record.text for record in store.records(kind="message")] == ["Hello"]


@pytest.mark.parametrize("prefix", ["harkback_", "harkback-", "mcp_harkback_", "harkback__"])
def test_each_agents_name_for_each_of_our_tools_is_known(store, load, prefix):
    names = [tool["name"] for tool in MemoryTools(store, prefix=None).to_anthropic()]
    log = ClaudeLog()
    for name in [*(prefix + name for name in names), "harkback-docs-search"]:
        log.call(name, name)
        log.result(name, name)
    assert load(log).added == 2


def chat_in(folder, session):
    log = ClaudeLog(session, cwd=str(folder))
    log.exchange(f"In {session}", "Noted.")
    return log


def test_an_excluded_project_is_skipped_wherever_it_is_and_after_it_is_gone(
    store, load, project, tmp_path
):
    clone, plain = repository(tmp_path / "clone"), tmp_path / "clients"
    for folder in (project, clone):
        git(folder, "remote", "add", "origin", "https://example.com/ana/app")
    command("exclude")
    command("exclude", plain)
    shutil.rmtree(project / ".git")
    for number, folder in enumerate((project / "src", clone, plain / "acme")):
        report = load(chat_in(folder, f"s{number}"))
        assert (report.added, report.sessions) == (0, [])
        assert [remark.message for remark in report.skipped] == [
            f"The project {folder} is excluded."
        ]
    assert load(chat_in(tmp_path / "clients-2", "kept")).added == 2
    listed = json.loads(command("exclude", "--undo", plain, "--json").stdout)
    assert [one["folder"] for one in listed] == [str(project)]
    assert load(chat_in(plain / "acme", "again")).added == 2
    with pytest.raises(InvalidInputError, match="not on the list"):
        command("exclude", "--undo", plain)


def test_a_folder_covers_its_notes_and_its_repositories_worktrees(load, project, tmp_path):
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", worktree := tmp_path / "elsewhere")
    command("exclude", project.parent)
    assert load(chat_in(worktree, "s")).added == 0
    assert load("# Diary", f"{project.parent.name}/notes/diary.md").added == 0


def test_a_repository_of_dotfiles_does_not_spread_an_exclusion(load, home):
    git(home, "init")
    command("exclude", home / "a")
    assert [load(chat_in(home / name, name)).added for name in "ab"] == [0, 2]


def test_a_damaged_list_lets_nothing_in(store, load, project):
    command("exclude")
    (data_folder() / "excluded-projects.json").write_text("{")
    assert "is damaged" in load(chat_in(project, "s"), errors=1).errors[0].message
    assert store.records() == []
