from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError, Store
from tests.support import WordEmbedder, texts


def test_an_employer_corrected_twice(any_store):
    versions = [
        any_store.remember(f"Alice works at {name}", session="alice", key="employer")
        for name in ("Acme", "Globex", "Initech")
    ]
    any_store.optimize()
    assert [version.outcome for version in versions] == ["added", "superseded", "superseded"]
    for mode in ("hybrid", "keyword", "vector"):
        assert texts(any_store.recall("Alice works", mode=mode)) == ["Alice works at Initech"]
        past = any_store.recall("Alice works", mode=mode, as_of=versions[0].stored_at)
        assert texts(past) == ["Alice works at Acme"]
    history = any_store.history(versions[0].id)
    assert [version.record for version in history] == versions
    assert [v.valid_to for v in history] == [versions[1].stored_at, versions[2].stored_at, None]
    just_before = versions[1].stored_at - timedelta(microseconds=1)
    assert any_store.get(versions[0].id, as_of=just_before) == versions[0]


def test_the_same_text_adds_nothing(store):
    first = store.remember("Likes tea", session="a")
    again = store.remember("Likes tea", session="a")
    assert (again, again.outcome, again.similar) == (first, "unchanged", [])
    keyed = [store.remember("Likes tea", session="a", key="drink") for _ in range(2)]
    assert [memory.outcome for memory in keyed] == ["added", "unchanged"]
    assert len(store.history(keyed[0].id)) == 1
    assert store.remember("Likes tea", session="b").outcome == "added"
    assert store.remember("Likes tea", session="a", author="Bob").outcome == "added"


def test_a_text_that_is_no_longer_in_force_is_remembered_anew(store):
    store.memories.deactivate(store.remember("Likes tea").id)
    store.forget(id=store.remember("Likes tea").id)
    assert store.remember("Likes tea").outcome == "added"
    assert len(store.memories.list()) == 1


def test_racing_writers_leave_one_memory(store):
    with ThreadPoolExecutor(4) as pool:
        same = list(pool.map(lambda _: store.remember("Likes tea").id, range(12)))
        keyed = list(pool.map(lambda n: store.remember(f"v{n}", key="k").id, range(12)))
    assert len(set(same)) == len(set(keyed)) == 1
    assert len(store.history(keyed[0])) == 12


def test_near_duplicates_are_named_by_words_and_by_meaning(location):
    synonyms = {"enjoys": "prefers", "porthole": "window", "chairs": "seats"}
    with Store(location, embedder=WordEmbedder(synonyms=synonyms)) as store:
        original = store.remember("Prefers window seats", session="a")
        store.remember("Prefers dark mode in every editor", session="a")
        store.remember("Prefers window seats", session="a/other")
        store.session("a").add("Prefers window seats")
        by_words = store.remember("prefers a window seat!", session="a", defer=True)
        assert by_words.similar == [original]
        assert store.remember("Enjoys porthole chairs", session="a").similar == [original]


def test_a_change_can_insist_on_the_version_that_was_read(store):
    first = store.remember("Tea")
    second = store.memories.update(first.id, text="Milk", if_stored_at=first.stored_at)
    with pytest.raises(ConflictError, match="has changed since you read it"):
        store.memories.update(first.id, text="Coffee", if_stored_at=first.stored_at)
    with pytest.raises(ConflictError, match="has changed since you read it"):
        store.memories.revert(first.id, if_stored_at=first.stored_at)
    assert store.get(first.id) == second
    assert store.memories.revert(first.id, if_stored_at=second.stored_at.isoformat()).text == "Tea"


def test_update_keeps_clears_and_sets_and_embeds_only_what_changed(location):
    embedder = WordEmbedder()
    with Store(location, embedder=embedder) as store:
        memory = store.remember(
            "Tea", title="Drink", tags="food", type="Preference", at="2020-01-01"
        )
        tagged = store.memories.update(memory.id, tags=["hot"], metadata={"cups": 1})
        assert embedder.embedded == ["Drink\nTea"]
        assert store.recall("tea", mode="vector", tags="hot")[0].id == memory.id
        assert (tagged.title, tagged.type, tagged.at) == ("Drink", "preference", memory.at)
        assert store.memories.update(memory.id, tags="hot") == tagged
        assert store.memories.update(memory.id, metadata={"cups": True}).metadata["cups"] is True
        final = store.memories.update(memory.id, text="Coffee", title=None)
        assert (final.title, final.tags, embedder.embedded[1:]) == (None, ["hot"], ["Coffee"])
        with pytest.raises(InvalidInputError, match="no field 'txet'"):
            store.memories.update(memory.id, txet="Cocoa")


