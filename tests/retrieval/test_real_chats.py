"""What users ask of recall, with the real models, on chats that no network was fitted on."""

from datetime import UTC, datetime, timedelta

import pytest

from harkback import ModelError, Ranking, Store
from harkback.retrieval.context import judge
from tests.support import FavouringReranker, texts

pytestmark = pytest.mark.sqlite_only

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
OLD_HOME = "I live in Tallinn, close to the old town, so I walk everywhere."
NEW_HOME = "We moved to Ghent last week, and I'm still unpacking boxes."
GUESS = "The duplicate invoices are probably caused by the queue delivering a job twice."
FIX = (
    "I was wrong about the queue. The duplicate invoices came from a second cron entry, "
    "which I removed."
)
ALLERGY = "I'm allergic to penicillin, it gave me a rash as a child."
VET = "Our vet is Dr Havel, and her surgery's number is 0471 223 344."
TRIPS = [
    "I spent a week in Lisbon in February, and loved the trams.",
    "Just back from my trip to Oslo, it rained the whole time.",
    "Our holiday in Crete was wonderful, we hiked the gorge.",
]
SMALL_TALK = [
    ("How long do I boil an egg?", "About seven minutes for a firm white and a soft yolk."),
    ("Convert 12 miles to kilometres", "That is about 19.3 kilometres."),
    ("What does 'laconic' mean?", "Using very few words."),
    ("How do I get wax off a tablecloth?", "Lay paper over it and press with a warm iron."),
    ("Who wrote Middlemarch?", "George Eliot, in 1871."),
    ("Make this friendlier: send me the file", "Could you send me the file when you have time?"),
    ("Thanks, that's great", "You're welcome!"),
    ("How do I reverse a list in Python?", "Call reverse() on it, or slice it with [::-1]."),
    ("Is rhubarb a fruit?", "Botanically it is a vegetable, though it is cooked like a fruit."),
    ("Where do penguins live?", "Almost all of them live in the southern hemisphere."),
]


def chat(store, name, day, *lines, first="user"):
    at = datetime(2026, 1, 5, tzinfo=UTC) + timedelta(days=day)
    roles = [first, "assistant" if first == "user" else "user"]
    return store.session(name).add_many(
        {"text": text, "role": roles[n % 2], "at": at + timedelta(minutes=n)}
        for n, text in enumerate(lines)
    )


@pytest.fixture(scope="module", params=["auto", "lancedb"])
def history(request, tmp_path_factory):
    with Store(tmp_path_factory.mktemp("history") / "store", index=request.param) as store:
        facts = [OLD_HOME, ALLERGY, TRIPS[0], VET, TRIPS[1], TRIPS[2], NEW_HOME]
        for day, fact in enumerate(facts):
            before, after = SMALL_TALK[day], SMALL_TALK[-1 - day % 3]
            chat(
                store,
                f"ana/{day}",
                20 * day,
                *before,
                fact,
                "Good to know.",
                *after[: 2 * (day < 3)],
            )
        chat(store, "ana/bug", 50, "Customers are getting two invoices, why?", GUESS)
        chat(store, "ana/fix", 53, "It happened again overnight.", FIX)
        store.optimize()
        yield store


def test_a_changed_fact_comes_before_what_it_replaced(history):
    assert texts(history.recall("Where do I live?", k=2)) == [NEW_HOME, OLD_HOME]
    first, second = history.recall("customers are being double charged again", k=2, explain=True)
    assert [first.text, second.text] == [FIX, GUESS]
    assert "A later statement may replace it." in second.explanation.reasons


@pytest.mark.parametrize("query", ["Where do I live today?", "As I said earlier, where do I live?"])
def test_a_passing_word_of_time_does_not_ask_for_the_old_fact(history, query):
    assert history.recall(query)[0].text == NEW_HOME


@pytest.mark.parametrize("query", ["Am I still allergic to penicillin?", "Who is our vet now?"])
def test_a_fact_that_never_changed_stays_first(history, query):
    assert history.recall(query)[0].text in (ALLERGY, VET)


def test_no_least_confidence_keeps_a_fact_and_drops_what_replaced_it(history):
    found = [texts(history.recall("Where do I live?", min_confidence=n / 20)) for n in range(20)]
    assert OLD_HOME in found[1]
    assert all(NEW_HOME in each for each in found if OLD_HOME in each)


