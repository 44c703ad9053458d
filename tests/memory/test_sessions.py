from concurrent.futures import ThreadPoolExecutor

import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError, Ranking
from tests.support import texts
from tests.support.stores import erase, fill, reopen


def names(sessions):
    return [session.name for session in sessions]


def test_details_are_kept_cleared_and_set_one_by_one(store):
    store.sessions.set(
        "a", title="Trip", model="m", source="slack", project="/p", metadata={"n": 1}
    )
    store.sessions.set("a", model=None, metadata={"n": True})
    info = store.sessions.rename("a", "Lisbon")
    assert info == store.sessions.get("a")
    assert (info.title, info.model, info.source, info.project) == ("Lisbon", None, "slack", "/p")
    assert info.metadata["n"] is True
    assert info.updated_at > info.created_at


def test_listing_is_paged_by_last_update(store):
    for name in ("p/1", "p/2", "p/3", "p2"):
        store.session(name).add("hello")
    store.sessions.touch("p/1")
    store.sessions.set("p/2", source="cli")
    assert names(store.sessions.list()) == ["p/2", "p/1", "p2", "p/3"]
    assert names(store.sessions.list(prefix="p", limit=2, offset=1)) == ["p/1", "p/3"]
    assert names(store.sessions.list(source="cli")) == ["p/2"]


def chat_of(store, name, *days):
    roles = ["user", "assistant"] * len(days)
    turns = [
        {"text": f"{name} {day}", "role": role, "at": f"{day}T12:00:00Z", "source_id": day}
        for day, role in zip(days, roles, strict=False)
    ]
    store.session(name).import_(turns)
    return store.session(name).messages(last=len(days))


def dates(info):
    return str(info.started_at.date()), str(info.last_active_at.date())


def test_imported_chats_have_their_own_dates_and_are_paged_by_them(store):
    store.session("live").add("written today, and not imported", at="2020-01-01")
    for year in (2022, 2024, 2021, 2023):
        chat_of(store, str(year), f"{year}-03-01", f"{year}-03-05")
    store.sessions.rename("2021", "A title is no activity")
    order = ["live", "2024", "2023", "2022", "2021"]
    assert [names(store.sessions.list(limit=1, offset=n)) for n in range(6)] == [
        *([name] for name in order),
        [],
    ]
    old, live = store.sessions.get("2021"), store.sessions.get("live")
    assert dates(old) == ("2021-03-01", "2021-03-05")
    assert old.created_at > live.updated_at == live.last_active_at
    then = store.mark()
    (latest,) = chat_of(store, "2022", "2025-01-01")
    store.sessions.touch("2021")
    store.session("2023").add("Back to this")
    assert names(store.sessions.list()) == ["2023", "2021", "live", "2022", "2024"]
    assert names(store.sessions.list(as_of=then)) == order
    store.forget(id=latest.id)
    store.sessions.delete("2022")
    assert dates(*store.sessions.list(deleted=True)) == ("2022-03-01", "2022-03-05")


def test_an_untitled_session_shows_its_first_prompt_that_may_be_seen(store):
    def opening(**when):
        return store.sessions.get("a", **when).opening

    chat = store.session("a")
    chat.add("Be brief.", role="system")
    first, second = chat.add("  Plan a\n\ttrip "), chat.add("Not Porto")
    chat.add("长" * 200)
    then = store.mark()
    assert opening() == "Plan a trip"
    store.forget(id=first.id)
    assert opening() == opening(as_of=then) == "Not Porto"
    erase(store, id=second.id)
    assert opening() == "长" * 99 + "…"
    store.sessions.delete("a")
    assert [info.opening for info in store.sessions.list(deleted=True)] == [None]
    store.sessions.restore("a")
    assert store.sessions.rename("a", "Trip").opening is None


def test_counts_use_the_callers_tokens_and_skip_what_is_forgotten(store):
    store.session("a").add_many([{"text": "x", "tokens": 10}, {"text": "y", "tokens": 5}])
    store.forget(id=store.session("a/b").add("z", tokens=100).id)
    store.session("c").add("one two three")
    store.remember("not a message", session="a")
    assert store.sessions.count(prefix="a").to_dict() == {
        "sessions": 2,
        "messages": 2,
        "tokens": 15,
    }
    assert (store.sessions.get("c").messages, store.sessions.get("c").tokens) == (1, 3)
    assert store.stats().tokens == 18


@pytest.mark.parametrize("method", ["get", "touch", "activate", "delete", "restore"])
def test_an_unknown_session_is_not_created(store, method):
    with pytest.raises(NotFoundError, match="'typo'"):
        getattr(store.sessions, method)("typo")
    assert store.sessions.list() == []


def test_a_chat_has_exactly_one_active_session_through_every_change(store):
    def active():
        (one,) = [s.name for s in store.sessions.list(chat_id="tg") if s.active]
        assert store.sessions.active("tg").name == one
        return one

    assert store.sessions.active("tg") is None
    for name in ("s1", "s2", "s3"):
        store.sessions.set(name, chat_id="tg")
    store.sessions.set("elsewhere", chat_id="other")
    store.sessions.set("s1", chat_id="tg", title="Saying it again does not switch")
    assert active() == "s3"
    then = store.mark()
    store.sessions.activate("s1")
    assert active() == "s1"
    assert store.sessions.active("tg", as_of=then).name == "s3"
    store.sessions.delete("s1")
    assert active() == "s3"
    with pytest.raises(NotFoundError):
        store.sessions.activate("s1")
    store.sessions.restore("s1")
    assert active() == "s1"
    erase(store, session="s1")
    store.sessions.set("s3", chat_id=None)
    assert active() == "s2"
    with pytest.raises(ConflictError, match="no chat"):
        store.sessions.activate("s3")


