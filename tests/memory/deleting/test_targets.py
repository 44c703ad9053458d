"""Choosing what to forget, restore or erase by author and by expiry."""

import base64
import hashlib
import io
import json
from datetime import timedelta

import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError
from tests.support import texts
from tests.support.learning import held, learn
from tests.support.stores import erase, exported, left_on_disk, reopen, sql

PAST = "2020-01-01"


def history(store, id):
    return [version.record.text for version in store.history(id)]


def with_target(token, fields):
    encoded = base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")
    return f"{token.rpartition('.')[0]}.{encoded}"


def test_authors_are_picked_and_sessions_stay(store):
    store.sessions.set("solo", title="Kept")
    store.session("solo").add("by bob", author="Bob", at=PAST)
    store.session("team").add_many({"text": f"by {a}", "author": a} for a in ("Ann", "Bob", "Cy"))
    store.session("team").add("by nobody")
    assert store.forget(author="bob").records == 0
    receipt = store.forget(author=["Ann", "Bob"])
    assert (receipt.records, receipt.whole_sessions) == (3, [])
    assert store.restore(author="Ann").records == 1
    assert store.plan_erase(author="Bob", before="2021-01-01").whole_sessions == []
    entry = erase(store, author="Bob")
    assert (entry.records, entry.sessions, entry.criteria) == (2, 0, ["author"])
    assert sorted(texts(store.records())) == ["by Ann", "by Cy", "by nobody"]
    assert store.sessions.get("solo").title == "Kept"


def test_an_authors_replaced_versions_go_and_the_newer_text_stays(store, location, tmp_path):
    store.remember("bobs draft", key="taken over", author="Bob")
    anns = store.remember("anns final", key="taken over", author="Ann")
    store.remember("anns draft", key="his now", author="Ann")
    store.remember("bobs final", key="his now", author="Bob")
    backup = exported(store)
    assert store.plan_erase(author="Bob", old_versions=True).ids == [anns.id]
    assert store.forget(author="Bob").versions == 3
    assert (texts(store.records()), history(store, anns.id)) == (["anns final"], ["anns final"])
    with reopen(tmp_path / "copy") as copy:
        copy.import_(io.StringIO(exported(store)))
        assert (history(copy, anns.id), copy.check().problems) == (["anns final"], [])
    assert store.restore(author="Bob").versions == 3
    assert history(store, anns.id) == ["bobs draft", "anns final"]
    assert erase(store, author="Bob").versions == 3
    store.import_(io.StringIO(backup))
    assert left_on_disk(location, "bobs", "anns draft", "anns final") == ["anns final"]
    assert (texts(store.recall("final")), store.check().problems) == (["anns final"], [])


def test_an_author_takes_their_facts_even_corrected_ones(store, location):
    chat = store.session("alice/group")
    chat.add("I live in Chicago. I work at Acme.", author="Bob")
    chat.add("I live in Denver.", author="Ann")
    job = next(fact for fact in learn(store).facts if "Acme" in fact.text)
    store.memories.update(job.id, text="Works at Initech")
    everything = held(store)
    store.forget(author="Bob")
    assert held(store) == ["Lives in Denver"]
    store.restore(author="Bob")
    assert held(store) == everything
    assert erase(store, author="Bob").records == 3
    assert left_on_disk(location, "Bob", "Chicago", "Acme", "Initech", "Denver") == ["Denver"]


def test_expired_picks_lapsed_and_deactivated_memories(store, location):
    lapsed = store.remember("lapsed", session="only", expires_at=PAST)
    # Store time can be ahead of the wall clock, and a deactivation takes its time from it.
    sql(location, "UPDATE spaces SET clock = clock + 3600000000")
    off = store.memories.deactivate(store.remember("deactivated").id)
    store.memories.activate(store.remember("renewed", expires_at=PAST).id)
    later = store.remember("later", expires_at="2999-01-01")
    with pytest.raises(NotFoundError):
        store.forget(later.id, expired=True)
    assert store.forget(expired=True).ids == store.restore(expired=True).ids == [lapsed.id, off.id]
    entry = erase(store, expired=True)
    assert (entry.records, entry.sessions, entry.criteria) == (2, 0, ["expired"])
    assert sorted(texts(store.memories.list(status="all"))) == ["later", "renewed"]


def test_what_expires_after_the_plan_is_left_for_the_next(store, location):
    old = store.remember("old", expires_at=PAST)
    soon = store.remember("soon", expires_at=store.mark() + timedelta(hours=1))
    plan = store.plan_erase(expired=True)
    sql(location, "UPDATE spaces SET clock = clock + 7200000000")
    assert (plan.ids, store.erase(plan.token).records) == ([old.id], 1)
    plan = store.plan_erase(expired=True)
    assert plan.ids == [soon.id]
    store.memories.activate(soon.id)
    with pytest.raises(ConflictError, match="plan again"):
        store.erase(plan.token)


@pytest.mark.parametrize("made", ["extracted", "corrected", "learned"])
def test_a_dismissal_stays_until_its_message_goes(store, made):
    said = store.session("alice/a").add("I live in Chicago.")
    assert "Chicago" in store.profile(prefix="alice")
    if made == "learned":
        (memory,) = learn(store).facts
    else:
        memory = store.memories.extract(said.id, said.text)
    if made == "corrected":
        store.memories.update(memory.id, text="Lives near the lake")
    store.memories.deactivate(memory.id)
    assert store.forget(expired=True).records == erase(store, expired=True).records == 0
    assert "Chicago" not in store.profile(prefix="alice")
    erase(store, id=said.id)
    assert erase(store, expired=True).records == (made == "corrected")
    assert store.memories.list(status="all") == []


@pytest.mark.parametrize(
    "target", [{"author": []}, {"author": ""}, {"author": 1}, {"expired": False}, {"expired": "no"}]
)
def test_an_empty_or_wrong_criterion_selects_nothing(store, target):
    for method in (store.forget, store.restore, store.plan_erase):
        with pytest.raises(InvalidInputError):
            method(**target)


@pytest.mark.parametrize("now", ["today", None, [], 10**30])
def test_a_token_with_a_wrong_moment_is_refused(store, now):
    token = with_target(store.plan_erase(expired=True).token, {"expired": True, "now": now})
    with pytest.raises(InvalidInputError, match="no plan gave"):
        store.erase(token)


def test_a_token_in_the_released_format_works(store, location):
    id = store.remember("old", at=PAST, tags="t").id
    ((valid_from,),) = sql(location, "SELECT valid_from FROM records")
    planned = json.dumps(["default", False, [[id, valid_from]], [], []])
    digest = hashlib.blake2b(planned.encode(), digest_size=12).hexdigest()
    token = with_target(f"0123456789abcdef.{digest}.", {"before": 17 * 10**14, "tags": ["t"]})
    assert store.erase(token).records == 1
