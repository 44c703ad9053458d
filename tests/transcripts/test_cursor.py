import os

import pytest

from harkback import import_transcripts, project_prefix
from harkback.transcripts.formats.folders import slug
from harkback.transcripts.importer import Importer
from tests.support.agent_transcripts import (
    cursor_prompt,
    cursor_reply,
    cursor_rows,
    database,
    milliseconds,
    tool_use,
    write,
)
from tests.support.transcripts import iso, jsonl, said

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

READ = tool_use("Read", path="a.py")
CHAT = [cursor_prompt("Why?"), cursor_reply("Looking.", READ), cursor_reply("An index.")]
TOOL = {"name": "read_file", "toolCallId": "t", "rawArgs": '{"path": "a.py"}', "result": "pass"}
BUBBLES = [
    {"type": 1, "text": "Why?", "createdAt": iso(0)},
    {"type": 2, "text": "Looking."},
    {"type": 2, "toolFormerData": TOOL},
    {"type": 2, "text": "An index."},
]


def transcript(folder="gone", name="c1/c1"):
    return f"{slug(str(folder))}/agent-transcripts/{name}.jsonl"


@pytest.mark.parametrize("server", ["user-harkback", "project-0-my-app-harkback"])
def test_a_transcript_with_its_sub_agent(store, load, server):
    own = tool_use("CallMcpTool", server=server, toolName="recall")
    other = [cursor_reply("", own), {"type": "turn_ended"}, {"type": "novel"}]
    report = load(jsonl(CHAT + other), transcript())
    assert "novel (1)" in report.skipped[-1].message
    load(
        jsonl([cursor_prompt("Find it"), cursor_reply("Found")]), transcript(name="c1/subagents/k")
    )
    assert [text for _, text in said(store, "cursor/c1")] == ["Why?", "Looking.", "", "An index."]
    assert store.session("cursor/c1").messages()[2].tool_calls[0]["arguments"] == {"path": "a.py"}
    (delegation,) = store.records(kind="delegation")
    assert (delegation.task, delegation.status) == ("Find it", "completed")
    assert said(store, "cursor/c1/agent-k") == [("assistant", "Found")]


def test_an_edit_rewinds_and_an_older_copy_does_not(store, load):
    load(jsonl(CHAT), transcript())
    edited = [cursor_prompt("How?", 1), *CHAT[1:], cursor_prompt("Yes", 2), cursor_prompt("Yes", 3)]
    assert load(jsonl(edited), transcript()).rewound == 4
    assert load(jsonl(CHAT), transcript()).rewound == 0
    assert [text for role, text in said(store) if role == "user"] == ["How?", "Yes", "Yes"]


def test_a_transcript_without_times_is_dated_by_its_file(store, tmp_path):
    chat = [{"role": "user", "message": {"content": text}} for text in "ab"]
    import_transcripts(store, write(path := tmp_path / transcript(), jsonl(chat)))
    os.utime(write(path, jsonl(chat[:1])), (10**9, 10**9))
    assert import_transcripts(store, path).rewound == 0
    assert import_transcripts(store, write(path, jsonl(chat[:1]))).rewound == 1


def test_the_folder_is_never_guessed(store, load, tmp_path):
    def session(name, *calls):
        chat = jsonl([cursor_prompt(name), cursor_reply("Yes.", *calls)])
        return load(chat, transcript(dashed, name)).sessions[0]

    (dashed := tmp_path / "my-app").mkdir()
    assert session("a") == f"{project_prefix(dashed)}/cursor/a"
    (dashed / "文档").mkdir()
    assert session("b") == "cursor/b"
    (nested := tmp_path / "my" / "app").mkdir(parents=True)
    read = tool_use("Read", path=str(nested / "a.py"))
    assert session("c", read) == f"{project_prefix(nested)}/cursor/c"
    importer = Importer(lambda: store, prefix=None, redact=True, dry_run=False, project=str(dashed))
    path = write(tmp_path / transcript(dashed, "d"), jsonl(CHAT))
    assert importer.run(path).sessions == [f"{project_prefix(dashed)}/cursor/d"]


