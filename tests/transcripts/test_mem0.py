"""Importing mem0's files. `interfaces/mem0/test_against_mem0.py` imports what mem0 itself wrote."""

import gzip
import io
import itertools
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from harkback import Store, import_transcripts
from harkback.interfaces.mem0 import Memory
from tests.support import WordEmbedder, snapshot
from tests.support.mem0 import changes, keep, texts, write_history

pytestmark = pytest.mark.local  # A server has no route for these imports.

TEA, CELLO, GONE = (f"5e1f0c9a-7b3d-4c2e-9a10-6d8b2f4e7c0{n}" for n in range(3))
JAN, FEB, MAR, APR = (f"2025-0{month}-01T09:30:00.250000+00:00" for month in (1, 2, 3, 4))
ITEMS = [
    {
        "id": TEA,
        "memory": "Likes white tea",
        "metadata": {"topic": "drinks", "cups": 2**60 + 1},
        "created_at": JAN,
        "updated_at": MAR,
        "user_id": "alice",
        "attributed_to": "user",
        "expiration_date": "2999-01-01",
    },
    {
        "id": CELLO,
        "memory": "Plays the cello",
        "metadata": None,
        "created_at": FEB,
        "updated_at": FEB,
        "user_id": "a/b",
        "agent_id": "tutor",
        "actor_id": "Al",
        "role": "user",
    },
]
TEA_CHANGES = [
    ("ADD", None, "Likes green tea"),
    ("UPDATE", "Likes green tea", "Likes black tea"),
    ("UPDATE", "Likes black tea", "Likes white tea"),
]


def event(id, name, old, new, created, updated, **more):
    fields = {"memory_id": id, "event": name, "old_memory": old, "new_memory": new}
    return fields | {"created_at": created, "updated_at": updated, **more}


EVENTS = [
    event(TEA, *TEA_CHANGES[0], JAN, None),
    event(GONE, "ADD", None, "Lives in Leeds", JAN, JAN),
    event(CELLO, "ADD", None, "Plays the cello", FEB, FEB, actor_id="Al", role="user"),
    event(TEA, *TEA_CHANGES[1], JAN, FEB),
    event(TEA, *TEA_CHANGES[2], JAN, MAR),
    event(GONE, "DELETE", "Lives in Leeds", None, JAN, MAR),
]


def migration_record(item):
    payload = {name: value for name, value in item.items() if name not in ("memory", "metadata")}
    metadata = item["metadata"] or {}
    record = dict(item, source="python_oss_qdrant")
    record.pop("attributed_to", None)
    if expiry := record.pop("expiration_date", None):
        record["metadata"] = metadata | {"expiration_date": expiry}
    return record | {"source_payload": payload | metadata | {"data": item["memory"]}}


MIGRATION = {
    "version": 1,
    "kind": "mem0_oss_qdrant_export",
    "source": {"vector_store": "qdrant"},
    "record_count": 2,
    "records": [migration_record(item) for item in ITEMS],
}


@pytest.fixture
def memory(store):
    return Memory(store)


@pytest.fixture
def files(tmp_path):
    (folder := tmp_path / "mem0").mkdir()
    (folder / "all.json").write_text(json.dumps({"results": ITEMS}))
    return folder / "all.json", write_history(folder / "history.db", EVENTS)


def fields(item):
    return {name: value for name, value in item.items() if name not in ("hash", "score")}


def remarks(report):
    return " ".join(str(remark) for remark in report.errors + report.skipped)


