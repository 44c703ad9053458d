"""Each part of ranking: what it does, and that its switch turns it off."""

from dataclasses import replace

import pytest

from harkback import Ranking, Store
from harkback.core.tokens import estimate_tokens
from harkback.retrieval.ranking import rerank
from tests.support import FavouringReranker, WordEmbedder, texts

pytestmark = pytest.mark.sqlite_only


def add_background(store):
    for number in range(8):
        store.session(f"other{number}").add_many(
            {"text": f"filler{number}x{n} chatter{n}x{number}", "at": "2020-01-01"}
            for n in range(20)
        )
    store.optimize()


def only(**switches):
    return replace(Ranking.plain(), **switches)


def test_a_short_reply_gains_from_the_question_before_it(any_store):
    any_store.session("s").add_many(
        {"text": text} for text in ["Which ferry goes to the island?", "The Aurora, at nine."]
    )
    add_background(any_store)
    assert "The Aurora, at nine." in texts(any_store.recall("island ferry", k=2))
    assert "The Aurora, at nine." not in texts(
        any_store.recall("island ferry", k=2, ranking=only())
    )
    assert len(any_store.recall("island ferry", mode="keyword")) == 1


def test_credit_reaches_neither_long_messages_nor_other_sessions_nor_past_a_filter(any_store):
    chat = any_store.session("s")
    chat.add("island ferry", role="assistant")
    long, short = chat.add_many([{"text": "ramble on " * 300}, {"text": "short"}])
    stranger = any_store.session("t").add("stranger")

    def credit(record, **filters):
        hits = any_store.recall("island ferry", explain=True, **filters)
        boosts = next(hit for hit in hits if hit.id == record.id).explanation.legs["keyword"].boosts
        return boosts.get("neighbours", 0)

    assert credit(short) > 20 * credit(long) > 0
    assert credit(stranger) == credit(short, role="user") == 0


def test_of_equal_matches_the_one_in_the_session_on_the_subject_wins(any_store):
    gap = [{"text": f"gap{n}"} for n in range(4)]
    *_, wanted = any_store.session("s").add_many(
        [{"text": "island trip"}, *gap, {"text": "ticket"}]
    )
    any_store.session("t").add("ticket")
    add_background(any_store)

    def first_ticket(ranking):
        return next(
            h for h in any_store.recall("island ticket", ranking=ranking) if h.text == "ticket"
        )

    assert first_ticket(only(sessions=True)).id == wanted.id != first_ticket(only()).id


def test_what_a_person_said_beats_the_same_words_in_a_long_reply(any_store):
    text = "my allotment grows leeks. " * 30
    any_store.session("a").add(text)
    any_store.session("b").add(text, role="assistant")
    add_background(any_store)
    assert any_store.recall("leeks", ranking=only(roles=True))[0].role == "user"
    assert any_store.recall("leeks", ranking=only())[0].role == "assistant"


def test_a_named_author_is_a_boost_and_not_a_filter(any_store):
    any_store.session("a").add("I keep bees", author="Noor")
    any_store.session("b").add("I keep bees", author="Tom")
    add_background(any_store)
    for ranking, order in [(Ranking(), ["Noor", "Tom"]), (Ranking(authors=False), ["Tom", "Noor"])]:
        hits = any_store.recall("does Noor keep bees?", mode="keyword", ranking=ranking)
        assert [hit.author for hit in hits] == order


@pytest.mark.parametrize("phrase", ["in May 2023", "in May", "two months ago"])
def test_a_named_date_lifts_its_record_over_hundreds_of_equal_ones(any_store, phrase):
    wanted = any_store.session("may").add("dentist visit went fine", at="2023-05-15")
    any_store.session("later").add_many(
        {"text": f"dentist visit room{n} floor{n}", "at": "2023-07-10"} for n in range(300)
    )
    add_background(any_store)
    query = f"dentist visit {phrase}"
    hits = any_store.recall(query, now="2023-07-15")
    assert (hits[0].id, len(hits)) == (wanted.id, 10)
    undated = any_store.recall(
        query, now="2023-07-15", mode="keyword", ranking=Ranking(dates=False)
    )
    assert wanted not in undated


