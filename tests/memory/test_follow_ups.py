"""`recent` and `min_confidence` in `why`, in session search and through `AsyncStore`."""

import asyncio

import pytest

from harkback import AsyncStore, InvalidInputError
from tests.support import WordEmbedder, texts

ASKED = "And his number?"
RECENT = [{"text": "I must ring the plumber"}]


@pytest.fixture
def plumber(store):
    store.session("garden").add("The roses need water")
    return store.session("house").add("Our plumber is Marek, on 555 0134")


def test_why_follows_up_as_recall_does(store, plumber):
    assert store.why(ASKED, plumber.id, mode="keyword").stage == "no_match"
    diagnosis = store.why(ASKED, plumber.id, mode="keyword", recent=iter(RECENT))
    (hit,) = store.recall(ASKED, mode="keyword", recent=RECENT, explain=True)
    assert (diagnosis.stage, diagnosis.explanation) == ("returned", hit.explanation)


def test_why_gives_the_rank_that_a_longer_follow_up_would(store, plumber):
    store.session("shop").add_many({"text": f"plumber shop{n} number"} for n in range(3))
    hits = store.recall(ASKED, recent=RECENT, k=100)
    diagnoses = [store.why(ASKED, hit.id, recent=RECENT, k=1) for hit in hits]
    assert [each.stage for each in diagnoses] == ["returned", *["outranked"] * 4]
    assert [each.rank for each in diagnoses] == [1, 2, 3, 4, 5]


def test_what_either_search_of_a_follow_up_finds_is_not_called_unmatched(store, plumber):
    asked = store.session("today").add(ASKED)
    for record in (plumber, asked):
        assert store.why(ASKED, record.id, mode="keyword", recent=RECENT).stage == "returned"


def test_why_says_that_a_recent_message_is_left_out(store, plumber):
    (said,) = store.session("today").add_many(RECENT)
    diagnosis = store.why(ASKED, said.id, mode="keyword", recent=RECENT)
    assert diagnosis.stage == "no_match"
    assert "one of the `recent` messages" in diagnosis.reason
    assert "`recent`" not in store.why(ASKED, said.id, mode="keyword").reason


def test_why_names_the_confidence_that_was_too_low(store, plumber):
    (hit,) = store.recall("plumber", mode="keyword", explain=True)
    diagnosis = store.why("plumber", plumber.id, mode="keyword", min_confidence=1)
    assert (diagnosis.stage, diagnosis.rank) == ("low_confidence", None)
    assert f"is {hit.confidence:.3g}, and `min_confidence` is 1." in diagnosis.reason
    assert diagnosis.explanation == hit.explanation
    assert store.why("roses", plumber.id, mode="keyword", min_confidence=1).stage == "no_match"


def test_session_search_follows_up_and_leaves_out_guesses(store, plumber):
    (found,) = store.sessions.search(ASKED, mode="keyword", recent=iter(RECENT))
    assert found.session.name == "house"
    best, guess = (each.hits[0].confidence for each in store.sessions.search("plumber Marek"))
    (sure,) = store.sessions.search("plumber Marek", min_confidence=(best + guess) / 2)
    assert sure.session.name == "house"
    with pytest.raises(InvalidInputError, match="min_confidence"):
        store.sessions.search("plumber", min_confidence=2)


def test_the_async_store_takes_both(location, plumber):
    async def recalled(**options):
        async with AsyncStore(location, embedder=WordEmbedder()) as store:
            return texts(await store.recall(ASKED, mode="keyword", recent=RECENT, **options))

    assert asyncio.run(recalled()) == [plumber.text]
    assert asyncio.run(recalled(min_confidence=1)) == []
