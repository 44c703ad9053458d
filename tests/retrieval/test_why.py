import pytest

from tests.support import texts


@pytest.fixture
def record(any_store):
    any_store.session("alice/shop").add_many({"text": f"kettle kettle shop{n}"} for n in range(3))
    return any_store.session("alice/home").add(
        "the old kettle in the back kitchen", at="2024-01-01"
    )


@pytest.mark.parametrize(
    ("arguments", "stage", "says"),
    [
        ({}, "returned", "rank 4"),
        ({"prefix": ["bob", "eve"]}, "scope", "under 'bob' or under 'eve'"),
        ({"session": "alice"}, "scope", "not 'alice'"),
        ({"role": "user", "since": "2025-01-01"}, "filter", "`since`"),
        ({"as_of": "2001-01-01"}, "not_current", "2001-01-01"),
        ({"query": "teapot", "mode": "keyword"}, "no_match", "no word"),
    ],
)
def test_the_stage_that_lost_a_record(any_store, record, arguments, stage, says):
    diagnosis = any_store.why(**{"query": "kettle", "id": record.id} | arguments)
    assert diagnosis.stage == stage
    assert says in diagnosis.reason


def test_outranked_says_by_what(any_store, record):
    diagnosis = any_store.why("kettle", record.id, k=2)
    assert (diagnosis.stage, diagnosis.rank) == ("outranked", 4)
    assert texts(diagnosis.outranked_by) == texts(any_store.recall("kettle", k=2))
    assert diagnosis.explanation.legs["keyword"].rank == 4
    assert diagnosis.outranked_by[0].explanation.fused > diagnosis.explanation.fused


def test_forgotten_expired_pending_and_unknown(any_store, record):
    any_store.forget(id=record.id)
    expired = any_store.remember("kettle sale", expires_at="2001-01-01")
    pending = any_store.session("late").add("teapot", defer=True)
    ids = [record.id, expired.id, pending.id, "0" * 16]
    stages = [any_store.why("kettle", id).stage for id in ids]
    assert stages == ["forgotten", "expired", "vector_pending", "unknown"]
