"""What was deleted stays out, even if the release that imported it read the file otherwise."""

from contextlib import contextmanager

import pytest

from harkback.memory import importing
from harkback.transcripts.capture.chat import Capture
from harkback.transcripts.formats import vscode_calls
from tests.support import agent_transcripts as agents
from tests.support.stores import erase
from tests.support.transcripts import ClaudeLog, jsonl, request, said, vscode
from tests.transcripts.test_commands import echo
from tests.transcripts.test_vscode_calls import FETCH, INNER, READ, chat

pytestmark = pytest.mark.sqlite_only


def forget(store, **target):
    store.forget(**target)


either_way = pytest.mark.parametrize("delete", [forget, erase])


@pytest.fixture
def earlier_release(monkeypatch):
    """It matched VS Code's lists only by order, and stored no unshown call and no command."""

    def by_order(shown, calls):
        return dict(enumerate(range(len(calls)))) if len(shown) == len(calls) else {}

    def add(writer, part, add=importing.BatchWriter.add):
        new = ("/", "Use tabs")
        old = [
            t for t in part.turns if not (t.text.startswith(new) or t.part[:4] in ("call", "outp"))
        ]
        add(writer, part._replace(turns=old))

    @contextmanager
    def earlier_release():
        with monkeypatch.context() as patch:
            patch.setattr(vscode_calls, "matched", by_order)
            patch.setattr(importing.BatchWriter, "add", add)
            yield

    return earlier_release


def commands():
    log = ClaudeLog()
    log.user(echo("first"))
    log.exchange("one", "1")
    log.user(echo("opus", "/model"))
    log.user("<user-memory-input>Use tabs</user-memory-input>")
    log.reply("Noted.")
    return log


_SHOWS_OUTPUT = {"toolSpecificData": {"terminalCommandOutput": {"text": "out 1"}}}


@either_way
@pytest.mark.parametrize(
    ("shown", "recorded"),
    [
        ([FETCH, INNER], ["think", "fetch_webpage"]),
        ([READ, "vscode_editFile_internal"], ["read_file", "insert_edit_into_file"]),
        ([{"toolId": "run_in_terminal"} | _SHOWS_OUTPUT], ["run_in_terminal"] * 2),
    ],
    ids=["another result", "an unshown call", "shown and recorded"],
)
def test_a_deleted_result_does_not_return_as_another_part(
    store, load, earlier_release, delete, shown, recorded
):
    with earlier_release():
        load(chat(shown, recorded))
    (result,) = [record for record in store.records() if record.text == "out 1"]
    delete(store, id=result.id)
    load(chat(shown, recorded))
    assert "out 1" not in [record.text for record in store.records()]


_GEMINI = [("user", "one"), ("gemini", "1"), ("user", "/memory add tabs"), ("user", "two")]
(_UNSHOWN,) = chat([], ["read_file"])["requests"]
CHATS = {
    "claude-code": commands().text(),
    "gemini": jsonl(
        [agents.gemini_header(), *(agents.gemini_message(n, *m, n) for n, m in enumerate(_GEMINI))]
    ),
    "vscode": jsonl([chat([], ["read_file"] * 2)]),
    "no prompt": jsonl([vscode(request("Hi", [], 0), _UNSHOWN | {"message": {}, "response": []})]),
}


@either_way
@pytest.mark.parametrize("name", CHATS)
def test_a_deleted_chat_gains_no_turn_that_was_skipped(
    store, load, earlier_release, monkeypatch, delete, name
):
    with earlier_release():
        (session,) = load(CHATS[name]).sessions
    delete(store, session=session)
    monkeypatch.setattr(importing, "_BATCH_CHARACTERS", 0)  # Each turn is a batch.
    assert (load(CHATS[name]).added, store.records()) == (0, [])


@pytest.mark.parametrize(("name", "skipped"), [("claude-code", 3), ("gemini", 1), ("vscode", 4)])
def test_a_live_chat_gains_them(load, earlier_release, name, skipped):
    with earlier_release():
        load(CHATS[name])
    assert load(CHATS[name]).added == skipped


@either_way
def test_commands_that_follow_a_deleted_chat_are_captured(store, tmp_path, earlier_release, delete):
    log, path = commands(), tmp_path / "chat.jsonl"
    where = {"project": str(tmp_path), "bookmark_file": tmp_path / "bookmark"}

    def capture():
        path.write_bytes(log.text().encode())
        return Capture(store=store, agent="claude-code", redact=True, **where).chat(path)

    with earlier_release():
        (session,) = capture().sessions
    delete(store, session=session)
    for words in ("later", "last"):
        log.user(echo(words))
        assert capture().added == 1
        log.reply("Yes")
        assert capture().added == 1
    assert [text for _, text in said(store)] == ["/plan later", "Yes", "/plan last", "Yes"]


def test_a_skipped_turn_stays_erased_when_the_next_is_rewound(store, load, earlier_release):
    log = ClaudeLog()
    command = log.user(echo("first"))
    log.exchange("one", "1")
    with earlier_release():
        erase(store, session=load(log).sessions[0])
    load(log)
    log.exchange("two", "2", after=command)
    load(log)
    assert [text for _, text in said(store)] == ["two", "2"]


def test_a_command_that_a_deletion_spared_is_copied_under_another_prefix(store, load):
    load(commands())
    erase(store, id=next(record.id for record in store.records() if record.text == "Noted."))
    report = load(commands(), prefix="other")
    assert (report.added, report.erased) == (5, 1)