def test_no_reader_sees_a_switch_half_done(store):
    for number in range(3):
        store.sessions.set(f"s{number}", chat_id="tg")

    def switch_and_look(number):
        store.sessions.activate(f"s{number % 3}")
        return sum(session.active for session in store.sessions.list(chat_id="tg"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(switch_and_look, range(40))) == [1] * 40


def test_restoring_a_session_undoes_its_deletion_and_no_earlier_forget(store):
    chat = store.session("a")
    store.sessions.set("a", title="Kept")
    chat.add("stays")
    store.forget(id=chat.add("regretted").id)
    store.session("a/child").add("child")
    assert store.sessions.delete("a").whole_sessions == ["a"]
    assert names(store.sessions.list()) == ["a/child"]
    assert [(s.name, s.title) for s in store.sessions.list(deleted=True)] == [("a", "Kept")]
    assert names(hit.session for hit in store.sessions.search("kept stays")) == ["a/child"]
    store.sessions.restore("a")
    assert (texts(chat.messages()), store.sessions.get("a").title) == (["stays"], "Kept")


def test_a_deleted_session_that_is_written_to_starts_empty(store):
    store.sessions.set("a", title="Secret")
    store.session("a").add("old")
    receipt = store.sessions.delete("a")
    store.session("a").add("new")
    assert (store.sessions.get("a").title, texts(store.session("a").messages())) == (None, ["new"])
    store.restore(receipt=receipt.id)
    assert store.sessions.get("a").title == "Secret"
    assert texts(store.session("a").messages()) == ["old", "new"]


def test_sessions_are_listed_as_they_were(store):
    store.sessions.set("first", title="Before")
    store.session("second").add("hello", tokens=2)
    then = store.mark()
    store.session("second").add("more")
    store.sessions.rename("first", "After")
    store.session("third").add("late")
    past = store.sessions.list(as_of=then)
    assert [(s.name, s.title, s.tokens) for s in past] == [
        ("second", None, 2),
        ("first", "Before", 0),
    ]
    assert all(session.updated_at < then for session in past)
    assert store.sessions.count(as_of=then).sessions == 2


def test_a_move_takes_the_children_along_and_reaches_a_warm_cache(store, location):
    chat = fill(store, "alice/trip")
    with reopen(location) as other:
        assert other.recall("lisbon", prefix="alice")
        assert not other.recall("lisbon", prefix="bob")
        with pytest.raises(ConflictError, match="Move the parent"):
            store.sessions.move("alice/trip/hotels", "loose")
        assert store.sessions.move("alice/trip", "bob").title == "Trip to lisbon"
        assert not other.recall("lisbon", prefix="alice")
        assert {hit.session for hit in other.recall("hotels", prefix="bob")} == {
            "bob",
            "bob/hotels",
        }
    assert chat.messages() == []
    assert store.session("bob").delegations.list()[0].child == "bob/hotels"


def test_a_move_that_would_collide_moves_nothing(store):
    for name in ("a", "a/x", "b/x"):
        store.session(name).add(name)
    with pytest.raises(ConflictError, match="'b/x' exists"):
        store.sessions.move("a", "b")
    with pytest.raises(InvalidInputError, match="outside"):
        store.sessions.move("a", "a/y")
    assert sorted(names(store.sessions.list())) == ["a", "a/x", "b/x"]


def test_search_gives_each_session_once_even_behind_a_long_one(any_store):
    any_store.session("long").add_many({"text": f"kayak kayak {n}"} for n in range(60))
    any_store.session("short").add("Filler words. " * 40 + "I once rented a kayak in Oslo.")
    any_store.session("neither").add("Nothing of the sort")
    any_store.sessions.set("titled", title="Kayaks to buy")
    # By keywords alone, every message of the long session is ahead of the short one's.
    found = any_store.sessions.search("kayak", k=3, mode="keyword", ranking=Ranking.plain())
    assert names(hit.session for hit in found) == ["titled", "long", "short"]
    assert [len(hit.hits) for hit in found] == [0, 3, 1]
    assert found[0].snippet == "Kayaks to buy"
    assert found[2].snippet.startswith("…")
    assert "rented a kayak" in found[2].snippet
    assert any_store.sessions.search("kayak", role="assistant") == []


def test_search_takes_an_exact_title_first_and_part_of_a_word_last(store):
    titles = {"old": "Budget  plan", "x/1": "Budget plan 1", "x/6a1b-77": "Café in Lisbon"}
    for name, title in (titles | {"y": "東京の旅", "z": "?!"}).items():
        store.sessions.set(name, title=title)
    store.session("x/1").add("budget plan", defer=True)
    store.session("said").add("the cafe is lis", defer=True)

    def found(query, **options):
        return names(hit.session for hit in store.sessions.search(query, mode="keyword", **options))

    assert found("budget PLAN", k=1) == ["old"]
    assert found("Lis") == ["said", "x/6a1b-77"]
    assert found("cafe in Lisb") == ["x/6a1b-77", "said"]
    for query in ("Lisb", "6a1b-77", "6A1"):
        assert found(query) == ["x/6a1b-77"]
        assert found(query, prefix="y") == found(query, role="user") == []
    assert (found("京"), found("?!")) == (["y"], ["z"])
    assert found("sbo") == found("Lisb", min_confidence=0.5) == []
    store.sessions.delete("x/6a1b-77")
    assert found("6a1b-77") == []
