import io
import json
import subprocess
from contextlib import closing

import apsw
import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError, Store
from harkback.memory.deleting import scrubbing
from tests.support import WordEmbedder, output_of, python, texts
from tests.support.stores import erase, exported, fill, left_on_disk, long_read, reopen, sql

MARKER = "quokka7431zebu"


def vectors(location):
    return {blob for (blob,) in sql(location, "SELECT vector FROM vectors")}


def test_no_file_holds_the_text_its_terms_or_its_vectors(any_store, folder, index):
    fill(any_store, "bob", "porto")
    bobs, kept = exported(any_store, prefix="bob"), vectors(folder)
    fill(any_store, f"alice/{MARKER}", MARKER)
    any_store.forget(prefix="alice", kind="qa")
    any_store.optimize()
    any_store.session("alice").add(f"{MARKER} is only in the log, with no vector", defer=True)
    needles = [MARKER, MARKER[-8:], "alice", *(vectors(folder) - kept)]
    assert len(left_on_disk(folder, *needles)) == len(needles) > 15
    entry = erase(any_store, prefix="alice")
    assert (entry.complete, entry.notes, entry.sessions) == (True, [], 3)
    assert left_on_disk(folder, *needles) == []
    assert any_store.audit()[0] == entry
    assert exported(any_store, prefix="bob").startswith(bobs.removesuffix('{"kind": "end"}\n'))
    assert any_store.recall("porto flights", k=1, role="tool")[0].text == "Flights to porto"
    assert any_store.check().problems == []
    stats = any_store.optimize()
    assert stats.indexed_vectors == (index == "lancedb") * stats.vectors


def test_a_stale_copy_in_unused_space_goes_too(store, folder):
    """Some versions of SQLite leave one behind when they move a row between pages."""
    store.session("s").add(MARKER)
    sql(
        folder,
        "PRAGMA secure_delete = OFF; CREATE TABLE moved AS SELECT text FROM records; "
        "INSERT INTO moved VALUES ('a neighbour'); DELETE FROM moved WHERE rowid = 1",
    )
    erase(store, prefix="s")
    assert left_on_disk(folder, MARKER, "a neighbour") == ["a neighbour"]


def test_erasing_one_message_reaches_snapshots_and_one_delegation_its_child(store, location):
    chat = store.session("s")
    ids = [chat.add(MARKER).id, chat.delegations.create(MARKER, to_tier="small").id]
    chat.add("harmless")
    snapshot = chat.snapshots.save()
    erase(store, id=ids)
    assert left_on_disk(location, MARKER) == []
    assert texts(chat.snapshots.read(snapshot.id)) == ["harmless"]


WARM_READER = """
    import sys
    from tests.support.stores import reopen

    with reopen(sys.argv[1], index=sys.argv[2]) as store:
        for query in sys.stdin:
            modes = ("hybrid", "keyword", "vector")
            hits = [hit for mode in modes for hit in store.recall(query, mode=mode)]
            print(sum(query.strip() in hit.text for hit in hits), flush=True)
"""


def test_two_warm_processes_lose_an_erased_marker(location):
    def ask_both():
        for reader in readers:
            print(MARKER, file=reader.stdin, flush=True)
        return [reader.stdout.readline().strip() for reader in readers]

    with reopen(location, index="lancedb") as store:
        store.session("a").add(f"the code is {MARKER}")
        store.session("b").add("something else")
        store.optimize()
        readers = [
            python(WARM_READER, location, i, stdin=subprocess.PIPE) for i in ("auto", "lancedb")
        ]
        try:
            assert ask_both() == ["3", "3"]
            assert erase(store, prefix="a").complete
            assert ask_both() == ["0", "0"]
            assert left_on_disk(location, MARKER) == []
        finally:
            for reader in readers:
                reader.kill()
                reader.communicate()