def test_an_id_outside_the_prefix_or_of_another_kind_is_not_found(store):
    memory, message = store.remember("Mine", session="alice"), store.session("alice").add("Hi")
    for reach in (store.get, store.history, store.memories.get, store.memories.deactivate):
        with pytest.raises(NotFoundError):
            reach(memory.id, prefix="bob")
    with pytest.raises(NotFoundError):
        store.forget(id=memory.id, prefix="bob")
    with pytest.raises(NotFoundError):
        store.memories.update(message.id, text="Bye")
    assert store.get(memory.id, prefix="alice") == memory


def test_expiry_is_judged_at_as_of(any_store):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    memory = any_store.remember("Sale is on", expires_at=tomorrow)
    assert any_store.recall("sale")[0].id == memory.id
    assert any_store.recall("sale", as_of=tomorrow) == any_store.memories.list(as_of=tomorrow) == []
    assert any_store.memories.list(status="inactive", as_of=tomorrow) == [memory]


def test_a_deactivated_memory_keeps_its_past_and_can_return(store):
    memory = store.remember("Lives in Oslo")
    ended = store.memories.deactivate(memory.id)
    assert store.memories.deactivate(memory.id) == ended == store.memories.get(memory.id)
    assert store.recall("Oslo") == store.memories.list() == []
    assert store.memories.list(status="inactive") == store.memories.list(status="all") == [ended]
    assert texts(store.recall("Oslo", as_of=memory.stored_at)) == ["Lives in Oslo"]
    assert store.memories.activate(memory.id).expires_at is None
    assert texts(store.recall("Oslo")) == ["Lives in Oslo"]


def test_listing_filters(store):
    store.sessions.set("a/1", chat_id="tg")
    store.remember("one", session="a/1", type="task", tags=["home"], at="2024-01-01")
    store.remember("two", session="a/2", type="recipe", tags=["homework"], at="2024-02-01", key="k")
    store.remember("three", session="b", at="2024-03-01", metadata={"x": 1})
    store.session("a/1").add("a message")
    for filters, expected in [
        ({}, ["three", "two", "one"]),
        ({"limit": 1, "offset": 1}, ["two"]),
        ({"prefix": "a"}, ["two", "one"]),
        ({"type": "Recipe"}, ["two"]),
        ({"tags": "home"}, ["one"]),
        ({"since": "2024-02-01"}, ["three", "two"]),
        ({"chat_id": "tg"}, ["one"]),
        ({"key": "k"}, ["two"]),
        ({"metadata": {"x": 1}}, ["three"]),
    ]:
        assert texts(store.memories.list(**filters)) == expected, filters
    with pytest.raises(InvalidInputError, match=r"no argument 'prefx'|'prefx': There is no such"):
        store.memories.list(prefx="a")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deploy", ["Deploy", "Deploy checklist"]),
        ("chekclist depl", ["Deploy checklist"]),
        ("CAFE", ["Café order"]),
        ("%", ["100% done"]),
        ("北京", ["去北京的计划"]),
        ("zebra", []),
    ],
)
def test_titles_are_found_fuzzily(store, query, expected):
    for title in ("Deploy", "Deploy checklist", "Café order", "100% done", "去北京的计划", None):
        store.remember(f"About {title}", title=title, defer=True)
    assert [memory.title for memory in store.memories.find(query)] == expected


def test_get_says_that_a_memory_is_inactive_and_only_under_its_prefix(store):
    id = store.memories.deactivate(store.remember("Lives in Oslo", session="alice").id).id
    with pytest.raises(NotFoundError, match="inactive"):
        store.get(id)
    with pytest.raises(NotFoundError, match="no record"):
        store.get(id, prefix="bob")


def test_the_same_text_under_another_title_is_another_memory(store):
    titles = ["Web port", "Proxy port", "Web port", None]
    outcomes = [store.remember("8080", title=title).outcome for title in titles]
    assert outcomes == ["added", "added", "unchanged", "unchanged"]


def test_a_repeat_lasts_as_long_as_the_longest_that_was_asked_for(store):
    ends = ["2998-01-01", "2997-01-01", "2999-01-01", None, "2997-01-01"]
    repeats = [store.remember("On call", expires_at=end) for end in ends]
    assert [(m.outcome, m.expires_at and m.expires_at.year) for m in repeats] == [
        ("added", 2998),
        ("unchanged", 2998),
        ("superseded", 2999),
        ("superseded", None),
        ("unchanged", None),
    ]
    assert store.memories.list() == repeats[-1:]