@pytest.mark.parametrize("query", ["port 9077", "may I", "100000 years ago", "in May"])
def test_only_a_real_date_gives_a_date_boost(store, query):
    store.session("s").add("may I open port 9077 years ago", at="2023-05-15")
    (hit,) = store.recall(query, now="2023-07-15", explain=True)
    assert ("date" in hit.explanation.legs["vector"].boosts) == (query == "in May")


OLD, NEW = (
    f"the staging server for the team listens on port {port}" for port in ("alpha", "omega")
)


@pytest.mark.parametrize("rerank", [False, True])
def test_of_near_identical_hits_the_newer_wins_and_the_older_stays(location, index, rerank):
    models = {"embedder": WordEmbedder(dimensions=2048), "reranker": FavouringReranker("alpha")}
    with Store(location, index=index, **models) as store:
        store.session("new").add(NEW, at="2024-02-01")
        store.session("old").add(OLD, at="2024-01-01")
        add_background(store)
        assert texts(store.recall("staging server", k=2, rerank=rerank)) == [NEW, OLD]
        # Unless the query is about what differs.
        assert store.recall("staging server alpha", rerank=rerank)[0].text == OLD
        assert store.recall("staging server on 2024-01-01", rerank=rerank)[0].text == OLD


def test_repeats_do_not_crowd_the_top(any_store):
    for day in range(1, 29):
        any_store.session(f"d{day}").add("the backup job failed again", at=f"2024-02-{29 - day:02}")
    cause = any_store.session("s").add("backup job failed since its disk has no room left on it")
    add_background(any_store)
    hits = any_store.recall("backup job failed", k=5)
    assert cause in hits
    assert next(hit for hit in hits if hit != cause).at.day == 28
    assert cause not in any_store.recall(
        "backup job failed", k=5, ranking=Ranking(repeats=False, fitted=False)
    )


def test_hundreds_of_copies_leave_room_for_the_rest(any_store):
    any_store.session("log").add_many({"text": "backup job failed"} for _ in range(700))
    cause = any_store.session("s").add("backup job failed since its disk has no room left on it")
    add_background(any_store)
    assert cause in any_store.recall("backup job failed", k=3)


def test_facts_of_one_pattern_are_not_repeats(any_store):
    names = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel"]
    facts = {
        any_store.session(name).add(f"last night the big backup job failed on server {name}").id
        for name in names
    }
    add_background(any_store)
    assert {hit.id for hit in any_store.recall("backup job failed", k=8)} == facts


@pytest.mark.parametrize("query", ["the ferry ticket yesterday", "Noor on the ferry ticket"])
def test_a_cue_does_not_lift_small_talk_over_the_answer(any_store, query):
    answer = any_store.session("s").add(
        "your ferry ticket is booked", author="Tom", at="2024-02-01"
    )
    any_store.session("t").add_many(
        {"text": f"lol{n}", "author": "Noor", "at": "2024-03-02"} for n in range(30)
    )
    add_background(any_store)
    assert (
        any_store.recall(query, now="2024-03-03", ranking=Ranking(exact=False))[0].id == answer.id
    )


def test_a_query_that_is_only_a_date_finds_that_day(any_store):
    said = any_store.session("s").add("kettle leaks", at="2024-03-02")
    add_background(any_store)
    assert any_store.recall("what did we discuss yesterday?", now="2024-03-03")[0].id == said.id


def test_a_memory_about_a_named_author_is_cued_like_their_messages(any_store):
    any_store.session("s").add("tea, please", author="Noor")
    memory = any_store.remember("Noor likes tea")
    hit = next(h for h in any_store.recall("Noor tea", explain=True) if h.id == memory.id)
    assert hit.explanation.legs["keyword"].boosts["author"] > 0