def test_a_token_is_good_for_what_its_plan_showed_and_nothing_else(store, location, tmp_path):
    chat = store.session("a")
    chat.add("shown")
    stale = store.plan_erase(prefix="a").token
    chat.add("not shown")
    plan = store.plan_erase(prefix="a")
    store.session("b").add("beside the point")
    store.forget(prefix="a")
    widened = (
        plan.token.rpartition(".")[0] + "." + store.plan_erase(everything=True).token.split(".")[2]
    )
    with reopen(location, space="other") as space, reopen(tmp_path / "twin") as twin:
        twin.session("a").add_many([{"text": "shown"}, {"text": "not shown"}])
        for where, token in [
            (store, stale),
            (store, widened),
            (space, plan.token),
            (twin, plan.token),
        ]:
            with pytest.raises(ConflictError, match="plan again"):
                where.erase(token)
    for token in ("", "yes", "a.b.c", "a.b.e30", "a.b.W10", plan.token[:-3], plan, None):
        with pytest.raises(InvalidInputError, match="no plan gave"):
            store.erase(token)
    assert len(store.records(forgotten=True)) == 2
    with reopen(location) as later:
        assert later.erase(plan.token).records == 2
    chat.add("written since")
    with pytest.raises(ConflictError, match="carried out"):
        store.erase(plan.token)
    assert texts(store.records()) == ["written since", "beside the point"]


