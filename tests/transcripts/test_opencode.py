import io
import json

import pytest

from harkback import import_transcripts
from tests.support.agent_transcripts import database, milliseconds, opencode_database, text, write
from tests.support.agent_transcripts import opencode_export as export
from tests.support.agent_transcripts import opencode_message as message
from tests.support.transcripts import moment, said

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

STATE = {"status": "error", "input": {"filePath": "a.py"}, "error": "No such file"}
TOOL = {"type": "tool", "tool": "read", "callID": "c", "state": STATE}
MESSAGES = [
    message("m1", "user", 1, "Read it", text("Called the Read tool") | {"synthetic": True}),
    message("m2", "assistant", 2, {"type": "reasoning", "text": "Hmm"}, TOOL, "It is gone."),
    message("m3", "user", 3, {"type": "compaction"}),
    message("m4", "assistant", 4, "We read a file.", summary=True),
    message("m5", "user", 5, "Thanks"),
]
TEXTS = ["Read it", "", "No such file", "It is gone.", "Thanks"]


def test_an_export_the_database_and_the_old_files_agree(store, tmp_path):
    chat, storage = export(*MESSAGES), tmp_path / "storage"
    assert import_transcripts(store, io.StringIO(json.dumps(chat))).sessions == ["opencode/o1"]
    assert [text for _, text in said(store)] == TEXTS
    for one in MESSAGES:
        write(storage / f"message/o1/{one['info']['id']}.json", one["info"])
        for part in one["parts"]:
            write(storage / f"part/{one['info']['id']}/{part['id']}.json", part)
    old = write(storage / "session/p/o1.json", chat["info"])
    for path in (old, storage, opencode_database(tmp_path / "any", chat)):
        report = import_transcripts(store, path)
        assert (report.present, report.added, report.updated, report.errors) == (5, 0, 0, [])
    (error,) = import_transcripts(store, io.StringIO(old.read_text())).errors
    assert "storage folder" in error.message


def test_undo_redo_and_the_prompt_that_makes_an_undo_final(store, tmp_path):
    def after(*messages, **info):
        import_transcripts(store, opencode_database(tmp_path / "db", export(*messages, **info)))
        return [text for _, text in said(store)]

    assert after(*MESSAGES) == TEXTS
    assert after(*MESSAGES, revert={"messageID": "m2", "partID": "m2p2"}, updated=6) == TEXTS[:3]
    assert after(*MESSAGES, updated=8) == TEXTS
    assert after(*MESSAGES[:2], message("m6", "user", 9, "Make it")) == [*TEXTS[:4], "Make it"]


def test_a_time_that_only_its_column_has(store, tmp_path):
    row = {"id": "m", "session_id": "s", "time_created": milliseconds(5), "data": {"role": "user"}}
    part = {"id": "p", "message_id": "m", "data": text("Hi")}
    path = database(tmp_path / "db", session=[{"id": "s"}], message=[row], part=[part])
    import_transcripts(store, path)
    assert [record.at for record in store.records()] == [moment(5)]


def test_a_fork_repeats_nothing_and_a_child_is_a_delegation(store, tmp_path):
    fork = export(message("f1", "user", 1, "Read it"), message("f2", "user", 8, "No"), id="fork")
    task = message("k1", "user", 7, "Look"), message("k2", "assistant", 8, "Seen", {"type": "new"})
    chats = export(*MESSAGES), fork, export(*task, id="k", parentID="o1")
    report = import_transcripts(store, opencode_database(tmp_path / "db", *chats))
    assert "new (1)" in report.skipped[0].message
    assert said(store, "opencode/fork") == [("user", "No")]
    assert said(store, "opencode/o1/agent-k") == [("assistant", "Seen")]
    assert [one.task for one in store.records(kind="delegation")] == ["Look"]
