"""Copilot CLI, Antigravity, Continue, Goose and Aider, and what holds for every agent."""

import copy
import io
import random
from datetime import datetime

import pytest

from harkback import import_transcripts, project_prefix
from tests.support.agent_transcripts import antigravity_step as step
from tests.support.agent_transcripts import (
    blocks,
    continue_session,
    database,
    goose_header,
    in_every_agents_format,
    opencode_export,
    text,
    write,
)
from tests.support.agent_transcripts import copilot_event as event
from tests.support.transcripts import iso, jsonl, said
from tests.transcripts import test_cline, test_gemini, test_opencode

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

APP = project_prefix("/srv/app")
TASK = {"toolCallId": "c", "name": "task", "arguments": {"prompt": "Look"}}
COPILOT = [
    event("session.start", 0, sessionId="p1", context={"cwd": "/srv/app"}),
    event("user.message", 1, content="Why?", transformedContent="<date>Today</date> Why?"),
    event("user.message", 2, content="A skill's text", source="skill-pdf"),
    event("assistant.message", 3, content="", toolRequests=[TASK]),
    event("tool.execution_start", 4, toolCallId="c", toolName="task"),
    event("subagent.started", 5, "k", toolCallId="c"),
    event("assistant.message", 6, "k", content="Seen"),
    event("subagent.failed", 7, "k", toolCallId="c"),
    event("tool.execution_complete", 8, toolCallId="c", success=False, error={"message": "Late"}),
    event("session.compaction_complete", 9, summaryContent="So far"),
    event("user.message", 10, content="Again"),
]
VIEW = [{"name": "view_file", "args": {"AbsolutePath": '"/srv/app/a.py"'}}]
ANTIGRAVITY = [
    step(0, "USER_INPUT", "Why?"),
    step(1, "PLANNER_RESPONSE", "", tool_calls=VIEW),
    step(2, "VIEW_FILE", "Created At: 9\nCompleted At: 9\npass"),
    step(3, "CHECKPOINT", "So far"),
    step(4, "USER_INPUT", "Again"),
    step(5, "PLANNER_RESPONSE", "Done."),
]
CALL = {"id": "c", "function": {"name": "Read", "arguments": '{"filepath": "a.py"}'}}
STATE = {"toolCallId": "c", "toolCall": CALL, "status": "done", "output": [{"content": "pass"}]}
CONTINUE = [
    blocks("system", "Be brief"),
    blocks("user", "Why?"),
    {"message": blocks("assistant", toolCalls=[CALL]), "toolCallStates": [STATE]},
    blocks("user", "Again"),
]
REQUEST = {"type": "toolRequest", "id": "c", "toolCall": {"value": {"name": "shell"}}}
RESPONSE = {"type": "toolResponse", "id": "c", "toolResult": {"value": [text("pass")] * 2}}
GOOSE = [
    blocks("user", "Why?", created=iso(0)),
    blocks("assistant", REQUEST, created=iso(1)),
    blocks("user", RESPONSE, created=iso(2)),
    blocks("user", "So far", created=iso(3), metadata={"userVisible": False}),
    blocks("user", "Again", created=iso(4)),
]
TEXTS = ["Why?", "", "pass", "Again"]


def texts(store, session=None):
    return [text for _, text in said(store, session)]


def test_copilot(store, load):
    session = f"{APP}/copilot/p1"
    report = load(jsonl([*COPILOT, event("novel.thing", 10)]))
    assert "novel.thing (1)" in report.skipped[0].message
    assert texts(store, session) == ["Why?", "", "Late", "Again"]
    assert texts(store, f"{session}/agent-k") == ["Seen"]
    assert [(one.task, one.status) for one in store.records(kind="delegation")] == [
        ("Look", "failed")
    ]
    assert load(jsonl(COPILOT[:2])).rewound == 0  # An older copy.
    assert load(jsonl([*COPILOT[:-1], event("session.shutdown", 11)])).rewound == 1
    load(jsonl([*COPILOT, event("session.snapshot_rewind", 12, upToEventId=COPILOT[3]["id"])]))
    assert texts(store, session) == ["Why?"]


def test_antigravity(store, load, tmp_path):
    write(tmp_path / "cache/last_conversations.json", {"/srv/app": "a1"})
    name = "brain/a1/.system_generated/logs/transcript.jsonl"
    write(tmp_path / "brain/a1/.system_generated/subagents/k.json", {})
    assert load(jsonl(ANTIGRAVITY), name).sessions == [f"{APP}/antigravity/a1"]
    assert texts(store) == [*TEXTS, "Done."]
    _, call, result, *_ = store.session(f"{APP}/antigravity/a1").messages()
    assert call.tool_calls[0]["arguments"] == {"AbsolutePath": "/srv/app/a.py"}
    assert result.tool_call_id == call.tool_calls[0]["id"]
    load(jsonl([*ANTIGRAVITY, step(4, "USER_INPUT", "Rather", 9)]), name)
    assert texts(store) == [*TEXTS[:3], "Rather"]
    load(jsonl(ANTIGRAVITY[:1]), name.replace("a1", "k"))
    assert [one.child for one in store.records(kind="delegation")] == [
        f"{APP}/antigravity/a1/agent-k"
    ]