CRASHING_ERASER = """
    import os, sys
    from harkback.memory.deleting import erasing, scrubbing
    from harkback.storage.sqlite.database import SqliteDatabase
    from tests.support.stores import erase, reopen

    for folder, owner, step in zip(
        sys.argv[1:],
        (erasing, scrubbing, SqliteDatabase),
        ("add_entry", "purge_indexes", "purge_old_snapshots"),
    ):
        if os.fork() == 0:
            setattr(owner, step, lambda *_, **__: os._exit(9))
            erase(reopen(folder), prefix="a")
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.posix
def test_a_crash_erases_nothing_or_is_finished_by_the_next_to_open(tmp_path):
    uncommitted, *committed = folders = [tmp_path / name for name in "xyz"]
    for folder in folders:
        with reopen(folder) as store:
            store.session("a").add(MARKER)
        (folder / "vectors" / "1-0").mkdir(parents=True)
        (folder / "vectors" / "1-0" / "data").write_text("an old index")
    assert output_of(python(CRASHING_ERASER, *folders)).split() == ["9"] * 3
    with reopen(uncommitted) as store:
        assert (texts(store.recall(MARKER)), store.audit()) == ([MARKER], [])
    for folder in committed:
        assert left_on_disk(folder, MARKER) == [MARKER]
        with reopen(folder, space="any") as other, reopen(folder) as store:
            assert left_on_disk(folder, MARKER, "an old index") == []
            assert (store.records(), store.audit()[0].complete, other.check().ok) == (
                [],
                True,
                True,
            )


@pytest.mark.parametrize("finish", ["retry", "optimize", "repair", "close"])
def test_a_reader_delays_erasure_and_it_says_so(store, folder, tmp_path, monkeypatch, finish):
    monkeypatch.setattr(scrubbing, "READER_WAIT_SECONDS", 0.02)
    store.session("a").add(MARKER)
    token = store.plan_erase(prefix="a").token
    with long_read(folder):
        entry = store.erase(token)
        assert (entry.complete, store.audit()[0].complete) == (False, False)
        assert "A reader" in entry.notes[0]
        assert (store.recall(MARKER), left_on_disk(folder, MARKER)) == ([], [MARKER])
        assert [problem.part for problem in store.check().problems] == ["erasure"]
        assert left_on_disk(store.backup(tmp_path / "copy"), MARKER) == []
    with reopen(tmp_path / "copy") as copy:
        assert copy.check().ok
    with closing(apsw.Connection(str(folder / "harkback.db"))) as idle:
        idle.execute("SELECT 1 FROM records").fetchall()  # So that closing is not the last to.
        {
            "retry": lambda: store.erase(token),
            "optimize": store.optimize,
            "repair": lambda: store.check(repair=True),
            "close": store.close,
        }[finish]()
        assert left_on_disk(folder, MARKER) == []
    assert sql(folder, "SELECT steps_left FROM audit") == [(0,)]


def test_a_vector_that_arrives_after_its_erasure_is_dropped(store, location):
    class Slow(WordEmbedder):
        def embed_documents(self, texts):
            erase(store, prefix="a")
            return super().embed_documents(texts)

    with Store(location, embedder=Slow()) as writer:
        writer.session("a").add(MARKER)
    assert (vectors(location), store.check().ok) == (set(), True)


def test_age_takes_the_sessions_that_it_empties(store, location):
    store.sessions.set("old", title=MARKER)
    store.session("old").add("ancient", at="2001-01-01")
    store.session("mixed").add_many([{"text": "ancient", "at": "2001-01-01"}, {"text": "new"}])
    store.sessions.set("just made", title="Empty so far")
    plan = store.plan_erase(older_than="52w")
    assert (plan.records, plan.sessions, plan.whole_sessions) == (2, ["mixed", "old"], ["old"])
    store.erase(plan.token)
    assert [session.name for session in store.sessions.list()] == ["just made", "mixed"]
    assert left_on_disk(location, MARKER, "ancient") == []


def test_old_versions_go_by_when_they_were_replaced(store, location):
    store.sessions.set("default", title=f"{MARKER} title")
    id = store.remember(MARKER, key="k").id
    old_export = exported(store)
    store.sessions.rename("default", "Plain")
    store.remember("second", key="k", at="2001-01-01")
    cutoff = store.mark()
    store.remember("third", key="k", at="2001-01-01")
    assert erase(store, old_versions=True, before=cutoff).versions == 1
    assert store.import_(io.StringIO(old_export)).present == 1
    assert [version.record.text for version in store.history(id)] == ["second", "third"]
    assert (left_on_disk(location, MARKER), store.sessions.get("default").title) == ([], "Plain")


def test_rewritten_records_take_under_twice_a_fresh_stores_space(tmp_path):
    """500 records in 50 versions. They arrive by import, which is one commit and not 25,000."""
    with reopen(tmp_path / "fresh") as fresh, reopen(tmp_path / "worn") as worn:
        worn.import_(io.StringIO("".join(rewritten(500, 50))), defer=True)
        fresh.import_(io.StringIO("".join(rewritten(500, 1))), defer=True)
        fresh.optimize()
        assert erase(worn, old_versions=True).versions == 500 * 49
        assert worn.optimize().to_dict() == fresh.stats().to_dict()
        assert size(worn.location) < 1.2 * size(fresh.location)


def rewritten(records, versions):
    yield '{"kind": "header", "format": "harkback", "version": 1}\n'
    time = "2024-01-01T00:00:{:02}Z".format
    for n in range(records):
        *history, newest = [
            {
                "text": f"fact {n} {v}",
                "type": "fact",
                "at": time(v),
                "valid_from": time(v),
                "valid_to": time(v + 1),
            }
            for v in range(50 - versions, 50)
        ]
        record = {"kind": "memory", "id": f"m{n}", "session": "s", "history": history}
        yield json.dumps(record | newest | {"valid_to": None}) + "\n"
    yield '{"kind": "end"}\n'


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_one_plan_takes_any_number_of_ids(store):
    *ids, kept = [m.id for m in store.session("s").add_many([{"text": "x"}] * 600, defer=True)]
    assert store.restore(store.forget(ids).ids).records == 599
    assert erase(store, id=set(ids)).records == 599
    assert [record.id for record in store.records()] == [kept]


def test_a_mistyped_id_does_not_pass_for_one_without_old_versions(store):
    id = store.remember("only version").id
    assert store.plan_erase(id, old_versions=True, before="2001-01-01").versions == 0
    with pytest.raises(NotFoundError, match="'typo'"):
        store.plan_erase([id, "typo"], old_versions=True)


def test_a_record_that_had_only_old_versions_stays_out(store, location):
    files = store.session("s").files
    files.write("plan", MARKER)
    old_export = exported(store)
    for _ in range(2):
        files.forget("plan")
        files.write("plan", "rewritten")
    files.forget("plan")
    erase(store, old_versions=True)
    assert store.import_(io.StringIO(old_export)).erased == 1
    assert left_on_disk(location, MARKER) == []
