"""Choosing what to forget, restore or erase with `where`."""

import math
import random

import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError
from tests.support import texts
from tests.support.stores import erase, left_on_disk, reopen
from tests.support.where import accepts, random_metadata, random_where


def test_it_selects_what_a_plain_reading_does(store):
    rng, compared = random.Random(1), 0
    notes = [{"text": f"n{n}", "metadata": random_metadata(rng)} for n in range(60)]
    every = store.remember_many(notes, session="ann")
    store.remember_many(notes, session="bob")
    while compared < 25:
        where = random_where(rng, [record.metadata for record in every])
        if any(empty in str(where) for empty in ("in': []", "contains': ''")):
            continue
        wanted = [record.id for record in every if accepts(where, record.metadata)]
        assert store.plan_erase(prefix="ann", where=where).ids == wanted
        assert store.forget(prefix="ann", where=where).ids == wanted
        assert len(store.records(forgotten=True, where=where, limit=None)) == len(wanted)
        assert store.restore(everything=True, where=where).ids == wanted
        compared += bool(wanted)


def test_a_plan_carries_it_exactly_to_another_store_object(store, location):
    for name, number in {"kept-one": 2**64, "erased-one": 2**64 + 1}.items():
        store.session("ann").add(name, metadata={"order": {"id": number}})
    where = {"order.id": {"$gt": 2**64, "$lt": math.inf, "$nin": {"é\0"}}}
    plan = store.plan_erase(where=where)
    where["order.id"].clear()
    with reopen(location) as other:
        entry = other.erase(plan.token)
    assert (entry.criteria, entry.records, entry.sessions) == (["where"], 1, 0)
    assert left_on_disk(location, "kept-one", "erased-one") == ["kept-one"]


def test_the_newest_version_decides(store):
    memory, cheap = store.remember("tea", metadata={"price": 1}), {"price": {"$lt": 5}}
    plan = store.plan_erase(where=cheap)
    store.memories.update(memory.id, metadata={"price": 9})
    with pytest.raises(ConflictError):
        store.erase(plan.token)
    with pytest.raises(NotFoundError):
        store.forget(memory.id, where=cheap)
    assert erase(store, where={"price": 9}).versions == 2


@pytest.mark.parametrize(
    "where",
    [
        {},
        {"$and": []},
        {"$or": []},
        {"$or": [{}]},
        {"$not": {}},
        {"id": {"$in": []}},
        {"id": {"$nin": []}},
        {"$not": {"id": {"$in": set()}}},
        {"id": {"$contains": ""}},
    ],
)
def test_an_empty_part_is_refused_whatever_else_is_given(store, where):
    store.remember("tea", metadata={"id": "a"})
    for verb in (store.forget, store.plan_erase):
        with pytest.raises(InvalidInputError):
            verb(prefix="default", where=where)


@pytest.mark.parametrize(
    "where", [{"kep": {"$ne": True}}, {"kep": None}, {"$not": {"kep": {"$exists": True}}}]
)
def test_one_that_passes_records_without_metadata_only_narrows(store, where):
    store.sessions.set("ann", title="Stays")
    store.session("ann").add("tea", metadata={"keep": True})
    for verb in (store.forget, store.restore, store.plan_erase):
        with pytest.raises(InvalidInputError, match="every record that lacks"):
            verb(where=where, kind="message")
    receipt = store.forget(where=where, everything=True)
    assert (receipt.records, receipt.whole_sessions) == (1, [])


def test_expired_selects_messages_too(store, location):
    chat = store.session("ann")
    chat.add("lapsed-one", expires_at="2020-01-01", metadata={"n": 1})
    chat.add("lasting-one", expires_at="2999-01-01", metadata={"n": 1})
    assert store.forget(expired=True, where={"n": 1}, dry_run=True).kinds == {"message": 1}
    assert erase(store, expired=True).records == 1
    assert texts(chat.messages()) == left_on_disk(location, "lapsed-one", "lasting-one")