def test_continue(store, load):
    def saved(*history):
        return load(continue_session(*history, workspaceDirectory="file:///srv/app"))

    assert (saved(*CONTINUE).sessions, texts(store)) == ([f"{APP}/continue/n1"], TEXTS)
    from_the_editor = *CONTINUE[:3], blocks("tool", "pass", toolCallId="c"), blocks("user", "Yes")
    assert (saved(*from_the_editor).rewound, texts(store)) == (1, [*TEXTS[:3], "Yes"])
    summary = {"role": "assistant", "content": "So far"}
    saved({"message": summary, "conversationSummary": "So far"}, blocks("user", "Yes"))
    assert texts(store) == [*TEXTS[:3], "Yes", "Yes"]


def test_goose(store, load, tmp_path):
    def saved(messages):
        about = {"id": "s1", "working_dir": "/srv/app", "updated_at": "2025-03-14 09:01:00"}
        names = {
            "content": "content_json",
            "created": "created_timestamp",
            "metadata": "metadata_json",
        }
        rows = [
            {names.get(k, k): v for k, v in one.items()} | {"session_id": "s1"} for one in messages
        ]
        return database(tmp_path / "sessions.db", sessions=[about], messages=rows)

    report = load(jsonl([goose_header(working_dir="/srv/app"), *GOOSE]), "sessions/s1.jsonl")
    assert (report.sessions, texts(store)) == ([f"{APP}/goose/s1"], TEXTS)
    assert import_transcripts(store, saved(GOOSE)).present == 4
    paths = [saved(GOOSE[:3]), tmp_path / "sessions/s1.jsonl"]
    (remark,) = import_transcripts(store, paths).skipped
    assert (texts(store), "better copy" in remark.message) == (TEXTS[:3], True)
    import_transcripts(store, paths[::-1])
    assert texts(store) == TEXTS[:3]


def test_a_chat_that_goose_gives_an_old_id_is_another(store, tmp_path):
    def saved(words, second, folder="/srv/app"):
        id, child = "20250314_1", f"20250314_{second + 2}"
        about = {"id": id, "working_dir": folder, "created_at": iso(second)}
        row = {"role": "user", "content_json": [text(words)], "created_timestamp": iso(second)}
        sessions = [about, about | {"id": child, "parent_session_id": id}]
        rows = [row | {"session_id": one} for one in (id, child)]
        return import_transcripts(
            store, database(tmp_path / "db", sessions=sessions, messages=rows)
        )

    assert saved("Old", 0).sessions == [old := f"{APP}/goose/20250314_1"]
    (new,) = saved("New", 1).sessions
    assert (texts(store, old), texts(store, new)) == (["Old"], ["New"])
    assert [one.child for one in store.session(new).delegations.list()] == [
        f"{new}/agent-20250314_3"
    ]
    assert saved("New", 1, "/srv/moved").added == 0
    assert saved("Else", 2, "/srv/b").sessions == [f"{project_prefix('/srv/b')}/goose/20250314_1"]


def test_a_goose_log_with_no_creation_time_is_known_as_its_copy(store, tmp_path):
    about = {"id": "20250314_1", "working_dir": "/srv/app", "created_at": iso(0)}
    row = {"session_id": about["id"], "role": "user", "content_json": [text("Hi")]}
    records = [goose_header(working_dir="/srv/app"), {"role": "user", "content": [text("Hi")]}]
    (log := tmp_path / "20250314_1.jsonl").write_text(jsonl(records))
    saved = database(tmp_path / "db", sessions=[about], messages=[row])
    assert import_transcripts(store, [saved, log]).added == 1