def state(store):
    store.export(export := io.StringIO())
    return export.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        ITEMS,
        {"results": ITEMS},
        {"memories": ITEMS},
        MIGRATION,
        {"alice": {"results": ITEMS[:1]}, "a/b": ITEMS[1:], "nobody": []},
        "\n".join(json.dumps({"results": [item]}) for item in ITEMS),
        json.dumps(ITEMS, indent=2).encode("utf-16"),
    ],
    ids=["list", "results", "memories", "migration", "by user", "lines", "utf-16"],
)
def test_each_shape_reads_back_through_the_adapter(load, memory, store, content):
    report = load(content)
    assert (report.added, report.files, report.skipped) == (2, 1, [])
    assert report.sessions == ["mem0/a%2Fb/tutor/-", "mem0/alice/-/-"]
    assert [fields(memory.get(item["id"])) for item in ITEMS] == ITEMS
    assert texts(memory.search("tea cello", agent_id="tutor")) == ["Plays the cello"]
    (hit,) = store.recall("tea", prefix="mem0/alice", mode="vector")
    assert (hit.at.isoformat(), hit.stored_at.isoformat()) == (JAN, MAR)
    before = state(store)
    assert (load(content).present, load(ITEMS).present, state(store)) == (2, 2, before)


@pytest.mark.parametrize("runs", [[[0, 1]], [[1, 0]], [[0], [1]], [[1], [0]]], ids=str)
def test_history_and_owners_join_in_any_order(store, memory, files, runs):
    for run in runs:
        assert not import_transcripts(store, [files[number] for number in run]).errors
        store.recall("tea")  # So that there is a cache to go stale.
    assert [fields(memory.get(item["id"])) for item in ITEMS] == ITEMS
    assert changes(memory.history(TEA)) == TEA_CHANGES
    assert [event["updated_at"] for event in memory.history(TEA)] == [JAN, FEB, MAR]
    assert memory.get(GONE) is None
    assert [(e["event"], e["updated_at"]) for e in memory.history(GONE)] == [
        ("ADD", JAN),
        ("DELETE", MAR),
    ]
    assert [hit.text for hit in store.recall("tea")] == ["Likes white tea", "Plays the cello"]
    past = store.recall("tea", prefix="mem0/alice", as_of="2025-02-15")
    assert [hit.text for hit in past] == ["Likes black tea"]
    before = state(store)
    report = import_transcripts(store, files)
    assert (report.present, state(store)) == (3, before)
    assert store.check().ok


def test_what_has_no_owner_is_said_and_is_in_no_search(store, memory, files):
    report = import_transcripts(store, files[1])
    assert report.added == 3
    assert "Memories without an owner: 2. They are in mem0/-/-/-" in remarks(report)
    assert "Deleted memories without an owner: 1" in remarks(report)
    assert memory.get(TEA)["memory"] == "Likes white tea"
    assert memory.search("tea", user_id="-") == memory.get_all(user_id="alice") == {"results": []}
    assert import_transcripts(store, files[0]).updated == 2
    assert not store.records(prefix="mem0/-")


def test_erasing_a_user_leaves_nothing_of_what_was_first_unowned(folder, files):
    with Store(folder, embedder=WordEmbedder(), index="lancedb") as store:
        for file in reversed(files):
            import_transcripts(store, file)
            store.optimize()
        assert store.erase(store.plan_erase(prefix="mem0/alice").token).complete
        assert import_transcripts(store, files).erased == 1
    left = b"".join(snapshot(folder).values())
    assert b"cello" in left
    assert not any(word in left for word in (b"green", b"black", b"white", TEA.encode()))


def test_what_was_deleted_or_edited_here_stays_so(store, memory, files):
    import_transcripts(store, files[0])
    memory.delete(CELLO)
    memory.update(TEA, "Likes coffee")
    report = import_transcripts(store, files)
    assert (report.forgotten, memory.get(CELLO)) == (1, None)
    assert changes(memory.history(TEA)) == [
        *TEA_CHANGES,
        ("UPDATE", "Likes white tea", "Likes coffee"),
    ]


def test_erased_old_versions_do_not_come_back(store, memory, files):
    import_transcripts(store, files)
    memory.update(TEA, "Likes coffee")
    store.erase(store.plan_erase(TEA, old_versions=True).token)
    assert "earlier texts are left out" in remarks(import_transcripts(store, files))
    assert changes(memory.history(TEA)) == [("ADD", None, "Likes coffee")]


