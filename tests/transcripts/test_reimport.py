"""Importing a transcript that has been imported before."""

import io
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harkback import Store, import_transcripts
from harkback.core import writer
from harkback.core.redaction import Redactor
from harkback.memory import importing
from harkback.transcripts import document
from harkback.vscode import state_repair
from tests.support import WordEmbedder, texts
from tests.support.agent_transcripts import in_every_agents_format
from tests.support.stores import erase, exported, left_on_disk, reopen
from tests.support.transcripts import (
    ClaudeLog,
    Rollout,
    chatgpt,
    in_every_format,
    jsonl,
    node,
    request,
    said,
    vscode,
)

pytestmark = pytest.mark.sqlite_only

FORMATS = in_every_format("Where is the narwhal?", "Under the ice.")
FORMATS |= in_every_agents_format("Where is the narwhal?", "Under the ice.")


def test_two_new_turns_are_embedded_and_half_a_line_arrives_once_whole(location, tmp_path):
    log, path = ClaudeLog(), tmp_path / "log.jsonl"
    for number in range(500):
        log.exchange(f"question {number}", f"answer {number}")
    path.write_text(log.text())
    with Store(location, embedder=(embedder := WordEmbedder(dimensions=8))) as store:
        assert import_transcripts(store, path).added == len(embedder.embedded) == 1000
        log.exchange("new question", "new answer")
        log.user("the half")
        path.write_text(log.text()[:-40])
        report = import_transcripts(store, path)
        assert (report.errors, [remark.line for remark in report.skipped]) == ([], [1003])
        assert sorted(embedder.embedded[1000:]) == ["new answer", "new question"]
        path.write_text(log.text())
        assert import_transcripts(store, path).added == 1
        assert embedder.embedded[1002:] == ["the half"]


def test_what_is_there_is_neither_redacted_nor_analysed_again(load, monkeypatch):
    log = ClaudeLog()
    log.exchange("one", "1")
    log.call("c", command="ls")
    log.result("c", "a.py")
    load(log)
    monkeypatch.setattr(writer, "index_terms", None)
    monkeypatch.setattr(Redactor, "row", None)
    assert load(log).present == 4


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_forgotten_or_erased_comes_back(store, load, location, name):
    text = jsonl(FORMATS[name])
    (session,) = load(text).sessions
    asked, answered = store.session(session).messages()
    store.forget(answered.id)
    erase(store, id=asked.id)
    for prefix in (None, "elsewhere"):
        report = load(text, "a copy", prefix=prefix)
        assert (report.added, report.forgotten, report.erased) == (0, 1, 1)
    erase(store, prefix=session)
    assert (load(text).erased, store.sessions.list()) == (2, [])
    assert left_on_disk(location, "narwhal", "Trip") == []


def forget(store, **target):
    store.forget(**target)


@pytest.mark.parametrize("delete", [forget, erase])
def test_a_deleted_conversation_that_goes_on_brings_neither_past_nor_title(store, load, delete):
    tree = {"q": node("user", "Secret plan", "root", 0)}
    load(chatgpt(tree, "q"))
    delete(store, prefix="chatgpt")
    load(chatgpt(tree | {"r": node("user", "Another thing", "q", 5)}, "r"))
    assert said(store) == [("user", "Another thing")]
    assert store.sessions.get("chatgpt/c1").title is None


def test_a_rewind_makes_history_and_an_older_copy_undoes_nothing(store, load):
    log = ClaudeLog()
    first = log.exchange("Pick a database", "Which kind?")
    log.exchange("Use Mongo", "Mongo it is")
    load(older := log.text())
    before = store.mark()
    log.exchange("Use Postgres", "Postgres it is", after=first)
    assert load(log).rewound == 2
    assert "later state" in load(older).skipped[0].message
    assert [text for _, text in said(store)][2:] == ["Use Postgres", "Postgres it is"]
    assert store.recall("Mongo", mode="keyword") == []
    assert len(store.recall("Mongo", mode="keyword", as_of=before)) == 2
    assert store.audit() == []


@pytest.mark.both_databases
def test_going_back_to_a_branch_brings_back_the_same_records(store, load, tmp_path):
    tree = {"q": node("user", "Q", "root", 0), "a": node("assistant", "A", "q", 1)}
    load(chatgpt(tree, "a"))
    first = store.session("chatgpt/c1").messages()
    with reopen(tmp_path / "copy") as copy:
        for current in ("b", "a"):
            load(chatgpt(tree | {"b": node("assistant", "B", "q", 2)}, current))
            copy.import_(io.StringIO(exported(store)))
            assert said(store) == said(copy) == [("user", "Q"), ("assistant", current.upper())]
    assert [m.id for m in store.session("chatgpt/c1").messages()] == [m.id for m in first]


