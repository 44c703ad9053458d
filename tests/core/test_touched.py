"""Which files a tool call touches, and which recorded paths a `file` means."""

import json

import pytest

from harkback import InvalidInputError
from harkback.core.touched.calls import files_of
from harkback.core.touched.matching import Projects, checked_files
from harkback.core.touched.paths import joined
from harkback.storage import Scope

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-cat b.py\n+*** Add File: c.py\n*** End Patch"


def touched(name, arguments):
    return set(files_of({"name": name, "arguments": arguments}, "/app"))


def test_each_agents_way_to_name_a_file():
    for name, arguments in [
        ("Read", {"file_path": "/app/a.py"}),
        ("MultiEdit", '{"file_path": "a.py", "edits": [{"old_string": "b.py"}]}'),
        ("NotebookEdit", {"notebook_path": "/app/a.py"}),
        ("Write", {"path": "a.py", "content": PATCH.replace("a.py", "b.py")}),
        ("read_file", {"absolute_path": "/app/a.py"}),
        ("read_file", {"args": "<file><path>a.py</path></file>"}),
        ("read_file", "a.py"),
        ("read_files", {"files": [{"path": "./a.py"}]}),
        ("read_many_files", {"paths": ["a.py"]}),
        ("search_replace", {"target_file": "a.py"}),
        ("single_find_and_replace", {"filepath": "a.py"}),
        ("view_file", {"AbsolutePath": '"/app/a.py"'}),
        ("developer__text_editor", {"command": "view", "path": "/app/a.py"}),
        ("mcp__search__get_file", {"uri": "file:///app/a%2Epy"}),
        ("copilot_multiReplaceString", {"replacements": [{"filePath": "/app/a.py"}]}),
        ("copilot_readFile", "Reading [](file:///app/a.py#1-9), lines 1 to 9"),
        ("copilot_applyPatch", {"input": PATCH}),
        ("reformat", {"filePath": "a.py"}),
        ("apply_patch", PATCH),
        ("apply_patch", {"patchText": PATCH}),
        ("patch", {"diff": "--- a/a.py\n+++ b/a.py\n@@\n"}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("shell", {"command": ["bash", "-lc", f"apply_patch <<'EOF'\n{PATCH}\nEOF"]}),
        ("exec_command", {"cmd": "cat ../a.py", "workdir": "/app/src"}),
        ("run_commands", {"commands": ["ls", "cat a.py"]}),
        ("exec", f"await tools.apply_patch({json.dumps(PATCH)})"),
        ("exec", 'await tools.exec_command({cmd: "nl ../a.py", workdir: "src"})'),
    ]:
        assert touched(name, arguments) == {"/app/a.py"}, (name, arguments)


def test_what_only_mentions_a_file():
    for name, arguments in [
        ("Grep", {"pattern": "a.py", "path": "a.py"}),
        ("file_search", {"query": "a.py"}),
        ("list_dir", {"path": "a.py"}),
        ("Task", {"prompt": "cat a.py"}),
        ("http_get", {"path": "/a.py"}),
        ("mcp__harkback__recall", {"query": "why?", "file": "a.py"}),
        ("harkback-scratchpad_read", {"path": "a.py"}),
        ("Read", '{"file_path": "a.p'),
        ("Read", {"file_path": 7, "path": None, "files": [[[[[["a.py"]]]]]]}),
    ]:
        assert touched(name, arguments) == set(), (name, arguments)


def test_shell_commands():
    for script, files in {
        "sed -n '1,80p' a && nl -ba b | head -n 20": ["a", "b"],
        "sed -i '' 's/b/c/' a; tail -5 <b 2>&1": ["a", "b"],
        "cat > a <<'EOF'\ncat b\nit's\nEOF\ncat c": ["a", "c"],
        "(cd src && cat a); cat \\\n b # cat c": ["src/a", "b"],
        "cat 'a b' c\\ d \"e'f\"": ["a b", "c d", "e'f"],
        "LANG=C sudo /bin/cat a": ["a"],
        'pwsh -Command "Get-Content -Path src\\a; Set-Content b -Value c"': ["src/a", "b"],
        "git mv a b && git show HEAD:c && git add d": ["a", "b", "c"],
        "rg 'cat a' b; ls c; echo 'x > d'; pytest e; grep -n cat f": [],
        "cat 'a": ["'a"],
        "": [],
    }.items():
        assert touched("Bash", {"command": script}) == {f"/app/{f}" for f in files}, script


SESSIONS = [
    (1, "projects/app-1/codex/a", "/ana/app"),
    (2, "projects/app-1/codex/b", "/ana/app/web"),
    (3, "projects/app-1/codex/c", "/ana/hotfix"),
    (4, "projects/app-2/codex/d", "/client/app"),
    (5, "projects/win-3/vscode/e", "C:\\Ana\\Win\\win.code-workspace"),
    (6, "projects/big-4/codex/f", "/ana/big/web"),
]


def is_same(session, recorded, file, prefixes=()):
    projects = Projects(Scope(prefixes), SESSIONS)
    project = projects.of(session)
    path = joined(project.folder, recorded)
    return projects.is_one_of(path, checked_files(file, "file"), project)


@pytest.mark.parametrize(
    ("session", "recorded", "same", "different"),
    [
        (0, "/x/src/a.py", ["a.py", "src\\a.py", "./src/a.py"], ["ta.py", "rc/a.py", "A.py"]),
        (0, "/x/src/a.py", ["file:///x/src/a.py", "/x/b/../src//a.py"], ["b/a.py", "/src/a.py"]),
        (0, "src/a.py", ["/x/src/a.py", "C:\\x\\SRC\\a.py"], ["/x/a.py", "./a.py"]),
        (0, "/private/tmp/cafe\u0301", ["/tmp/café"], ["cafe"]),
        (1, "src/a.py", ["/ana/app/src/a.py", "app/src/a.py", "./src/a.py"], ["./a.py"]),
        (1, "a.py", ["/ana/hotfix/a.py", "/bob/app/a.py"], ["/client/app/a.py", "/bob/b/a.py"]),
        (1, "a.py", ["/ana/app/.claude/worktrees/w/a.py"], ["/ana/app/app/a.py"]),
        (1, ".worktrees/w/a.py", ["/ana/app/a.py", "./a.py"], ["/ana/app/web/a.py"]),
        (2, "a.py", ["/ana/hotfix/web/a.py", "./web/a.py"], ["/ana/app/a.py", "./a.py"]),
        (5, "Src\\A.py", ["c:/ana/win/src/a.py", "file:///c%3A/Ana/Win/Src/A.py"], ["c:/A.py"]),
        (5, "/c:/Ana/Win/A.py", ["a.py", "./A.py", "/home/ana/win/A.py"], ["d:\\b\\A.py"]),
    ],
)
def test_which_paths_are_the_same_file(session, recorded, same, different):
    assert [file for file in same + different if is_same(session, recorded, file)] == same


def test_a_new_folder_is_taken_for_the_project_that_the_prefix_names():
    assert is_same(1, "src/a.py", "/new/src/a.py", ("projects/app-1", "personal"))
    assert not is_same(1, "src/a.py", "/new/src/a.py", ("projects",))
    assert not is_same(6, "a.py", "/ana/big/a.py", ("projects/big-4",))


def test_what_is_no_file_is_refused():
    for file in ("", " ", [], ".", "..", "/", "src/", "src\\", "a\n", 7, [None]):
        with pytest.raises(InvalidInputError, match="file"):
            checked_files(file, "file")
