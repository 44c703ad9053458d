"""Scope ids never bleed into each other."""

import itertools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harkback import Store
from harkback.core import validation
from harkback.interfaces.mem0 import Memory
from harkback.transcripts.mem0 import layout
from tests.support import WordEmbedder
from tests.support.mem0 import keep, texts

NAMES = ("user_id", "agent_id", "run_id")
LONG = "é" * 2000
AWKWARD = [
    *("a", "A", "a/b", "a/-", "a%2Fb", "b", "-", "%2D", ".", "..", "/", "%", "_", "*", "mem0"),
    *("a b", "a\0", "é", "e\u0301", LONG, LONG + "x"),
]
any_id = st.sampled_from(AWKWARD) | st.text(min_size=1).filter(lambda id: id == id.strip())
prefixes = (f"run{number}" for number in itertools.count())


def scopes(ids):
    return st.dictionaries(st.sampled_from(NAMES), ids, min_size=1)


@given(scopes(any_id), scopes(any_id))
def test_different_ids_have_sessions_apart(first, second):
    one, other = (validation.session_name(layout.session("mem0", ids)) for ids in (first, second))
    assert validation.covers(one, other) == (first == second)


def test_every_awkward_id_is_its_own_user_agent_and_run(memory):
    owners = [{name: id} for name in NAMES for id in AWKWARD]
    ids = [keep(memory, "The same text", **owner) for owner in owners]
    for owner, id in zip(owners, ids, strict=True):
        (item,) = memory.get_all(filters=owner)["results"]
        assert (item["id"], {n: item[n] for n in NAMES if n in item}) == (id, owner)


@given(st.lists(st.sampled_from(AWKWARD), min_size=2, max_size=3, unique=True), st.data())
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
def test_any_calls_agree_with_a_plain_model(store, pool, data):
    memory, model = Memory(store, prefix=next(prefixes)), {}
    ids = st.sampled_from(pool)

    def within(scope):
        return {id for id, owner in model.items() if scope.items() <= owner.items()}

    actions = st.sampled_from(["add", "add", "add", "update", "delete_all"])
    for action in data.draw(st.lists(actions, min_size=4, max_size=10)):
        scope, other = data.draw(scopes(ids)), data.draw(scopes(ids))
        if action == "add":
            model[keep(memory, "Likes tea", metadata=other, **scope)] = scope
        elif action == "update" and model:
            memory.update(data.draw(st.sampled_from(list(model))), metadata=other)
        elif action == "delete_all":
            memory.delete_all(**scope)
            model = {id: model[id] for id in model if id not in within(scope)}

        # Nested, `*` matches any id.
        scope, name, id = data.draw(scopes(ids)), data.draw(st.sampled_from(NAMES)), data.draw(ids)
        named = {m for m in model if name in model[m] and id in ("*", model[m][name])}
        for filters, expected in [
            ({}, within(scope)),
            ({"AND": [{name: id}]}, within(scope) & named),
            ({"OR": [{name: id}, {"role": "user"}]}, within(scope)),
            ({"NOT": [{name: id}]}, within(scope) - named),
        ]:
            listed = memory.get_all(filters=scope | filters)["results"]
            found = memory.search("tea", filters=filters, **scope)["results"]
            assert {item["id"] for item in listed} == {item["id"] for item in found} == expected
    for id, owner in model.items():
        assert {name: v for name, v in memory.get(id).items() if name in NAMES} == owner


@pytest.mark.parametrize("id", [None, "", " ", ["bob"], {"ne": "alice"}, True])
def test_what_is_not_one_id_cannot_widen_a_scope(memory, id):
    keep(memory, "Likes tea", user_id="bob", agent_id="bot")
    with pytest.raises(ValueError, match="user_id is"):
        memory.get_all(filters={"user_id": id, "agent_id": "bot"})
    with pytest.raises(ValueError, match="user_id"):
        memory.delete_all(user_id=id)
    assert texts(memory.get_all(user_id="bob")) == ["Likes tea"]


def test_a_scope_must_be_named_once_and_at_the_top_level(memory):
    with pytest.raises(ValueError, match="top level"):
        memory.search("tea", filters={"OR": [{"user_id": "alice"}, {"role": "user"}]})
    with pytest.raises(ValueError, match="another user_id"):
        memory.search("tea", user_id="alice", filters={"user_id": "bob"})


def test_an_adapter_reaches_nothing_outside_its_own_sessions(store):
    prefixes = [None, "app", "app2", "mem0"]
    adapters = [Memory(store, prefix=prefix) for prefix in prefixes]
    ids = [keep(each, "Likes tea", user_id="mem0") for each in adapters]
    native = store.remember("Likes tea", session="app/alice", metadata={"user_id": "mem0"})
    app = adapters[1]
    adapters[2].delete(ids[2])
    for id in (ids[0], ids[2], ids[3], native.id):
        assert (app.get(id), app.history(id)) == (None, [])
        with pytest.raises(ValueError, match="not found"):
            app.delete(id)
    assert [item["id"] for item in adapters[0].get_all(user_id="mem0")["results"]] == ids[:1]
    app.reset()
    assert [bool(m.get(id)) for m, id in zip(adapters, ids, strict=True)] == [True, 0, 0, True]
    assert store.get(native.id) == native
    assert texts(app.add("Back again", user_id="mem0")) == texts(app.get_all(user_id="mem0"))


def test_users_whose_ids_a_store_redacts_stay_apart(folder):
    with Store(folder, embedder=WordEmbedder(), redact=True) as store:
        memory, users = Memory(store), [f"ghp_{letter * 4}{'aB3x' * 8}" for letter in "pq"]
        ids = [keep(memory, "Likes tea", user_id=user) for user in users]
        assert memory.get(ids[0])["user_id"].startswith("[redacted")
        assert [item["id"] for item in memory.get_all(user_id=users[0])["results"]] == ids[:1]