def test_near_duplicates_across_sessions_stay_under_the_prefix(location):
    synonyms = {"enjoys": "prefers", "porthole": "window", "chairs": "seats"}
    with Store(location, embedder=WordEmbedder(synonyms=synonyms)) as store:
        memory = store.remember("Prefers window seats", session="a/trip")
        by_meaning = store.remember("Enjoys porthole chairs", session="a")
        by_words = store.remember("Prefers wide window seats", session="a/work", defer=True)
        outside = store.remember("Prefers window seats", session="a2")
        store.remember("Prefers dark mode in every editor", session="a")
        store.session("a").add("Prefers window seats")
        store.forget(store.remember("Prefers window seats", session="a/gone").id)
        store.remember("Prefers window seats", session="a/old", expires_at="2001-01-01")
        assert store.memories.similar(memory.id, prefix="a") == [by_meaning, by_words]
        assert set(store.memories.similar(memory.id)) == {by_meaning, by_words, outside}
        with pytest.raises(NotFoundError):
            store.memories.similar(outside.id, prefix="a")


def test_an_older_fact_can_go_into_history(store):
    def lives(city, at, **options):
        return store.remember(f"Lives in {city}", key="home", at=at, **options)

    denver, before = lives("Denver", "2025-06-01", pinned=True), store.mark()
    filed = lives("Chicago", "2025-01-01", if_newer=True, defer=True)
    assert (filed.outcome, filed.id, filed.text) == ("history", denver.id, denver.text)
    assert (filed.at, filed.pinned) == (denver.at, True)
    assert lives("Chicago", "2025-01-01", if_newer=True).outcome == "unchanged"
    (chicago,) = (v for v in store.history(denver.id) if v.record.text == "Lives in Chicago")
    assert chicago.record.at.month == 1
    for as_of in (before, store.mark()):
        assert texts(store.recall("Lives in", mode="vector", as_of=as_of)) == ["Lives in Denver"]
    assert lives("Boston", "2025-09-01", if_newer=True).outcome == "superseded"
    store.memories.update(denver.id, text="Lives in Salem")
    assert lives("Boston", "2025-09-01", if_newer=True).text == "Lives in Salem"
    lives("Salem", None, if_newer=True)
    assert lives("Austin", "2025-10-01", if_newer=True).outcome == "history"
    assert lives("Chicago", "2025-01-01").outcome == "superseded"
    assert store.memories.revert(denver.id).text == "Lives in Salem"
    assert store.check().problems == []
    with pytest.raises(InvalidInputError, match="key"):
        store.remember("Lives in Oslo", if_newer=True)


def test_a_pin_stays_until_it_is_taken_away(store):
    memory = store.remember("Likes tea")
    assert (memory.pinned, store.remember("Likes tea", pinned=True).id) == (False, memory.id)
    assert store.remember("Likes tea").pinned
    assert store.remember("Is 40", key="age", pinned=True).pinned
    assert store.remember("Is 41", key="age").pinned
    assert not store.remember("Is 41", key="age", pinned=False).pinned
    with pytest.raises(NotFoundError):
        store.memories.unpin(memory.id, prefix="other")


def test_many_memories_are_saved_together_or_not_at_all(store):
    homes = [("Boston", "2025-03-01"), ("Denver", "2025-06-01"), ("Chicago", "2025-01-01")]
    dated = [{"text": city, "key": "home", "at": at, "if_newer": True} for city, at in homes]
    notes = [{"text": "Likes tea"}, {"text": "Likes tea"}, {"text": "Likes tea", "session": "b"}]
    with pytest.raises(InvalidInputError, match=r"memories\[6\].*no field 'txt'|memories.6.txt"):
        store.remember_many([*dated, *notes, {"txt": "typo"}])
    assert store.remember_many([]) == store.records() == []
    saved = store.remember_many(iter([*dated, *notes]), session="a")
    outcomes = ["added", "superseded", "history", "added", "unchanged", "added"]
    assert [each.outcome for each in saved] == outcomes
    assert sorted(texts(store.records(session="a"))) == ["Denver", "Likes tea"]
    for each in saved:
        assert store.get(each.id, as_of=each.stored_at).text == each.text
    assert (store.stats().pending_vectors, store.check().problems) == (0, [])


def test_undoing_a_correction_keeps_the_expiry(store):
    memory = store.remember("Is in Rome", expires_at="2099-01-01")
    store.memories.update(memory.id, text="Is in Milan")
    reverted = store.memories.revert(memory.id)
    assert (reverted.text, reverted.expires_at) == (memory.text, memory.expires_at)