def test_an_older_export_adds_no_abandoned_branch(store, load):
    asked = {"q": node("user", "Q", "root", 0)}
    load(chatgpt(asked | {"b": node("assistant", "New", "q", 9)}, "b", title="Renamed"))
    load(chatgpt(asked | {"a": node("assistant", "Old", "q", 1)}, "a"))
    assert said(store) == [("user", "Q"), ("assistant", "New")]
    assert store.sessions.get("chatgpt/c1").title == "Renamed"


REQUESTS = [request(f"q{n}", f"a{n}", n) for n in range(4)]


def test_trimming_a_chat_in_the_editor_is_no_rewind(store, load):
    load(vscode(*REQUESTS[:3]))
    assert load(vscode(*REQUESTS[1:3])).rewound == 0
    assert load(vscode(REQUESTS[1], REQUESTS[3])).rewound == 2
    assert [text for role, text in said(store) if role == "user"] == ["q0", "q1", "q3"]


def test_nor_is_trimming_up_to_an_erased_request(store, load):
    load(vscode(*REQUESTS[:3]))
    (erased,) = [record.id for record in store.records() if record.text == "q1"]
    store.erase(store.plan_erase(erased).token)
    assert load(vscode(*REQUESTS[1:3])).rewound == 0


def test_the_mark_of_a_lost_message_was_not_typed_and_takes_nothing_back(store, load):
    load(vscode(*REQUESTS[:3]))
    repaired = vscode(REQUESTS[0], {"response": []}, REQUESTS[2])
    state_repair.repair_state(repaired, "v1", 1)
    for saved in (repaired, {"kind": 0, "v": repaired}):
        load(saved)
        assert [text for role, text in said(store) if role == "user"] == ["q0", "q1", "q2"]


def test_rolling_back_a_picture_leaves_the_exchange_before_it(store, load):
    rollout = Rollout()
    rollout.exchange("Hello", "Hi")
    rollout.add("event_msg", type="user_message", message="", images=["data:image/png;base64,"])
    rollout.item("assistant", "A cat")
    rollout.add("event_msg", type="thread_rolled_back", num_turns=1)
    load(rollout)
    assert said(store) == [("user", "Hello"), ("assistant", "Hi")]


def test_a_repaired_line_takes_its_place(store, load, tmp_path):
    log = ClaudeLog()
    log.exchange("one", "two")
    log.exchange("three", "four")
    load(log.text().replace('"two"', '"two'), errors=1)
    assert (load(log).added, load(log).present) == (1, 4)
    with reopen(tmp_path / "copy") as copy:
        copy.import_(io.StringIO(exported(store)))
        for one in (store, copy):
            assert [text for _, text in said(one)] == ["one", "two", "three", "four"]
            assert one.check().ok


def test_a_session_keeps_the_name_and_title_that_it_was_given(store, load):
    tree = {"q": node("user", "Q", "root", 0)}
    load(chatgpt(tree, "q"))
    store.sessions.move("chatgpt/c1", "alice/holiday")
    store.sessions.rename("alice/holiday", "Mine")
    report = load(chatgpt(tree | {"a": node("assistant", "A", "q", 1)}, "a"))
    assert (report.added, report.sessions) == (1, ["alice/holiday"])
    assert store.sessions.get("alice/holiday").title == "Mine"


def test_a_dry_run_counts_as_the_import_will_and_writes_nothing(store, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_CHARACTERS", 0)
    (chats := tmp_path / "chats").mkdir()
    for name in ("claude-code", "vscode", "vscode-log", "list"):
        (chats / name).write_text(jsonl(FORMATS[name]))
    preview = import_transcripts(store, chats, dry_run=True)
    assert (store.records(), store.sessions.list()) == ([], [])
    assert preview == import_transcripts(store, chats)
    assert (preview.added, preview.present, preview.files) == (6, 2, 4)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 20), st.booleans()), max_size=8), st.booleans())
def test_after_any_rewinds_the_session_is_the_live_branch(steps, in_small_pieces):
    log = ClaudeLog()
    paths = {log.exchange("q", "a"): ["q", "a"]}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        if in_small_pieces:
            patch.setattr(importing, "_BATCH_CHARACTERS", 0)
            patch.setattr(document, "_MAX_CACHED_BYTES", 0)
        with reopen(folder) as store:
            for number, (choice, is_imported) in enumerate([*steps, (0, True)]):
                parent = list(paths)[-1 - choice % len(paths)]
                leaf = log.exchange(f"q{number}", f"a{number}", after=parent)
                paths[leaf] = [*paths[parent], f"q{number}", f"a{number}"]
                if is_imported:
                    import_transcripts(store, io.StringIO(log.text()), defer=True)
                    assert texts(store.session("claude-code/s1").messages()) == paths[leaf]
            assert store.check().ok