@pytest.mark.parametrize("spaces", ["  ", ""])
def test_aider(store, load, tmp_path, spaces):
    reply = "```md\n#### Not a prompt\n```" + ("\n#### Nor this\n\n> A quote" if spaces else "")
    history = (
        "\n# aider chat started at 2025-03-14 09:00:00\n\n> Aider v0.86~\n\n"
        f"#### /ask Fix it~\n\n#### Fix it~\n#### ~\n#### now~\n\n{reply}\n\n"
        "> Applied edit to a.py~\n\n# aider chat started at 2025-03-14 10:00:00\n\n#### Why?~\n"
    ).replace("~", spaces)
    first, second = load(history, name := ".aider.chat.history.md").sessions
    assert first.startswith(f"{project_prefix(tmp_path)}/aider/20250314090000-")
    asked, answered, edit = store.session(first).messages()
    assert (asked.text, answered.text) == ("Fix it\n\nnow", reply)
    assert (asked.at, edit.tool_calls[0]["arguments"]) == (
        datetime(2025, 3, 14, 9).astimezone(),
        {"path": "a.py"},
    )
    assert load(history.replace("\n", "\r"), name).present == 4
    report = load(f"{history}\nAn index.\n".replace("\n", "\r\n"), name)
    assert (report.added, report.present, texts(store, second)) == (1, 4, ["Why?", "An index."])


def test_aiders_chats_of_one_second_stay_apart_and_erased_after_a_move(store, load):
    def saved(folder, reply):
        history = f"# aider chat started at 2025-03-14 09:00:00\n\n#### /ask Why?  \n\n{reply}\n"
        return load(f"{history}\n#### /undo  \n", f"{folder}/.aider.chat.history.md")

    (one,), (other,) = saved("a", "One.").sessions, saved("b", "Two.").sessions
    assert texts(store, one) + texts(store, other) == ["/ask Why?", "One.", "/ask Why?", "Two."]
    store.erase(store.plan_erase(session=one).token)
    assert (saved("moved", "One.").erased, saved("b", "Two.").present) == (2, 2)


def test_an_edit_of_the_first_prompt_rewinds_though_a_later_prompt_recurs(store, load):
    for choice in ("MySQL", "Postgres", "MySQL"):
        words = [choice, f"Use {choice}?", "yes", f"{choice} is set up."]
        load(continue_session(*map(blocks, ["user", "assistant"] * 2, words)))
        assert texts(store, "continue/n1") == words


def test_words_in_an_unknown_form_are_kept_or_get_a_remark(store, load):
    novel = [
        event("user.steering", 11, content="Use v2"),
        event("user.message", 12, content="Hi", source="remote"),
        event("assistant.message", 13, text="Renamed"),
    ]
    assert load(jsonl(COPILOT + novel)).skipped[0].message == (
        "Records of unknown types are skipped: user.steering (1), "
        "user.message from remote (1), assistant.message without content (1)."
    )
    typed = "Typed<ADDITIONAL_METADATA>9:00</ADDITIONAL_METADATA>"
    steps = [step(0, "USER_INPUT", typed), step(1, "VIEW_FILE", "pass", source="USER_EXPLICIT")]
    report = load(jsonl([steps[0] | {"type": "USER_FEEDBACK"}, steps[1]]))
    assert texts(store, report.sessions[0]) == ["Typed"]
    assert "VIEW_FILE (1)" in report.skipped[0].message


@pytest.mark.parametrize("name", ["cursor", "opencode", "cline", "cline-task", "goose"])
def test_content_of_an_unknown_type_gets_a_remark(load, name):
    known = jsonl(in_every_agents_format("Why?", "An index.")[name])
    report = load('"type": "novel"'.join(known.rsplit('"type": "text"', 1)))
    assert (report.added, "novel (1)" in report.skipped[0].message) == (1, True)


def test_secrets_are_redacted_in_every_format(store):
    formats = in_every_agents_format("Is sk-" + "Ab1" * 12 + " valid?", "No.")
    import_transcripts(store, [io.StringIO(jsonl(values)) for values in formats.values()])
    asked = [record.text for record in store.records(role="user")]
    assert asked == ["Is [redacted API key] valid?"] * len(formats)


def mistyped(files, count):
    """Yield copies of the files, each with junk in one place."""
    junk = [None, True, -1, 1e300, "", "\0/../#", "x" * 2000, [], [[]], {}, [{}], {"text": {}}]
    chance = random.Random(1)

    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    for values in files * count:
        values = copy.deepcopy(values)
        parent, key = chance.choice(list(places(values)))
        parent[key] = chance.choice(junk)
        yield io.StringIO(jsonl(values))


RICH = [
    *(COPILOT, ANTIGRAVITY, [continue_session(*CONTINUE)], [goose_header(), *GOOSE]),
    *([test_cline.TASK], [opencode_export(*test_opencode.MESSAGES)]),
    [*test_gemini.LOG, {"$set": {"messages": test_gemini.COMPRESSED}}],
    *in_every_agents_format("Why?", "An index.").values(),
]


def test_no_value_in_any_field_stops_an_import(store):
    assert import_transcripts(store, list(mistyped(RICH, 20)), defer=True).files > 280
    assert store.check().ok