def test_later_files_bring_mem0s_later_changes(load, store, memory, files):
    import_transcripts(store, files)
    store.memories.pin(CELLO)
    now = datetime.now(UTC).isoformat()
    later = [
        event(TEA, "DELETE", "Likes white tea", None, None, None),
        event(CELLO, "UPDATE", "Plays the cello", "Plays the viola", FEB, now),
    ]
    assert import_transcripts(store, write_history(files[1], later)).updated == 2
    assert memory.get(TEA) is None
    assert texts(memory.get_all(user_id="a/b")) == ["Plays the viola"]
    newest = ITEMS[1] | {"memory": "Plays the viola", "updated_at": now, "metadata": {"grade": 3}}
    assert load([newest]).updated == 1
    assert fields(memory.get(CELLO)) == newest
    assert store.memories.get(CELLO).pinned
    assert import_transcripts(store, files).updated == 0


def test_secrets_are_redacted_in_every_version(load, store, files):
    secret = "postgres://app:hunter22@db/shop"
    owner = f"ghp_{'aB3xZ9' * 6}"
    item = ITEMS[0] | {"memory": secret, "metadata": {"password": "sw0rdfish!"}, "user_id": owner}
    files[0].write_text(json.dumps([item]))
    log = [
        event(TEA, "ADD", None, f"Was {secret}", JAN, JAN),
        event(TEA, "UPDATE", "", secret, JAN, MAR),
    ]
    write_history(database := files[1].with_name("other.db"), log)
    assert import_transcripts(store, [files[0], database]).redacted == 3
    assert "hunter22" not in state(store)
    assert "sw0rdfish" not in state(store)
    assert Memory(store).get_all(user_id=owner)["results"][0]["user_id"] == owner
    again = import_transcripts(store, [database, files[0]])
    assert (again.present, again.redacted) == (1, 0)
    assert load([item | {"id": GONE}], redact=False).redacted == 0
    assert "hunter22" in state(store)


def test_the_source_is_neither_changed_nor_locked(store, memory, files):
    before = snapshot(files[1].parent)
    assert import_transcripts(store, files[1].parent, dry_run=True).added == 3
    assert (store.records(), snapshot(files[1].parent)) == ([], before)
    with closing(sqlite3.connect(files[1], isolation_level=None)) as running:
        running.execute("PRAGMA journal_mode = WAL")
        running.execute("UPDATE history SET new_memory = 'Lives in Hull' WHERE rowid = 2")
        running.execute("BEGIN EXCLUSIVE")
        before = snapshot(files[1].parent)
        assert not import_transcripts(store, files[1]).errors
        assert snapshot(files[1].parent) == before
    assert memory.history(GONE)[0]["new_memory"] == "Lives in Hull"


def test_history_is_told_by_content_even_packed_or_as_json(load, store, memory, files):
    assert load(gzip.compress(files[1].read_bytes()), "backup.gz").added == 3
    assert import_transcripts(store, io.BytesIO(files[1].read_bytes())).present == 3
    assert load(EVENTS).present == 3
    assert "damaged" in remarks(load(files[1].read_bytes()[:4500], "cut", errors=1))


def test_a_prefix_is_the_adapters(load, store, memory):
    load(ITEMS, prefix="app")
    assert texts(Memory(store, prefix="app").get_all(user_id="alice")) == ["Likes white tea"]
    assert "under another prefix" in remarks(load([ITEMS[0] | {"updated_at": APR}]))
    assert memory.get(TEA) is None
    assert len(store.history(TEA)) == 1


def test_no_file_takes_another_owners_memory(load, memory):
    load(ITEMS)
    theirs = ITEMS[0] | {"user_id": "bob", "updated_at": APR}
    assert "Another owner's memory has its id" in remarks(load([theirs], errors=1))
    load(
        [
            ITEMS[1] | {"id": 1, "metadata": {"run_id": "r"}},
            ITEMS[0] | {"id": 2, "user_id": " alice"},
        ]
    )
    assert "run_id" not in memory.get(1)
    assert [fields(item) for item in memory.get_all(user_id="alice")["results"]] == ITEMS[:1]