def test_an_identifier_is_found_behind_a_long_query(any_store):
    words = "kettle garden ferry island ticket harbour lantern otter"
    any_store.session("s").add_many({"text": f"{words} pad{n} " + "x " * n} for n in range(150))
    wanted = any_store.session("t").add("E4021 " + "and so on " * 90)
    for _ in range(6):
        add_background(any_store)
    assert wanted in any_store.recall(f"{words} E4021", mode="keyword")


def test_weighted_fusion_keeps_the_size_of_a_lead(store):
    store.session("s").add("zebra")
    add_background(store)
    by_rank, weighted = (store.recall("zebra", ranking=only(fusion=f)) for f in ("rrf", "weighted"))
    assert by_rank[0].text == weighted[0].text == "zebra"
    assert weighted[1].score < 0.6 * by_rank[1].score


def test_plain_ranking_is_reciprocal_rank_fusion(any_store):
    any_store.session("s").add_many({"text": "kettle " + f"pad{n} " * n} for n in range(1, 6))
    hits = any_store.recall("kettle", ranking=Ranking.plain(), explain=True)
    for hit in hits:
        legs = hit.explanation.legs.values()
        assert hit.score == pytest.approx(sum(1 / (10 + leg.rank) for leg in legs))
        assert [leg.boosts for leg in legs] == [{}, {}]
    assert len(hits) == 5


@pytest.mark.parametrize("rerank", [False, True])
def test_an_explanation_adds_up_to_the_score(location, rerank):
    with Store(location, embedder=WordEmbedder(), reranker=FavouringReranker("E42")) as store:
        lines = ["What broke?", "pump E42", *["the pump is loud again"] * 3]
        store.session("s").add_many(
            {"text": t, "author": "Noor", "at": "2023-05-02"} for t in lines
        )
        hits = store.recall("Noor pump E42 in May 2023", explain=True, rerank=rerank)
        assert store.recall("pump")[0].explanation is None
    for hit in hits:
        assert hit.score == pytest.approx(
            hit.explanation.fused + sum(hit.explanation.adjustments.values())
        )
    seen = {
        name
        for hit in hits
        for name in [*hit.explanation.legs["keyword"].boosts, *hit.explanation.adjustments]
    }
    assert seen - {"rerank"} == {
        "neighbours",
        "session",
        "author",
        "date",
        "exact",
        "fitted",
        "repeats",
    }
    assert ("rerank" in seen) == rerank
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_the_reranker_sees_the_turn_before_and_can_lift_a_hit_from_below_k(location, index):
    reranker = FavouringReranker("Tom: kettle, descaled with plain white vinegar")
    with Store(location, embedder=WordEmbedder(), reranker=reranker, index=index) as store:
        chat = store.session("s")
        chat.add("What did you clean?")
        wanted = chat.add("kettle, descaled with plain white vinegar", author="Tom")
        for number in range(6):
            store.session(f"t{number}").add(f"kettle kettle word{number}")
        add_background(store)
        for ranking, k in [(Ranking(fitted=False), 2), (Ranking(), 1)]:
            assert wanted not in store.recall("kettle", k=k, ranking=ranking)
            assert wanted in store.recall("kettle", k=k, ranking=ranking, rerank=True)
    assert f"What did you clean?\n{reranker.ending}" in reranker.shown[0][1]


@pytest.mark.parametrize("filler", ["plain words here ", "{x[0]:=y;} ", "天气很好"])
def test_the_rerankers_work_is_bounded_whatever_the_lengths(location, filler):
    reranker = FavouringReranker("")
    with Store(location, embedder=WordEmbedder(), reranker=reranker) as store:
        store.session("s").add_many(
            {"text": f"{filler * 200} kettle {n} {filler * 50}"} for n in range(30)
        )
        assert len(store.recall("kettle " + "?! " * 500, k=25, rerank=True, mode="keyword")) == 25
    ((query, passages),) = reranker.shown
    assert 10 < len(passages) <= rerank.DEPTH
    assert all("kettle" in passage for passage in passages)
    assert sum(estimate_tokens(query) + estimate_tokens(passage) for passage in passages) <= 2300


