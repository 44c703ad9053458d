"""Exports of ChatGPT and Claude.ai, VS Code's chats, message lists and notes."""

import json
import os

import pytest

from harkback import import_transcripts, project_prefix
from tests.support import texts
from tests.support.stores import erase
from tests.support.transcripts import (
    START,
    chatgpt,
    claude_message,
    jsonl,
    moment,
    node,
    request,
    said,
    vscode,
)

pytestmark = pytest.mark.sqlite_only

TREE = {
    "new": node("assistant", "Porto【3†source】 \ue200cite\ue202turn0\ue201or 【Faro】", "out", 9),
    "old": node("assistant", "Madrid", "q", 2),
    "about": node("user", "", "root", None, content={"content_type": "user_editable_context"}),
    "q": node("user", "", "about", None, content={"parts": [{"size": 1}, {"text": "Where to?"}]}),
    "think": node("assistant", "", "q", 3, content={"content_type": "thoughts", "parts": ["Hm"]}),
    "call": node("assistant", 'search("towns")', "think", 4, recipient="browser"),
    "out": node("tool", "", "call", None, content={"content_type": "x", "result": "A list"}),
}


@pytest.mark.parametrize("current", ["new", None])
def test_chatgpt_gives_the_live_branch_without_its_noise(store, load, current):
    load([chatgpt(TREE, current)])
    chat = store.session("chatgpt/c1")
    assert said(store) == [
        ("user", "Where to?"),
        ("assistant", ""),
        ("tool", "A list"),
        ("assistant", "Porto or 【Faro】"),
    ]
    assert [m.at for m in chat.messages()] == [START, moment(4), moment(4), moment(9)]
    assert [(call.name, call.output) for call in chat.tools.list()] == [("browser", "A list")]
    assert store.sessions.get(chat.name).title == "Trip"


def test_claude_ai_follows_links_and_splits_a_reply_at_its_tools(store, load):
    blocks = [
        {"type": "thinking", "thinking": "Hm"},
        {"type": "text", "text": "<antThinking>Hm</antThinking>Looking."},
        {"type": "tool_use", "name": "web_search", "input": {"query": "tides"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "High at six"}]},
        {"type": "text", "text": "At six."},
    ]
    pasted = [{"file_name": "port.txt", "extracted_content": "Harbour rules"}]
    messages = [
        claude_message("q", "human", "High tide?", 0, content=[], attachments=pasted),
        claude_message("new", "assistant", "All of it", 5, content=blocks, parent_message_uuid="q"),
        claude_message("old", "assistant", "No idea", 1, parent_message_uuid="q"),
    ]
    chats = [{"uuid": "c", "chat_messages": messages}, {"uuid": "blank", "chat_messages": []}]
    assert load({"conversations": chats}).sessions == ["claude-ai/c"]
    assert said(store) == [
        ("user", "High tide?"),
        ("tool", "port.txt\nHarbour rules"),
        ("assistant", "Looking."),
        ("tool", "High at six"),
        ("assistant", "At six."),
    ]
    assert store.session("claude-ai/c").tools.list()[0].output == "High at six"


def test_vscode_renders_references_and_tools_and_knows_its_workspace(store, load, tmp_path):
    terminal = {"kind": "terminal", "commandLine": {"original": "npm test"}}
    tool = {"kind": "toolInvocationSerialized", "toolId": "run", "toolCallId": "t"}
    response = [
        {"kind": "thinking", "value": "Hm"},
        {"value": "Testing "},
        {"kind": "inlineReference", "inlineReference": {"path": "/app/cart.ts"}},
        {"kind": "markdownContent", "content": {"value": " now."}},
        tool,
        tool | {"toolSpecificData": terminal},
        {"kind": "somethingNew"},
        "It passes.",
    ]
    metadata = {
        "toolCallRounds": [{"toolCalls": [{"id": "x"}]}],
        "toolCallResults": {
            "x": {"content": [{"value": {"node": {"children": [{"text": "ok"}]}}}]}
        },
    }
    (tmp_path / "w").mkdir()
    (tmp_path / "w/workspace.json").write_text(json.dumps({"folder": (tmp_path / "a b").as_uri()}))
    asked = request("Test it", response, 0, result={"metadata": metadata})
    button = request("Continue", [], 1, confirmation="Continue")
    (name,) = load(vscode(asked, button, customTitle="Cart"), "w/chatSessions/v1.json").sessions
    assert name == f"{project_prefix(tmp_path / 'a b')}/vscode/v1"
    assert said(store) == [
        ("user", "Test it"),
        ("assistant", "Testing cart.ts now."),
        ("tool", "ok"),
        ("assistant", "It passes."),
    ]
    assert store.session(name).tools.list()[0].arguments == {"command": "npm test"}
    assert store.sessions.get(name).title == "Cart"


def test_a_vscode_sub_agent_becomes_a_delegation(store, load):
    agent = {"kind": "subagent", "agentName": "Plan", "prompt": "Plan it", "result": "Two steps"}
    tool = {"kind": "toolInvocationSerialized", "toolCallId": "t", "toolSpecificData": agent}
    load(vscode(request("Build it", [tool], 0)))
    (job,) = store.session("vscode/v1").delegations.list(status="completed")
    assert (job.task, job.to_tier, job.summary) == ("Plan it", "Plan", "Two steps")


