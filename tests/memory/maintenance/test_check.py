import shutil

import pytest

from harkback.indexes.columns.segment import LAYOUT
from tests.support.stores import erase, exported, fill, reopen, sql

FIRST_CHUNK = "chunk = (SELECT min(chunk) FROM chunks)"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    with reopen(folder) as store, reopen(folder, space="other") as other:
        fill(store)
        other.remember("elsewhere")
        assert store.check(repair=True).to_dict() == {
            "ok": True,
            "versions": 19,
            "problems": [],
            "repaired": [],
        }
        return folder, exported(store), found(store)


@pytest.fixture
def copy(sound, folder):
    return shutil.copytree(sound[0], folder)


def found(store):
    searches = [{"mode": "keyword"}, {"mode": "vector"}, {"tags": "lisbon"}]
    return [{hit.id for hit in store.recall("book lisbon", k=50, **how)} for how in searches]


def overwrite(folder, old, new):
    path = folder / "harkback.db"
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "part"),
    [
        (
            f"INSERT INTO segments VALUES (1, 0, 0, {LAYOUT}, '1-lost', 1, 1, 1, 1, 1, 1)",
            "keywords",
        ),
        (f"DELETE FROM chunks WHERE {FIRST_CHUNK}", "chunks"),
        (f"UPDATE chunks SET terms = 'wrong' WHERE {FIRST_CHUNK}", "chunks"),
        (f"UPDATE chunks SET terms = CAST(x'ff' AS TEXT) WHERE {FIRST_CHUNK}", "chunks"),
        (f"DELETE FROM vectors WHERE {FIRST_CHUNK}", "chunks"),
        (f"UPDATE vectors SET vector = x'0000' WHERE {FIRST_CHUNK}", "chunks"),
        (
            f"UPDATE vectors SET vector = unhex(printf('%.1024c', 'f')) WHERE {FIRST_CHUNK}",
            "chunks",
        ),
        ("UPDATE records SET facets = ''", "chunks"),
        ("INSERT INTO pending_vectors VALUES (7, 1, 0)", "vectors"),
        ("UPDATE spaces SET terms = 0 WHERE name = 'other'", "counters"),
        ("UPDATE spaces SET next_key = next_key - 5, change = 1", "counters"),
    ],
)
def test_damage_to_what_is_derived_is_found_and_repaired(sound, copy, damage, part):
    sql(copy, damage)
    with reopen(copy) as store:
        report = store.check()
        assert part in [problem.part for problem in report.problems]
        assert all(problem.repairable for problem in report.problems)
        after = store.check(repair=True)
        assert (after.ok, after.repaired) == (True, report.problems)
        store.optimize()
        assert (exported(store), found(store)) == sound[1:]
        store.remember("and it can be written again")


@pytest.mark.parametrize("new", [b"Flights to lisbOn", b"Flights to lisb\xffn"])
def test_a_changed_byte_of_text_is_reported_and_never_papered_over(copy, new):
    overwrite(copy, b"Flights to lisbon", new)
    with reopen(copy) as store:
        (problem,) = store.check(repair=True).problems
        assert (problem.part, problem.repairable) == ("records", False)
        erase(store, id=problem.message.split()[2])
        assert store.check().ok


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("UPDATE records SET metadata = '{' WHERE kind = 'trace'", "is damaged"),
        ("UPDATE session_details SET metadata = '{'", "details cannot be read"),
        ("UPDATE records SET valid_to = NULL WHERE kind = 'qa'", "overlap"),
        ("DELETE FROM sessions WHERE name LIKE '%hotels'", "without a session"),
    ],
)
def test_damage_to_records_is_reported(copy, damage, complaint):
    sql(copy, damage)
    with reopen(copy) as store:
        report = store.check(repair=True)
    assert not report.ok
    assert any(complaint in problem.message for problem in report.problems)


def test_repair_does_not_write_to_a_database_with_a_lost_page(copy):
    ((page,),) = sql(copy, "SELECT rootpage FROM sqlite_schema WHERE name = 'records'")
    with (copy / "harkback.db").open("r+b") as file:
        file.seek((page - 1) * 8192)
        file.write(bytes(8192))
    before = (copy / "harkback.db").read_bytes()
    with reopen(copy) as store:
        report = store.check(repair=True)
    assert (report.ok, report.repaired, report.problems[0].part) == (False, [], "database")
    assert (copy / "harkback.db").read_bytes() == before


def test_a_damaged_vector_index_is_found_and_rebuilt(sound, copy):
    with reopen(copy, index="lancedb") as store:
        size = store.optimize().indexed_vectors
    for file in (copy / "vectors").rglob("data/*.lance"):
        file.write_bytes(b"")
    with reopen(copy, index="lancedb") as store:
        report = store.check(repair=True)
        assert (report.ok, [problem.part for problem in report.repaired]) == (
            True,
            ["vector_index"],
        )
        assert (store.optimize().indexed_vectors, found(store)) == (size, sound[2])
