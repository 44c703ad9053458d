"""Forgetting, restoring and erasing a message reach the facts that were derived from it."""

import io
import tempfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harkback import import_transcripts
from tests.support import texts
from tests.support.learning import extractor, held, learn
from tests.support.stores import erase, exported, left_on_disk, reopen
from tests.support.transcripts import ClaudeLog


@pytest.fixture
def moves(store):
    """Two messages, and the fact that both were versions of."""
    old = store.session("alice/a").add("I live in Chicago.", at="2025-01-01")
    new = store.session("alice/b").add("I moved to Denver.", at="2025-06-01")
    return old, new, learn(store).facts[-1]


def history(store, fact):
    return {version.record.text for version in store.history(fact.id)}


def test_forgetting_the_later_message_brings_the_earlier_fact_back(store, moves):
    _, new, fact = moves
    assert store.forget(new.id, dry_run=True).kinds == {"message": 1, "memory": 1}
    receipt = store.forget(new.id)
    assert held(store) == list(history(store, fact)) == ["Lives in Chicago"]
    assert store.recall("Denver", mode="keyword", as_of=fact.stored_at) == []
    assert not any(hit.outdated for hit in store.recall("Chicago"))
    assert learn(store, reread=True).facts == []
    assert store.restore(receipt=receipt.id).notes == []
    assert held(store) == ["Lives in Denver"]
    assert (store.stats().pending_vectors, store.check().problems) == (0, [])


@pytest.mark.parametrize(("gone", "left"), [("Chicago", "Denver"), ("Denver", "Chicago")])
def test_erasing_leaves_no_byte_of_what_was_derived(store, location, moves, gone, left):
    backup = exported(store)
    message = next(each for each in moves if gone in each.text)
    assert erase(store, session=message.session).records == 2
    assert left_on_disk(location, gone, gone.lower(), left) == [left]
    store.import_(io.StringIO(backup))
    learn(store, reread=True)
    assert (held(store), gone in exported(store)) == ([f"Lives in {left}"], False)
    assert store.check().problems == []


@pytest.mark.parametrize("delete", [erase, lambda store, **target: store.forget(**target)])
def test_an_import_brings_no_fact_of_a_deleted_message(store, tmp_path, delete):
    store.session("alice/a").add("I live in Chicago.", at="2025-01-01")
    new = store.session("alice/b").add("I moved to Denver.", at="2025-06-01")
    with reopen(tmp_path / "other") as other:
        other.import_(io.StringIO(exported(store)))
        fact = learn(other).facts[-1]
        delete(store, id=new.id)
        store.import_(io.StringIO(exported(other)))
    assert held(store) == list(history(store, fact)) == ["Lives in Chicago"]
    assert store.check().problems == []


def test_an_export_keeps_a_forgotten_version_forgotten(store, tmp_path, moves):
    old, _, fact = moves
    store.forget(old.id)
    with reopen(tmp_path / "other") as other:
        other.import_(io.StringIO(exported(store)))
        assert history(other, fact) == {"Lives in Denver"}
        assert learn(other).messages == 0
        other.restore(old.id)
        assert history(other, fact) == {"Lives in Chicago", "Lives in Denver"}


def test_a_fact_and_its_source_must_both_be_restored(store, moves):
    _, new, fact = moves
    for first, second in ((new, fact), (fact, new)):
        store.forget(new.id)
        store.forget(fact.id)
        store.restore(first.id)
        assert held(store) == ([] if first is new else ["Lives in Chicago"])
        store.restore(second.id)
        assert held(store) == ["Lives in Denver"]


def test_a_forgotten_fact_stays_out_of_the_profile_and_is_not_learned_again(store, moves):
    store.forget(moves[2].id)
    assert (learn(store, reread=True).facts, store.profile()) == ([], "")


def test_what_a_person_wrote_outlasts_the_message(store, moves):
    old, new, fact = moves
    own = store.remember("Lives in Denver", session="alice")
    store.memories.update(fact.id, text="Lives in Boulder")
    erase(store, id=[old.id, new.id])
    assert history(store, fact) == {"Lives in Boulder"}
    assert store.get(own.id).text == "Lives in Denver"


def test_a_message_deleted_while_the_model_reads_it_gives_no_fact(store):
    said = store.session("alice").add_many([{"text": "I live in Oslo"}, {"text": "I work at Acme"}])

    def model(messages):
        erase(store, id=said[0].id)
        return extractor(messages)

    assert texts(learn(store, llm=model).facts) == held(store) == ["Works at Acme"]


def test_an_extracted_sentence_goes_with_its_message(store, location):
    said = store.session("alice").add("Hello. I'm allergic to walnuts.")
    store.memories.pin(store.memories.extract(said.id, "I'm allergic to walnuts.").id)
    erase(store, id=said.id)
    assert left_on_disk(location, "walnut") == []