def test_vscode_first_version_and_an_export_of_a_known_session(store, load):
    load({"sessionId": "old", "requests": [{"message": "Hello", "response": "Hi"}]})
    assert said(store) == [("user", "Hello"), ("assistant", "Hi")]
    load(vscode(asked := request("Why?", "Because.", 0)))
    report = load({"responderUsername": "GitHub Copilot", "requests": [asked]})
    assert (report.added, report.present, store.sessions.count().sessions) == (0, 2, 2)


def test_a_vscode_log_is_followed_as_a_reply_grows_and_is_undone(store, load):
    log = [{"kind": 0, "v": vscode(request("one", "1", 0), request("two", "Half", 5))}]
    load(jsonl(log))
    log.append({"kind": 2, "k": ["requests", 1, "response"], "v": [{"value": " and half"}]})
    assert (load(jsonl(log)).updated, said(store)[-1][1]) == (1, "Half and half")
    log.append({"kind": 2, "k": ["requests"], "i": 1})
    assert load(jsonl(log)).rewound == 2
    assert said(store) == [("user", "one"), ("assistant", "1")]


def test_a_damaged_line_of_a_vscode_log_takes_nothing_back(store, load):
    pushes = [{"kind": 2, "k": ["requests"], "v": [request(f"q{n}", [], n)]} for n in range(2)]
    answer = {"kind": 1, "k": ["requests", 1, "response"], "v": ["a1"]}
    load(jsonl([{"kind": 0, "v": vscode()}, *pushes]))
    text = jsonl([{"kind": 0, "v": vscode()}]) + '{"kind": 2, "k\n' + jsonl([pushes[1], answer])
    assert load(text, errors=1).errors[0].line == 2
    assert said(store) == [("user", "q0"), ("user", "q1"), ("assistant", "a1")]


CALL = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": '{"in": 1}'}}
USE = {"type": "tool_use", "id": "c", "name": "weather", "input": {"in": 1}}
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "Rain"}
LISTS = {
    "OpenAI": [
        {"role": "developer", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": "Wet?"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": "Rain"},
    ],
    "Responses": [
        {"role": "system", "content": "Be brief"},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Wet?"}]},
        {"type": "function_call", "call_id": "c", **CALL["function"]},
        {"type": "function_call_output", "call_id": "c", "output": "Rain"},
    ],
    "Anthropic": {
        "system": [{"type": "text", "text": "Be brief"}],
        "messages": [
            {"role": "user", "content": "Wet?"},
            {"role": "assistant", "content": [USE]},
            {"role": "user", "content": [RESULT]},
        ],
    },
    "ShareGPT": {
        "system": "Be brief",
        "conversations": [
            {"from": "human", "value": "Wet?"},
            {"from": "function_call", "value": json.dumps(CALL["function"])},
            {"from": "observation", "value": "Rain"},
        ],
    },
}


@pytest.mark.parametrize("name", LISTS)
def test_message_lists(store, load, name):
    (call,) = store.session(load(LISTS[name]).sessions[0]).tools.list()
    assert (call.name, call.arguments, call.output) == ("weather", {"in": 1}, "Rain")
    assert said(store)[:2] == [("system", "Be brief"), ("user", "Wet?")]
    assert len(said(store)) == 4


def talk(*words):
    return [{"role": ("user", "assistant")[n % 2], "content": w} for n, w in enumerate(words)]


def test_a_list_without_ids_is_known_under_any_name_as_it_grows(store, load):
    words = ["hi", "hello", "tea?", "yes"]
    added = [load(talk(*words[:size]), f"file-{size}").added for size in (1, 3, 4, 2)]
    assert (added, [text for _, text in said(store)]) == ([1, 2, 1, 0], words)


def test_lists_that_open_alike_stay_apart_and_stay_erased(store, load):
    lists = [talk("hi", "hello", "tea?"), talk("hi", "hello", "jam?", "no", "toast?")]
    names = load(jsonl(lists)).sessions
    assert sorted(texts(store.session(name).messages()) for name in names) == [
        ["hi", "hello", "jam?", "no", "toast?"],
        ["hi", "hello", "tea?"],
    ]
    assert load(jsonl(lists[::-1])).present == 8
    erase(store, prefix="messages")
    assert (load(jsonl(lists[::-1]), "renamed").erased, store.records()) == (8, [])


def test_a_note_becomes_a_memory_that_follows_its_file(store, load, tmp_path):
    text = "---\ndate: 2024-05-01\ntags: [home, tea]\n---\n# Kettle\n\nDescale it monthly."
    load(text.replace("\n", "\r\n").encode("utf-16"), "notes/kettle.md")
    (note,) = store.memories.list(prefix="notes")
    assert (note.text, note.title, note.tags) == (text, "Kettle", ["home", "tea"])
    assert (note.type, note.at.date().isoformat()) == ("note", "2024-05-01")
    assert load(text + " Or weekly.", "notes/kettle.md").updated == 1
    assert store.get(note.id).text.endswith("Or weekly.")


def test_a_correction_of_a_note_outlives_the_next_import(store, load, tmp_path):
    load("[Link](x) to the old office", "office.md")
    os.utime(tmp_path / "office.md", (1, 1))
    (note,) = store.memories.list()
    store.memories.update(note.id, text="The new office")
    assert import_transcripts(store, tmp_path / "office.md").present == 1
    assert texts(store.memories.list()) == ["The new office"]