@pytest.mark.parametrize("budget", [100, 130, 160])
def test_guessed_replacements_do_not_crowd_out_the_answer(history, budget):
    assert VET in history.context("What is the vet's number?", max_tokens=budget)


def test_a_scope_of_two_statements_quotes_the_later_with_the_earlier(tmp_path):
    with Store(tmp_path / "store") as store:
        chat(store, "old", 0, OLD_HOME)
        chat(store, "new", 90, NEW_HOME)
        assert NEW_HOME in store.context("Where do I live?")


def test_a_change_counts_before_its_vector_is_made(tmp_path):
    change = "I changed the door code to 7741."
    with Store(tmp_path / "store") as store:
        for day, exchange in enumerate(SMALL_TALK):
            chat(store, f"s{day}", day, *exchange)
        chat(store, "old", 20, "The door code is 2208.")
        store.session("new").add(change, defer=True)
        first = store.recall("What is the door code?", explain=True)[0]
    assert first.text == change
    assert not any("meaning" in reason for reason in first.explanation.reasons)


def test_tool_output_does_not_replace_what_a_person_said(tmp_path):
    report = "Customers are getting two invoices."
    log = "\n".join(f"12:00:{n:02} INFO invoice sent customer={n} status=200" for n in range(30))
    with Store(tmp_path / "store") as store:
        for day, exchange in enumerate(SMALL_TALK):
            chat(store, f"s{day}", day, *exchange)
        said = [("user", report), ("assistant", GUESS), ("tool", log), ("assistant", FIX)]
        store.session("bug").add_many({"role": role, "text": text} for role, text in said)
        hits = store.recall("customers get their invoice twice again", explain=True)
        block = store.context("customers get their invoice twice again", max_tokens=400)
    [of_log] = [hit for hit in hits if hit.role == "tool"]
    assert not any("seems to replace" in reason for reason in of_log.explanation.reasons)
    assert FIX in block


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
def test_a_log_that_repeats_the_words_ranks_below_the_statement(tmp_path, mode):
    with Store(tmp_path / "store") as store:
        said = store.session("s").add("We back up the ledger every night")
        store.session("s").add_many(
            {"role": "tool", "text": f"back up ledger: wrote part {n}\n" * 40} for n in range(12)
        )
        assert store.recall("when do we back up the ledger?", mode=mode)[0].id == said.id


CARS = [
    "I drive a red Honda Civic.",
    "I sold the Honda, and now drive a Tesla.",
    "I replaced the Tesla with a Volvo.",
]


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
def test_the_last_of_several_changes_comes_with_the_first(tmp_path, mode):
    with Store(tmp_path / "store") as store:
        for day, car in enumerate(CARS):
            chat(store, f"s{day}", 90 * day, *SMALL_TALK[day], car, "Good to know.")
        wanted = CARS[1] if mode == "keyword" else CARS[2]  # Keywords cannot find the Volvo.
        blocks = [
            store.context("Do I drive a red Honda?", max_tokens=n, mode=mode)
            for n in range(50, 200, 15)
        ]
    assert any(CARS[0] in block for block in blocks)
    assert all(wanted in block for block in blocks if CARS[0] in block)


def test_a_reranker_cannot_put_a_replaced_statement_first(tmp_path):
    with Store(tmp_path / "store", reranker=FavouringReranker(CARS[0])) as store:
        for day, car in enumerate(CARS[:2]):
            chat(store, f"s{day}", 90 * day, *SMALL_TALK[day], car, "Good to know.")
        assert texts(store.recall("What car do I drive?", k=2, rerank=True)) == CARS[1::-1]


def test_a_badly_rated_answer_is_quoted_last(tmp_path):
    with Store(tmp_path / "store") as store:
        session = store.session("s")
        bad = session.qa.add("How do I rotate the API key?", "Edit the config by hand.")
        session.qa.rate(bad.id, 1)
        good = store.remember("API keys are rotated with the vault command")
        assert store.context("How do I rotate the API key?").ids == [good.id, bad.id]


def test_a_question_about_the_past_finds_the_earlier_fact(history):
    assert OLD_HOME in texts(history.recall("Where did I live before the move?", k=2))