def test_what_is_not_understood_gets_a_remark_and_the_rest_is_imported(load, memory):
    odd = [
        ITEMS[0] | {"categories": ["food"], "expiration_date": "soon"},
        ITEMS[1] | {"memory": " "},
        ITEMS[1] | {"user_id": ["a"]},
        ITEMS[1] | {"metadata": "none"},
        {"memory": "No id"},
        5,
    ]
    report = load({"results": odd, "count": 9, "relations": [{"source": "alice"}]}, errors=5)
    for said in ("'categories' (1)", "'soon' is not a date", "6 of 9", "relations", "number 6"):
        assert said in remarks(report)
    assert (report.added, memory.get(TEA)["metadata"]["categories"]) == (1, ["food"])
    assert "unknown types" in remarks(load([EVENTS[0] | {"event": "MERGE"}]))
    assert "no memories" in remarks(load({"results": []}))
    page = [ITEMS[1] | {"id": number} for number in range(20)]
    assert "stops by default" in remarks(load({"results": page}))


PAGE = [ITEMS[1] | {"id": number} for number in range(20)]


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ({"dan": {"results": PAGE}, "eve": {"results": []}}, "under 'dan' holds 20 memories"),
        ({"dan": PAGE}, "under 'dan' holds 20 memories"),
        ([{"results": PAGE}], "holds 20 memories"),
        (PAGE, "holds 20 memories"),
        ({"dan": {"results": ITEMS, "count": 9}}, "under 'dan' holds 2 of 9"),
        ({"dan": {"results": ITEMS, "relations": [{"source": "dan"}]}}, "graph"),
        ({"results": ITEMS, "carol": [{"text": "Likes tea"}]}, "under 'carol' is not memories"),
    ],
)
def test_what_a_file_lacks_is_reported_once_at_any_depth(load, saved, said):
    (remark,) = load(saved).skipped
    assert said in str(remark)


def test_twenty_users_or_a_whole_list_of_twenty_are_not_cut_off(load):
    assert not load([{"results": [item]} for item in PAGE]).skipped
    assert not load({"dan": {"results": PAGE, "count": 20}}).skipped


@pytest.mark.parametrize("first", ["memories", "results", "memory"])
@pytest.mark.parametrize("second", ["carol", "records", "relations", "count"])
def test_a_user_may_have_the_name_of_a_field(load, first, second):
    report = load({first: ITEMS[:1], second: ITEMS[1:], "dan": {"results": PAGE[:1]}})
    assert (report.added, report.skipped) == (3, [])


def test_a_bad_time_gives_way_to_the_memorys_other_time(load, memory):
    for saved in ([ITEMS[0] | {"created_at": "then"}], [EVENTS[2] | {"created_at": "then"}]):
        assert "Such memories take their other time" in remarks(load(saved, errors=1))
    assert [memory.get(id)["created_at"] for id in (TEA, CELLO)] == [MAR, FEB]


def test_missing_and_future_times_import_once_and_leave_the_clock_alone(load, store, memory):
    times = [None, "2999-01-01T00:00:00+00:00", "1950-01-01T00:00:00+00:00"]
    items = [
        ITEMS[1] | {"id": number, "created_at": created, "updated_at": None}
        for number, created in enumerate(times)
    ]
    assert (load(items).added, load(items).present) == (3, 3)
    assert [memory.get(number)["created_at"] for number in (1, 2)] == times[1:]
    assert store.mark().year < 2999


def test_the_adapters_own_listing_can_be_imported(load, store, memory, tmp_path):
    id = keep(memory, "Likes tea", user_id="alice", metadata={"n": 1})
    listing = memory.get_all(user_id="alice")
    assert load(listing).present == 1
    with Store(tmp_path / "other", embedder=WordEmbedder()) as other:
        import_transcripts(other, io.StringIO(json.dumps(listing)))
        assert Memory(other).get(id) == memory.get(id)


def test_many_memories_take_several_transactions(load, memory):
    users = itertools.cycle("abc")
    items = [{"id": n, "memory": f"Fact {n}", "user_id": next(users)} for n in range(510)]
    assert load(items, defer=True).added == 510
    assert len(memory.get_all(user_id="c", limit=1000)["results"]) == 170
