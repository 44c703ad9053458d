import pytest

from harkback import import_transcripts, project_prefix
from harkback.textio import json_stream
from harkback.transcripts import sources
from tests.support.agent_transcripts import blocks, cline_session, milliseconds, tool_use, write
from tests.support.transcripts import said

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

APP = project_prefix("/srv/app")
FILE = "tasks/7/api_conversation_history.json"
DETAILS = (
    "<environment_details>\n# Current Working Directory (/srv/app) Files\n</environment_details>"
)
TASK = [
    blocks("user", "<task>\nFix it\n</task>", "\n# TODO LIST RECOMMENDED", DETAILS),
    blocks(
        "assistant",
        "<thinking>Hmm</thinking>Looking.\n<read_file>\n<path>a.py</path>\n</read_file>",
    ),
    blocks("user", "[read_file for 'a.py'] Result:", "<feedback>in a file</feedback>", DETAILS),
    blocks("assistant", "<attempt_completion>\n<result>\nFixed.\n</result>\n</attempt_completion>"),
    blocks(
        "user", "[attempt_completion] Result:\nThe user said:\n<feedback>\nTest it\n</feedback>"
    ),
    blocks("assistant", tool_use("execute_command", "c", command="rm a.py")),
    blocks(
        "user",
        {
            "type": "tool_result",
            "tool_use_id": "c",
            "content": "The user denied this operation and provided the following feedback:\n"
            "<feedback>\nKeep it\n</feedback>",
        },
        "[ERROR] You did not use a tool",
    ),
]
SAID = [
    ("user", "Fix it"),
    ("assistant", "Looking."),
    ("tool", "<feedback>in a file</feedback>"),
    ("assistant", "Fixed."),
    ("user", "Test it"),
    ("assistant", ""),
    ("tool", ""),
    ("user", "Keep it"),
]


def test_a_task_and_a_restored_checkpoint(store, load, tmp_path):
    write(tmp_path / "state/taskHistory.json", [{"id": "7", "task": "Fix it"}])
    assert load(TASK, FILE).sessions == [f"{APP}/cline/7"]
    assert said(store) == SAID
    _, call, result, *_ = store.session(f"{APP}/cline/7").messages()
    assert call.tool_calls == [{"id": "call-1", "name": "read_file", "arguments": {"path": "a.py"}}]
    assert result.tool_call_id == "call-1"
    assert (load(TASK[:4], FILE).rewound, said(store)) == (4, SAID[:4])


@pytest.mark.parametrize("keeps_all", [True, False])
def test_roos_condensing_is_no_rewind(store, load, tmp_path, keeps_all):
    write((tmp_path / FILE).with_name("history_item.json"), {"id": "7", "workspace": "/srv/app"})
    timed = [message | {"ts": milliseconds(number)} for number, message in enumerate(TASK)]
    assert load(timed, FILE).sessions == [f"{APP}/roo/7"]
    summary = blocks("assistant", "So far", isSummary=True, ts=milliseconds(4) + 1)
    before = [*timed[:5], summary | {"condenseId": "1"}] if keeps_all else [timed[0], summary]
    report = load(before + timed[5:], FILE)
    assert (report.added, report.updated, said(store)) == (0, 0, SAID)


def test_a_message_without_a_time_changes_no_other_id(store, load):
    timed = [message | {"ts": milliseconds(number)} for number, message in enumerate(TASK[:4])]
    store.erase(store.plan_erase(session=load(timed, FILE).sessions[0]).token)
    assert (load([*timed, TASK[4]], FILE).erased, said(store)) == (4, [SAID[4]])


@pytest.mark.parametrize("name", ["mcp--harkback--recall", "cAb3xZ0mcp0recall"])
def test_a_native_call_of_our_tool_is_left_out(store, load, name):
    result = {"type": "tool_result", "tool_use_id": "c", "content": "A hit"}
    load([TASK[0], blocks("assistant", tool_use(name, "c")), blocks("user", result)], FILE)
    assert said(store) == SAID[:1]


def test_a_prompt_without_a_wrapper_is_kept_as_typed(store, load):
    typed = ["[Bug] Login", "# Plan", "<Button> is off", "<my_tag> too", "Is <task>a</task> XML?"]
    others = [
        '<file_content path="a">pass</file_content>',
        "[TASK RESUMPTION] New instructions:\n<user_message>\nGo on\n</user_message>",
    ]
    load([TASK[0], *(blocks("user", words) for words in typed + others)], FILE)
    assert [words for _, words in said(store)] == ["Fix it", *typed, "Go on"]


@pytest.mark.parametrize(("name", "session"), [("c1/c1", "cline/c1"), ("copy", "cline/")])
def test_a_session_that_holds_only_its_messages(store, load, name, session):
    asked = blocks("user", '<user_input mode="act">Read it</user_input>')
    assert load({"messages": [asked]}, f"{name}.messages.json").sessions[0].startswith(session)
    assert said(store) == [("user", "Read it")]


def test_a_session_of_the_command_line(store, tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_UNWRAP_THRESHOLD", 100)  # As for a large file.
    monkeypatch.setattr(sources, "_BLOCK", 61)
    entries = [{"query": "a.py", "result": "pass", "success": True}]
    lead = cline_session(
        blocks("user", '<user_input mode="act"><mode_notice>Act</mode_notice>Read it</user_input>'),
        blocks("user", "Call a tool to finish", metadata={"userRunSpan": 0}),
        blocks("assistant", tool_use("read_files", "c", files=[{"path": "a.py"}])),
        blocks("user", {"type": "tool_result", "tool_use_id": "c", "content": entries}),
        blocks("assistant", "Out of credit", metadata={"displayRole": "error"}),
    )
    task = blocks("user", "Look"), blocks("assistant", "Seen")
    write(tmp_path / "c1/c1.json", {"cwd": "/srv/app"})
    write(tmp_path / "c1/c1.messages.json", lead)
    write(tmp_path / "c1/k.messages.json", cline_session(*task, id="c1__agent_k", agent="subagent"))
    import_transcripts(store, tmp_path / "c1")
    assert [text for _, text in said(store, f"{APP}/cline/c1")] == ["Read it", "", "pass"]
    assert said(store, f"{APP}/cline/c1/agent-k") == [("assistant", "Seen")]