@pytest.mark.parametrize(
    ("query", "earlier", "later"),
    [
        ("Where do I live?", "Tallinn", "Ghent"),
        ("What is there to do near the old town?", "Tallinn", "Ghent"),
        ("Is the queue delivering a job twice?", "probably caused by the queue", "wrong about"),
        ("Customers are getting two invoices, why?", "probably caused by the queue", "wrong about"),
        ("customers are being invoiced twice again", "probably caused by the queue", "wrong about"),
    ],
)
def test_no_block_quotes_a_replaced_statement_alone(history, query, earlier, later):
    blocks = [history.context(query, max_tokens=n, min_relevance=0) for n in range(60, 400, 40)]
    assert any(earlier in block for block in blocks)
    assert all(later in block for block in blocks if earlier in block)


def test_later_news_does_not_replace_an_event_or_an_unrelated_fact(tmp_path):
    news = "First day at my new job at the harbour today."
    with Store(tmp_path / "store") as store:
        for day, fact in enumerate([VET, *TRIPS, news]):
            chat(store, f"s{day}", 40 * day, *SMALL_TALK[day], fact, "Good to know.")
        assert set(texts(store.recall("which trips did I take?", k=3))) == set(TRIPS)
        assert store.recall("vet surgery number")[0].text == VET


def test_a_question_that_spans_sessions_gets_a_hit_from_each(tmp_path):
    with Store(tmp_path / "store") as store:
        for day, trip in enumerate(TRIPS):
            chat(store, f"s{day}", 30 * day, *SMALL_TALK[day], trip, "That sounds memorable.")
        sights = "temples gardens markets trains noodles baths shrines museums parks castles"
        store.session("japan").add_many(
            {"text": f"On my trip to Japan I took time for the {sight}, day {n} of the trip."}
            for n, sight in enumerate(f"{sights} towers islands".split())
        )
        hits = store.recall("which trips did I take?", k=6)
    assert {hit.session for hit in hits} == {"s0", "s1", "s2", "japan"}


@pytest.mark.parametrize("index", ["auto", "lancedb"])
def test_messages_do_not_drown_a_saved_memory(tmp_path, index):
    with Store(tmp_path / "store", index=index) as store:
        memory = store.remember("Does not eat meat or fish", session="ana", at="2025-01-01")
        store.remember("Cycles to work", session="ana")
        dishes = [
            "soup",
            "pasta",
            "curry",
            "salad",
            "pie",
            "stew",
            "risotto",
            "tacos",
            "noodles",
            "pizza",
        ]
        for day, way in enumerate(["reheat", "freeze", "season", "thicken", "plate", "store"]):
            lines = [
                line
                for dish in dishes
                for line in (f"How do I {way} {dish} for dinner?", f"To {way} {dish}, go gently.")
            ]
            chat(store, f"ana/{day}", day, *lines)
        store.optimize()
        assert memory.id in [hit.id for hit in store.recall("what should I cook for dinner?")]


ABOUT_THE_VET = [
    {"text": "The dog is limping, so I should ring the vet."},
    {"text": "That is wise. A vet can check the paw.", "role": "assistant"},
]


def test_a_follow_up_is_read_with_the_messages_before_it(history):
    (hit,) = history.recall("how do I reach her?", k=1, recent=ABOUT_THE_VET, explain=True)
    assert hit.text == VET
    assert "together with the messages before it" in hit.explanation.reasons[-1]
    assert hit.score == pytest.approx(
        hit.explanation.fused + sum(hit.explanation.adjustments.values())
    )
    assert VET in history.context("how do I reach her?", recent=ABOUT_THE_VET)


@pytest.mark.parametrize("query", ["Which antibiotic am I allergic to?", "thanks, do that"])
def test_a_query_that_stands_alone_ignores_the_messages_before_it(history, query):
    assert history.recall(query, recent=ABOUT_THE_VET) == history.recall(query)


def test_the_recent_messages_are_not_found_in_place_of_the_answer(tmp_path):
    with Store(tmp_path / "store") as store:
        chat(store, "old", 0, *SMALL_TALK[0], VET, "Noted.", *SMALL_TALK[1])
        store.session("now").add_many(ABOUT_THE_VET)
        assert store.recall("and the number?", recent=ABOUT_THE_VET)[0].text == VET


@pytest.mark.parametrize(
    "prompt",
    [
        "thanks",
        "Brilliant, thank youuu!",
        "ok go ahead",
        "Explain how a transistor amplifies a signal",
        "What is the derivative of tan x?",
        "Write a haiku about autumn",
    ],
)
def test_context_is_silent_when_it_has_nothing_to_say(history, prompt):
    block = history.context(prompt)
    assert (block, block.notes) == ("", [])
    assert block.relevance < 1
    assert history.context(prompt, min_relevance=0)