def test_the_editors_database(store, tmp_path):
    user, prefix = tmp_path / "User", project_prefix("/srv/app")
    write(user / "workspaceStorage/w/workspace.json", {"folder": "file:///srv/app"})
    listed = {"key": "composer.composerData", "value": {"allComposers": [{"composerId": "c1"}]}}
    database(user / "workspaceStorage/w/state.vscdb", ItemTable=[listed])

    def load(bubbles, **about):
        others = [{"key": "composerData:null", "value": None}, *cursor_rows("draft", [])]
        rows = [*others, *cursor_rows("c1", bubbles, name="Speed", **about)]
        path = database(user / "globalStorage/state.vscdb", cursorDiskKV=rows)
        return import_transcripts(store, path)

    assert load(BUBBLES).sessions == [f"{prefix}/cursor/c1"]
    assert [text for _, text in said(store)] == ["Why?", "Looking.", "", "pass", "An index."]
    report = load([*BUBBLES[:2], None, "{oops"])
    assert (report.rewound, len(report.errors), len(report.skipped)) == (0, 1, 1)
    first = {"fullConversationHeadersOnly": [{"bubbleId": "b0"}], "lastUpdatedAt": milliseconds(9)}
    assert load(BUBBLES, **first).rewound == 4


def test_arguments_that_only_params_has(store, tmp_path):
    tool = TOOL | {"rawArgs": "{}", "params": '{"path": "a.py"}'}
    rows = cursor_rows("c1", [{"type": 2, "toolFormerData": tool}])
    import_transcripts(store, database(tmp_path / "state.vscdb", cursorDiskKV=rows))
    assert store.session("cursor/c1").messages()[0].tool_calls[0]["arguments"] == {"path": "a.py"}


def test_a_chat_in_both_places_is_stored_once(store, tmp_path):
    path = write(tmp_path / transcript(), jsonl(CHAT))
    editor = database(tmp_path / "state.vscdb", cursorDiskKV=cursor_rows("c1", BUBBLES, name="Why"))
    for paths in (editor, path, editor, [path, editor]):
        import_transcripts(store, paths)
        texts = [text for role, text in said(store) if role != "tool"]
        assert texts == ["Why?", "Looking.", "", "An index."]
    report = import_transcripts(store, [path, editor])
    assert (report.added, report.updated, report.rewound) == (0, 0, 0)


def both_forms(tmp_path, in_transcript, in_database):
    """Write a chat twice. Each list holds prompts and replies in turn."""
    lines = [
        cursor_reply(words) if n % 2 else cursor_prompt(words, n)
        for n, words in enumerate(in_transcript)
    ]
    bubbles = [
        {"type": 1 + n % 2, "text": words, "createdAt": iso(60 * n + 1)}
        for n, words in enumerate(in_database)
    ]
    rows = cursor_rows("c1", bubbles, name="Title")
    editor = database(tmp_path / "state.vscdb", cursorDiskKV=rows)
    return [write(tmp_path / transcript(), jsonl(lines)), editor]


def test_both_forms_keep_the_tags_that_were_typed(store, tmp_path):
    words = ["Do it.\n<rules>No SQL</rules>", "Done.", "Is <user_query>a</user_query> XML?"]
    for path in both_forms(tmp_path, words, words):
        import_transcripts(store, path)
        assert [text for _, text in said(store)] == words


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("stale", [["a", "b"], ["a", "b", "edited away"]])
def test_the_database_adds_what_a_stale_transcript_lacks(store, tmp_path, stale, order):
    paths = both_forms(tmp_path, stale, list("abcd"))[::order]
    import_transcripts(store, paths)
    report = import_transcripts(store, paths)
    assert [text for _, text in said(store, "cursor/c1")] == list("abcd")
    assert (report.added, report.updated, report.rewound) == (0, 0, 0)
    assert not any("no messages" in remark.message for remark in report.skipped)


@pytest.mark.parametrize(("prompt", "title"), [("a", "Title"), ("<private>a</private>", None)])
def test_a_title_is_kept_out_by_a_private_or_an_erased_turn(store, tmp_path, prompt, title):
    words = [prompt, "b", "c", "d"]
    import_transcripts(store, both_forms(tmp_path, words[:2], words[:2]))
    assert store.sessions.get("cursor/c1").title == title
    store.erase(store.plan_erase(session="cursor/c1").token)
    for in_database in (words[:2], words, words[2:]):
        import_transcripts(store, both_forms(tmp_path, words, in_database))
        assert store.sessions.get("cursor/c1").title is None
