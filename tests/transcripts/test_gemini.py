import hashlib

import pytest

from harkback import import_transcripts, project_prefix
from harkback.textio import json_stream
from harkback.transcripts import sources
from tests.support.agent_transcripts import gemini_header, write
from tests.support.agent_transcripts import gemini_message as message
from tests.support.transcripts import iso, jsonl, said, uid

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

TURNS = [
    message("q1", "user", "One?", 1),
    message("a1", "gemini", "One.", 2, model="m"),
    message("q2", "user", "Two?", 3),
    message("a2", "gemini", "Two.", 4, model="m"),
]
LOG = [gemini_header(), *TURNS]
COMPRESSED = [
    message("s", "user", "<state_snapshot>Counting</state_snapshot>", 5),
    message("ok", "gemini", "Got it. Thanks for the additional context!", 5),
    message("q2 again", "user", "Two?", 5),
    message("a2 again", "gemini", "Two.", 5),
]


def texts(store):
    return " ".join(text for _, text in said(store))


def test_only_what_was_typed_said_and_run_is_stored(store, load, tmp_path):
    write(tmp_path / "app/.project_root", "/srv/app\n")
    answer = [{"functionResponse": {"id": "c", "response": {"output": "pass"}}}]
    call = {"id": "c", "name": "read_file", "args": {"file_path": "a.py"}}
    hook = "<hook_context>&lt;recalled-memory&gt;Old</hook_context>"
    log = [
        gemini_header(),
        message("c", "user", "<session_context>Linux</session_context>", 0),
        message("q", "user", f"{hook}\n\nRead @a.py\n--- Content from referenced files ---\nx", 1),
        message("a", "gemini", "", 2, toolCalls=[call]),
        message("a", "gemini", "", 2, toolCalls=[call | {"result": answer, "status": "success"}]),
        message("r", "user", "", 3, content=answer),
        message("i", "info", "Update available", 3),
        message("b", "gemini", [{"text": "Hmm", "thought": True}, {"text": "Empty."}], 4),
        {"$patch": {"updates": [{"id": uid("b"), "content": "Masked"}], "removeIds": [uid("q")]}},
        {"$novel": 1},
    ]
    report = load(jsonl(log), "app/chats/session-1.jsonl")
    assert report.sessions == [f"{project_prefix('/srv/app')}/gemini/g1"]
    assert "$novel (1)" in report.skipped[0].message
    assert [text for _, text in said(store)] == ["Read @a.py", "", "pass", "Empty."]


@pytest.mark.parametrize("rewind", [{"$rewindTo": uid("q2")}, {"$set": {"messages": TURNS[:2]}}])
def test_a_rewind_is_honoured_at_once(store, load, rewind):
    load(jsonl(LOG))
    assert (load(jsonl([*LOG, rewind])).rewound, texts(store)) == (2, "One? One.")


@pytest.mark.parametrize(
    "compression",
    [
        [{"$set": {"messages": COMPRESSED}}],
        [*COMPRESSED, {"$patch": {"removeIds": [turn["id"] for turn in TURNS]}}],
    ],
)
def test_a_compression_neither_hides_nor_repeats(store, load, compression):
    log = [*LOG, *compression, message("q3", "user", "Two?", 6)]
    load(jsonl(log))
    assert texts(store) == "One? One. Two? Two. Two?"
    load(jsonl([*log, {"$rewindTo": uid("q2 again")}]))
    assert texts(store) == "One? One."


def test_a_slash_starts_a_command_only_if_the_model_does_not_answer(store, load):
    typed = [message(words, "user", words, 1) for words in ("/stats", "/health is 500, why?")]
    load(jsonl([LOG[0], *typed, TURNS[1], message("z", "user", "/quit", 3)]))
    assert texts(store) == "/health is 500, why? One."


def test_an_old_chat_and_its_log_are_one(store, load, tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_UNWRAP_THRESHOLD", 100)  # As for a large file.
    monkeypatch.setattr(sources, "_BLOCK", 61)
    load(gemini_header(messages=TURNS), "chats/session-1-g1.json")
    rewound = gemini_header(messages=TURNS[:3], lastUpdated=iso(5))
    assert load(rewound, "chats/session-1-g1.json").rewound == 1
    load(jsonl([*LOG[:4], {"$rewindTo": uid("q2")}]), "chats/session-1-g1.jsonl")
    report = import_transcripts(store, tmp_path / "chats")
    assert (report.present, report.updated, texts(store)) == (2, 0, "One? One.")
    cleared = gemini_header(messages=[message("q3", "user", "Three?", 9)])
    load(cleared, "chats/session-2-g1.json")
    assert texts(store) == "One? One. Three?"


def test_a_sub_agent_whose_folder_only_a_hash_confirms(store, load):
    hashed = hashlib.sha256(b"/srv/app").hexdigest()
    calls = [
        {"id": "1", "name": "read_file", "args": {"file_path": "/srv/app/src/a.py"}},
        {"id": "2", "name": "complete_task", "status": "success"},
    ]
    header = gemini_header("k", kind="subagent", projectHash=hashed)
    load(jsonl([header, TURNS[0], message("a", "gemini", "", 2, toolCalls=calls)]), "chats/g1/k")
    (delegation,) = store.records(kind="delegation")
    assert delegation.session == f"{project_prefix('/srv/app')}/gemini/g1"
    assert (delegation.task, delegation.status) == ("One?", "completed")