def test_context_stops_when_the_rest_is_filler(history):
    block = history.context("Am I allergic to pennicilin?")
    assert ALLERGY in block
    assert len(block.ids) <= 4
    assert block.relevance > 1.5
    assert (
        history.context("Am I allergic to pennicilin?", min_relevance=block.relevance + 0.01) == ""
    )


def test_min_confidence_leaves_out_the_guesses(history):
    hits = history.recall("what is the vet's phone number?")
    assert hits[0].confidence > 0.5 > 0.1 > hits[-1].confidence >= 0
    assert texts(history.recall("what is the vet's phone number?", min_confidence=0.5)) == [VET]
    assert history.recall("the boiling point of argon", min_confidence=0.5) == []


def test_a_hit_has_a_confidence_under_every_ranking(history):
    for options in ({"ranking": Ranking.plain()}, {"mode": "keyword"}, {"mode": "vector"}):
        hits = history.recall("penicillin allergy", **options)
        assert hits[0].text == ALLERGY
        assert hits[0].confidence > 0.4 > max((hit.confidence for hit in hits[2:]), default=0)


def test_without_the_second_model_context_still_answers_and_says_so(tmp_path, monkeypatch):
    def fail(spec):
        raise ModelError("It is not here.")

    monkeypatch.setattr(judge, "load_embedder", fail)
    with Store(tmp_path / "store") as store:
        store.remember(ALLERGY)
        block = store.context("which antibiotic am I allergic to?")
    assert ALLERGY in block
    assert block.notes == ["Relevance was judged without the second model. It is not here."]


@pytest.mark.parametrize("embedder", [None, "sentence-transformers/all-MiniLM-L6-v2"])
def test_a_scope_of_one_memory_answers_only_what_it_knows(tmp_path, embedder):
    with Store(tmp_path / "store", embedder=embedder) as store:
        store.remember("Has a labrador called Biscuit")
        assert "Biscuit" in store.context("what is my dog's name?")
        assert store.context("explain how tides work") == ""


FOREIGN = {
    "Soy alérgica a los mariscos desde niña.": "¿Qué comida me hace daño?",
    "Mi hermano trabaja de piloto en Iberia.": "¿A qué se dedica mi hermano?",
    "Mein Auto ist ein blauer Skoda.": "Welchen Wagen fahre ich?",
    "Ich spiele jeden Montag Schach im Verein.": "Was ist mein Hobby?",
    "我的女儿今年七岁了。": "我孩子多大？",
    "我对花粉过敏，春天很难受。": "我对什么过敏？",
}
FOREIGN_SMALL_TALK = [
    "¿Qué hora es en Lima?",
    "¿Cómo se hace el gazpacho?",
    "Was ist ein Gletscher?",
    "Wie spät ist es in Wien?",
    "今天天气怎么样？",
    "什么是量子力学？",
]


def foreign_store(folder, embedder):
    store = Store(folder, embedder=embedder)
    for day, lines in enumerate(zip(FOREIGN_SMALL_TALK, FOREIGN, strict=True)):
        store.session(f"s{day}").add_many({"text": text} for text in lines)
    return store


@pytest.mark.slow
def test_with_a_multilingual_model_hybrid_is_no_worse_than_either_leg(tmp_path):
    with foreign_store(tmp_path / "store", MULTILINGUAL) as store:

        def firsts(**options):
            return sum(texts(store.recall(q, k=1, **options)) == [a] for a, q in FOREIGN.items())

        legs = [firsts(mode=mode, ranking=Ranking.plain()) for mode in ("keyword", "vector")]
        assert firsts() >= max(legs) >= 4
        assert store.context("Mein Auto ist kaputt").notes == []


def test_the_default_model_says_that_it_does_not_fit_another_language(tmp_path):
    with foreign_store(tmp_path / "store", None) as store:
        for prompt in (
            "¿Cuál es la capital de Mongolia?",
            "Wie hoch ist der Eiffelturm?",
            "怎么做蛋糕？",
        ):
            (note,) = store.context(prompt).notes
            assert "multilingual model" in note
        assert store.context("Is the café in São Paulo open?").notes == []