@pytest.mark.parametrize("delete", [erase, lambda store, **target: store.forget(**target)])
def test_a_fact_goes_by_its_messages_tags_and_age_not_its_own(store, delete):
    chat = store.session("alice/a")
    chat.add("I work at Acme. I live in Chicago.", at="2025-01-01")
    chat.add("I work at Acme.", at="2025-06-01")
    chat.add("I live in Denver.", at="2025-07-01", tags="second")
    learn(store)
    delete(store, tags="second")
    assert held(store) == ["Lives in Chicago", "Works at Acme"]
    delete(store, before="2025-03-01")
    assert held(store) == ["Works at Acme"]
    delete(store, before="2025-03-01", kind="memory")
    assert held(store) == []


def test_neither_history_nor_an_undone_correction_becomes_current(store, moves):
    old, new, fact = moves
    store.remember("Lives in Boston", session="alice", key=fact.key, at="2010-01-01", if_newer=True)
    store.restore(store.forget(old.id).ids)
    assert held(store) == ["Lives in Denver"]
    store.memories.update(fact.id, text="Typo")
    store.memories.revert(fact.id)
    receipt = store.forget(new.id)
    assert held(store) == ["Lives in Chicago"]
    store.restore(receipt=receipt.id)
    assert held(store) == ["Lives in Denver"]


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        ("nothing", "nothing", "Denver"),
        ("correct", "nothing", "Salem"),
        ("learn later", "nothing", "Oslo"),
        ("nothing", "forget", "Chicago"),
    ],
)
@pytest.mark.parametrize("learned_apart", [False, True])
def test_an_import_follows_the_rules_of_learning(
    store, tmp_path, here, there, expected, learned_apart
):
    store.session("alice/a").add("I live in Chicago.", at="2025-01-01")
    unlearned = exported(store)
    (fact,) = learn(store).facts
    with reopen(tmp_path / "other") as other:
        other.import_(io.StringIO(unlearned if learned_apart else exported(store)))
        if here == "correct":
            store.memories.update(fact.id, text="Lives in Salem")
        elif here == "learn later":
            store.session("alice/a").add("I live in Oslo.", at="2025-09-01")
            learn(store)
        other.session("alice/b").add("I moved to Denver.", at="2025-06-01")
        theirs = learn(other).facts[-1]
        if there == "forget":
            other.forget(theirs.id)
        store.import_(io.StringIO(exported(other)))
        assert store.import_(io.StringIO(exported(other))).updated == 0
    assert (held(store), store.check().problems) == ([f"Lives in {expected}"], [])


def test_erasing_a_messages_old_versions_spares_what_it_still_says(store):
    for city in ("Chicago", "Denver"):
        log = ClaudeLog("s1")
        log.user(f"I work at Acme. I live in {city}.", uuid="turn-1")
        import_transcripts(store, io.StringIO(log.text()), prefix="alice")
        if city == "Chicago":
            learn(store)
    erase(store, prefix="alice", kind="message", old_versions=True)
    assert held(store) == ["Works at Acme"]


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_fact_that_lost_its_key_stays_history_even_in_a_copy(store, tmp_path, is_forgotten):
    said = store.session("alice/a").add("I live in Denver.")
    (fact,) = learn(store).facts
    store.forget(said.id)
    own = store.remember("Lives in Rome", session="alice", key=fact.key)
    assert "history only" in store.restore(said.id).notes[0]
    if is_forgotten:
        store.forget(own.id)
    with reopen(tmp_path / "other") as other:
        other.import_(io.StringIO(exported(store)))
        assert held(other) == held(store) == ["Lives in Rome"] * (not is_forgotten)


CITIES = ["Oslo", "Riga", "Bern", "Oslo"]
STEPS = st.tuples(st.sampled_from(["say", "say", "forget", "restore", "erase"]), st.integers(0, 3))


@settings(max_examples=40)
@example([("say", 2), ("forget", 2), ("say", 1), ("restore", 2)])
@example([("say", 1), ("say", 2), ("forget", 1), ("erase", 2), ("say", 0), ("restore", 1)])
@given(st.lists(STEPS, min_size=4, max_size=12))
def test_the_fact_always_follows_the_latest_visible_message(steps):
    with tempfile.TemporaryDirectory() as folder, reopen(folder) as store:
        ids, visible = {}, set()
        for action, number in steps:
            if action == "say" and number not in ids:
                said = f"I live in {CITIES[number]}."
                ids[number] = store.session("alice/x").add(said, at=f"2025-0{number + 1}-01").id
                visible.add(number)
                learn(store)
            elif action == "forget" and number in ids:
                store.forget(ids[number])
                visible.discard(number)
            elif action == "restore" and number in ids:
                store.restore(ids[number])
                visible.add(number)
            elif action == "erase" and number in ids:
                erase(store, id=ids.pop(number))
                visible.discard(number)
            assert held(store) == [f"Lives in {CITIES[n]}" for n in sorted(visible)[-1:]]
        assert store.check().problems == []
        with reopen(folder, space="copy") as copy:
            copy.import_(io.StringIO(exported(store)))
            assert held(copy) == held(store)


def test_restoring_a_message_does_not_undelete_its_facts_session(store):
    said = store.session("alice/trip").add("I live in Oslo.")
    fact = learn(store).facts[0]
    store.forget(said.id)
    store.sessions.delete("alice")
    assert store.restore(said.id).sessions == ["alice/trip"]
    store.restore(fact.id)
    assert held(store) == ["Lives in Oslo"]
