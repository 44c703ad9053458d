"""Export, import and backup."""

import io
import json
import subprocess
from dataclasses import replace

import pytest

from harkback import ConflictError, InvalidInputError, Store
from harkback.core.kinds import KINDS
from tests.support import WordEmbedder, python, texts
from tests.support.stores import erase, export_lines, exported, fill, left_on_disk, reopen, sql


@pytest.fixture
def other(tmp_path):
    with reopen(tmp_path / "other") as opened:
        yield opened


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The export of a store with every kind of line."""
    with reopen(tmp_path_factory.mktemp("sample")) as store:
        for name in ("alice/trip", "deleted", "erased"):
            fill(store, name, name[:5])
        store.session("keys").add("sk-test-0123456789abcdefghij \u2028 \U0001f600 \x1b[31m")
        store.sessions.set("empty")
        store.sessions.delete("deleted")
        erase(store, prefix="erased")
        return exported(store)


def load(store, text, **options):
    return store.import_(io.StringIO(text), **options)


def as_text(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def test_every_kind_comes_back_with_its_history(store, other, tmp_path):
    fill(store)
    then = store.mark()
    store.session("alice/trip").files.write("lisbon/plan.md", "Cancelled")
    receipt = store.forget(prefix="alice", kind="trace")
    assert store.export(tmp_path / "out.jsonl") == other.import_(tmp_path / "out.jsonl").added == 13
    records = [line for line in export_lines(store) if line["kind"] in KINDS]
    assert {line["kind"] for line in records} == set(KINDS)
    assert all({"kind", "session", "role", "text"} <= set(line) for line in records)
    for one in (store, other):
        one.restore(receipt=receipt.id)
    for as_of in (None, then):
        assert other.records(as_of=as_of) == store.records(as_of=as_of)
        assert other.sessions.list(as_of=as_of) == store.sessions.list(as_of=as_of)
        hits = [
            [(h.id, h.score) for h in s.recall("where is lisbon", as_of=as_of)]
            for s in (store, other)
        ]
        assert dict(hits[0]).keys() == dict(hits[1]).keys()
    for record in store.records():
        assert other.history(record.id) == store.history(record.id)
    assert other.session("alice/trip").window() == store.session("alice/trip").window()
    assert (replace(other.stats(), space=store.space), other.check().ok) == (store.stats(), True)


def test_no_column_is_lost(store, other, folder):
    fill(store)
    store.forget(prefix="alice/trip/hotels")
    load(other, exported(store))
    for table in ("records", "sessions", "session_details", "audit"):
        columns = {row[1] for row in sql(folder, f"PRAGMA table_info({table})")}
        select = f"SELECT {', '.join(columns - {'version', 'session', 'change'})} FROM {table}"
        assert set(sql(other.location, select)) == set(sql(folder, select)) != set()


@pytest.mark.parametrize(
    "resave",
    [
        str.encode,
        lambda text: ("\ufeff" + text.replace("\n", "\r\n\r\n")).encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
        lambda text: (text + text).encode().rstrip(),
        lambda text: "\n".join(
            json.dumps(json.loads(line), indent=2, ensure_ascii=False) for line in text.splitlines()
        ).encode(),
    ],
    ids=["as written", "Notepad", "PowerShell", "unmarked", "UTF-32", "twice over", "jq"],
)
def test_an_export_restores_to_the_same_export(store, sample, resave):
    store.import_(io.BytesIO(resave(sample)), defer=True)
    assert exported(store) == sample


def test_a_dry_run_counts_and_a_second_import_adds_nothing(store, sample):
    preview = load(store, sample, dry_run=True)
    assert (store.records(), store.sessions.list(), store.audit()) == ([], [], [])
    assert load(store, sample, defer=True) == preview
    assert load(store, sample, defer=True).present == preview.added == 27


def changed(kind, /, **fields):
    def change(lines):
        next(line for line in reversed(lines) if line["kind"] == kind).update(fields)
        return as_text(lines)

    return change


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda lines: "", "empty or cut off"),
        (lambda lines: as_text(lines[:-1]), "cut off"),
        (lambda lines: as_text(lines[:5]) + as_text(lines), "line 6: .*cut off"),
        (lambda lines: as_text(lines[:9])[:-20], "line 9: It is not JSON"),
        (lambda lines: as_text(lines[1:]), "line 1: .*not the header"),
        (lambda lines: as_text([lines[0], [1]]), "line 2: It is not a JSON object"),
        (changed("header", version=2), "Upgrade Harkback"),
        (changed("message", text=None), "text is None"),
        (changed("message", text="\ud800"), "lone surrogate"),
        (changed("message", role="robot"), "role is 'robot'"),
        (changed("message", colour="red"), "no field 'colour'"),
        (changed("message", valid_from=None), "valid_from is missing"),
        (changed("message", valid_to="2001-01-01"), "overlap"),
        (changed("file", key="../x"), "segment"),
        (changed("qa", weight=0), "weight"),
        (changed("qa", details={"question": "q", "answer": "a", "score": 9}), "from 1 to 5"),
        (changed("session", session="a//b"), "segment"),
        (changed("audit", kind="poem"), "kind is 'poem'"),
    ],
)
def test_a_bad_export_is_refused_whole(store, sample, damage, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        load(store, damage([json.loads(line) for line in sample.splitlines()]))
    assert (len(export_lines(store)), store.stats().chunks) == (2, 0)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda text: text.encode().replace(b"sk-test", b"caf\xe9"), r"line \d\d: .*surrogate"),
        (lambda text: text.encode("utf-16")[:-1], "ends inside a character"),
        (lambda text: text.replace("\n", "\n\0\0\0\0", 1).encode(), "line 2: It is not JSON"),
    ],
    ids=["stray byte", "torn character", "zeroed"],
)
def test_an_export_with_damaged_bytes_is_refused_whole(store, sample, damage, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        store.import_(io.BytesIO(damage(sample)))
    assert len(export_lines(store)) == 2


def test_a_date_in_the_future_cannot_stop_a_used_spaces_clock(store, other):
    other.remember("from the future")
    store.remember("already here")
    with pytest.raises(InvalidInputError, match="in the future"):
        load(store, changed("memory", valid_from="2999-01-01")(export_lines(other)))


def test_a_later_export_brings_a_copy_up_to_date(store, other):
    files = store.session("s").files
    files.write("kept", "one")
    files.write("replaced", "one")
    load(other, first := exported(store))
    assert texts(other.recall("one")) == ["one", "one"]
    files.edit("kept", "one", "two")
    files.forget("replaced")
    files.write("replaced", "three")
    store.sessions.set("s", title="Named")
    result = load(other, exported(store))
    assert (result.added, result.updated, load(other, first).present) == (1, 2, 2)
    assert sorted(texts(other.recall("one"))) == ["three", "two"]
    assert (other.sessions.get("s").title, other.check().ok) == ("Named", True)


def test_a_session_deleted_at_the_source_keeps_its_title_in_a_live_copy(store, other):
    store.sessions.set("s", title="Named", chat_id="c")
    load(other, exported(store))
    store.sessions.rename("s", "Renamed")
    store.sessions.delete("s")
    load(other, exported(store))
    assert (other.sessions.get("s").title, other.sessions.active("c").name) == ("Named", "s")


def test_a_redacting_store_redacts_the_titles_in_an_export(store, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    store.sessions.set("s", title=f"token {secret}", metadata={"note": secret})
    with Store(tmp_path / "careful", embedder=WordEmbedder(), redact=True) as careful:
        load(careful, exported(store))
        assert careful.sessions.get("s").title.startswith("token ")
    assert left_on_disk(tmp_path / "careful", secret) == []


def test_merging_appends_and_refuses_to_give_one_key_two_records(store, other):
    for one, word in ((store, "theirs"), (other, "ours")):
        one.session("s").add_many([{"text": f"{word} 1"}, {"text": f"{word} 2"}])
    load(other, exported(store))
    assert texts(other.session("s").messages()) == ["ours 1", "ours 2", "theirs 1", "theirs 2"]
    store.remember("theirs", key="k")
    other.remember("ours", key="k")
    with pytest.raises(ConflictError, match="key 'k'"):
        load(other, exported(store))
    load(other, exported(store), prefix="old/")
    assert [(m.session, m.text) for m in other.memories.list()] == [
        ("default", "ours"),
        ("old/default", "theirs"),
    ]


def test_an_import_brings_back_nothing_forgotten_or_erased(store, location):
    fill(store, "gone", "narwhal")
    store.sessions.set("gone/untouched", title="narwhal")
    hidden = store.remember("hidden")
    text = exported(store)
    erase(store, prefix="gone")
    store.forget(session="default")
    result = load(store, text)
    assert (result.added, result.erased, result.forgotten) == (0, 13, 1)
    assert (store.sessions.list(), store.records(forgotten=True)) == ([], [hidden])
    assert left_on_disk(location, "narwhal", "gone") == []


@pytest.mark.local
def test_tombstones_are_salted_and_travel_with_export_and_backup(store, other, tmp_path):
    turn = [{"text": "a secret", "source_id": "tool:1"}]
    for one in (store, other):
        one.session("s").import_(turn)
        erase(one, prefix="s")
    ours, theirs = (set(sql(s.location, "SELECT digest FROM tombstones")) for s in (store, other))
    assert (len(ours), ours & theirs) == (3, set())
    assert "tool:1" not in exported(store)
    with reopen(tmp_path / "imported") as imported, reopen(store.backup(tmp_path / "b")) as copy:
        imported.remember("gives it a salt of its own", session="x")
        erase(imported, prefix="x")
        load(imported, exported(store, prefix="anything"))
        assert [s.session("new").import_(turn).erased for s in (imported, copy)] == [1, 1]


def test_a_failing_model_does_not_fail_an_import(location, sample, caplog):
    broken = WordEmbedder()
    broken.embed_documents = lambda texts: 1 / 0
    with Store(location, embedder=broken) as store:
        assert load(store, sample).added == 27
        assert store.recall("flights", mode="keyword")
    assert "harkback optimize" in caplog.text


def test_export_and_backup_never_overwrite(store, folder, tmp_path):
    (precious := tmp_path / "precious").write_text("mine")
    for write in (store.export, store.backup):
        for path in (precious, tmp_path, folder / "harkback.db", "", 7):
            with pytest.raises(InvalidInputError):
                write(path)
    assert precious.read_text() == "mine"


BUSY_WRITER = """
    import itertools, sys
    from tests.support.stores import reopen

    with reopen(sys.argv[1]) as store:
        for n in itertools.count():
            store.session("s").add_many({"text": f"{n} {half}"} for half in "ab")
            print(n, flush=True)
"""


def test_a_backup_is_consistent_while_another_process_writes(store, folder, tmp_path):
    with reopen(folder, space="tenant", index="lancedb") as tenant:
        tenant.remember("in another space")
        assert tenant.optimize().indexed_vectors == 1
    writer, acknowledged = python(BUSY_WRITER, folder, stdin=subprocess.DEVNULL), []
    try:
        for number in range(3):
            acknowledged.append(int(writer.stdout.readline()))
            store.backup(tmp_path / str(number))
        assert writer.poll() is None
    finally:
        writer.kill()
        writer.communicate()
    for number, last in enumerate(acknowledged):
        with reopen(tmp_path / str(number)) as copy:
            found = texts(copy.session("s").messages())
            assert found == [
                f"{n} {half}" for n in range(max(len(found) // 2, last + 1)) for half in "ab"
            ]
            assert copy.check().problems == []
    with reopen(tmp_path / "0", space="tenant", index="lancedb") as copy:
        hits = copy.recall("another space", mode="vector")
        assert (texts(hits), hits.notes) == (["in another space"], [])
    assert sql(tmp_path / "0", "PRAGMA journal_mode") == [("wal",)]
