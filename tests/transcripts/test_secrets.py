"""Secrets in what is imported or written reach neither the disk nor the embedder."""

import pytest

from harkback import Store, import_transcripts
from harkback.core.redaction import Redactor
from tests.support import WordEmbedder
from tests.support.secrets import CORE, KEY, PEM
from tests.support.stores import call, exported, fill, left_on_disk
from tests.support.transcripts import ClaudeLog, in_every_format, jsonl

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def embedder():
    return WordEmbedder()


def assert_nowhere(location, embedder):
    assert left_on_disk(location, CORE, CORE.lower()) == []
    assert embedder.embedded
    assert CORE not in "".join(embedder.embedded)


def test_secrets_in_a_transcript_reach_neither_disk_nor_embedder(location, tmp_path, embedder):
    log = ClaudeLog()
    log.exchange(f"My key is {KEY}", f"Saved:\n{PEM}")
    log.call("c", command=f"curl -u {KEY}", env={"password": CORE}, files=[{"content": PEM}])
    log.result("c", f"TOKEN={CORE}", toolUseResult={"agentId": "a", "prompt": f"Try {KEY}"})
    log.records.append({"type": "ai-title", "aiTitle": f"About {KEY}", "sessionId": "s1"})
    (chats := tmp_path / "chats").mkdir()
    (chats / "log").write_text(log.text())
    with Store(location, embedder=embedder) as store:
        assert import_transcripts(store, chats).redacted == 7
        again = import_transcripts(store, chats)
        assert (again.updated, again.redacted) == (0, 0)
        for name, values in in_every_format(f"Is {KEY} valid?", PEM).items():
            (chats / name).write_text(jsonl(values).replace('"s1"', '"s2"'))
        (chats / "note.md").write_text(f"# {KEY}\n\n{PEM}")
        assert import_transcripts(store, chats).errors == []
        assert_nowhere(location, embedder)


def test_redaction_can_be_turned_off(store, load):
    assert load([{"role": "user", "content": KEY}], redact=False).redacted == 0
    assert store.records()[0].text == KEY


def test_a_redacting_store_cleans_every_kind_of_record(location, embedder):
    with Store(location, embedder=embedder, redact=True) as store:
        chat = store.session("s")
        first = chat.add(f"Use {KEY}", key="1", tags=KEY, metadata={"secret": CORE})
        assert first.text == "Use [redacted API key]"
        assert chat.add(f"Use {KEY}", key="1") == first
        chat.add(role="assistant", tool_calls=[call("c", key=PEM)])
        chat.tools.finish("c", KEY)
        memory = store.remember(f"The key is {KEY}", title=KEY)
        assert store.remember(f"The key is {KEY}").outcome == "unchanged"
        store.memories.update(memory.id, text=f"Now {PEM}")
        chat.files.write("env", f"A={KEY} here")
        chat.files.edit("env", "here", KEY)
        chat.qa.add(f"Is {KEY} right?", KEY, context=PEM)
        chat.traces.add("login", parameters={"api_key": CORE}, result=[KEY])
        chat.delegations.complete(chat.delegations.create(f"Try {KEY}").id, PEM)
        chat.snapshots.compact(f"We set {KEY}", keep=1)
        store.sessions.set("s", title=KEY, project=KEY, metadata={"password": CORE}, chat_id="c")
        assert store.sessions.rename("s", f"On {KEY}").title == "On [redacted API key]"
        assert store.check().ok
        assert_nowhere(location, embedder)


def test_a_store_redacts_only_when_asked_and_an_export_restores_as_it_was(store, load, tmp_path):
    fill(store).add(KEY)
    (path := tmp_path / "export").write_text(exported(store))
    for redact in (False, True):
        with Store(tmp_path / str(redact), embedder=WordEmbedder(), redact=redact) as other:
            assert import_transcripts(other, path).added == 14
            assert (KEY in exported(other)) != redact


@pytest.mark.parametrize("password", ["correcthorse", "hunter2 and (more)"])
def test_a_secret_known_only_by_its_field_leaves_no_copy_in_the_text(store, tmp_path, password):
    def write(to):
        to.session("s").traces.add("login", parameters={"user": "al", "password": password})

    write(store)
    (path := tmp_path / "export").write_text(exported(store))
    for name, fill_in in {"direct": write, "read": lambda to: import_transcripts(to, path)}.items():
        with Store(tmp_path / name, embedder=WordEmbedder(), redact=True) as careful:
            fill_in(careful)
            (step,) = careful.records()
            assert step.text.endswith("user = al password = [redacted secret]")
            assert password not in exported(careful)
            assert careful.check().ok


def test_a_word_that_only_contains_such_a_secret_stays(folder):
    with Store(folder, embedder=WordEmbedder(), redact=True) as store:
        fields = {"password": "horse", "pwd": "in"}
        message = store.session("s").add("Ride horseback in, then type horse.", metadata=fields)
        assert message.text == "Ride horseback in, then type [redacted secret]."


def test_a_chat_without_ids_that_other_rules_redacted_is_updated_and_not_copied(
    store, load, monkeypatch
):
    def chat(last):
        return [{"role": "user", "content": text} for text in ("Hello", "Hi", "Ready?", last)]

    with monkeypatch.context() as earlier:
        earlier.setattr(Redactor, "text", lambda _, text: text.replace("ab12", "[redacted secret]"))
        load(chat("DB_PASSWORD=ab12&cd34ef it is"))
    report = load(chat("DB_PASSWORD=ab12&cd34ef it is"))
    assert (report.added, report.updated) == (0, 1)
    assert "DB_PASSWORD=[redacted secret] it is" in [record.text for record in store.records()]
    assert load(chat("DB_PASSWORD=ab12&cd34ef it is not")).added