def test_a_failing_reranker_leaves_the_first_ranking_and_a_note(location):
    reranker = FavouringReranker("")
    reranker.score = lambda query, passages: 1 / 0
    with Store(location, embedder=WordEmbedder(), reranker=reranker) as store:
        store.session("s").add_many([{"text": "kettle"}, {"text": "garden"}])
        hits = store.recall("kettle", k=1, rerank=True)
    assert texts(hits) == ["kettle"]
    assert "not reranked" in hits.notes[0]


def discounted(hits):
    """Return the texts that lost score as copies, and not only by trading places."""
    best = max(hit.score for hit in hits)
    return [hit.text for hit in hits if hit.score < 0.6 * best]


@pytest.mark.parametrize(
    "values",
    [
        ("A+", "A-"),
        ("A", "A-"),
        ("+5", "-5"),
        ("5", "−5"),
        ("< 5", "> 5"),
        ("$5", "€5"),
        ("$5", "-$5"),
        ("5", "5%"),
        ("x == 5", "x != 5"),
        ("-5 3", "5 -3"),
    ],
)
def test_texts_that_differ_in_a_sign_are_not_repeats(store, values):
    old, new = (f"the lab result is {value}" for value in values)
    store.session("a").add(old, at="2024-01-01")
    store.session("b").add(new, at="2024-02-01")
    hits = store.recall("lab result")
    assert (texts(hits), discounted(hits)) == ([new, old], [])
    assert len(store.context("lab result").ids) == 2


def test_punctuation_is_no_sign(any_store):
    any_store.session("a").add("the well-known lab result - good", at="2024-01-01")
    any_store.session("b").add("- The well-known **lab** result: good!", at="2024-02-01")
    assert discounted(any_store.recall("lab result")) == ["the well-known lab result - good"]


@pytest.mark.parametrize("rerank", [False, True])
def test_the_sign_that_the_query_has_comes_first(location, index, rerank):
    models = {"embedder": WordEmbedder(), "reranker": FavouringReranker("blood")}
    with Store(location, index=index, **models) as store:
        store.session("a").add("the blood type is A+", at="2024-01-01")
        store.session("b").add("the blood type is A-", at="2024-02-01")
        for kind in ("A+", "A-"):
            assert store.recall(f"blood type {kind}", rerank=rerank)[0].text.endswith(kind)


def test_a_statement_is_no_repeat_of_its_many_negations(any_store):
    old, new = (f"the staging server of our team is {word}open to guests" for word in ("", "not "))
    any_store.session("old").add(old, at="2024-01-01")
    for day in range(1, 4):
        any_store.session(f"d{day}").add(new, at=f"2024-02-0{day}")
    hits = any_store.recall("staging server guests")
    assert (texts(hits), discounted(hits)) == ([new, old, new, new], [new, new])


@pytest.mark.parametrize(
    "pair", [("Tom smokes", "Tom does not smoke anymore"), ("Tom is vegan", "Tom isn't vegan")]
)
@pytest.mark.parametrize("step", [1, -1])
def test_of_a_statement_and_its_negation_the_newer_comes_first(any_store, pair, step):
    old, new = pair[::step]
    any_store.session("new").add(new, at="2024-02-01")
    any_store.session("old").add(old, at="2024-01-01")
    hits = any_store.recall(pair[0])
    assert (texts(hits), discounted(hits)) == ([new, old], [])


def test_by_vectors_alone_a_later_look_alike_does_not_displace_a_clear_match(store):
    for name, rounds in {"one": 60, "two": 60, "three": 60, "victim": 22}.items():
        store.session(name).add_many(
            {"text": f"{name}x{n} {half}"} for n in range(rounds) for half in "ab"
        )
    found = store.recall("victimx19", mode="vector", k=2)
    assert set(texts(found)) == {"victimx19 a", "victimx19 b"}
