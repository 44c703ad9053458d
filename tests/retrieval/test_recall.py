"""One contract for recall, on both indexes."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harkback import Store
from harkback.retrieval.request import LoadOptions, recall_request
from tests.support import TableEmbedder, WordEmbedder, texts

MODES = ["hybrid", "keyword", "vector"]

CODE = [
    "Ticket ABC-123 is closed",
    "Ticket ABC-124 needs 123 more reviews",
    "The bug is in src/a.py:40",
    "b.py has a typo",
    "We moved to C++ last year",
    "We still write C and C#",
    "Call x::y before exit",
    "Plot x against y",
    "parseHttpHeader drops the last byte",
    "我下个月去北京出差",
    "东京的天气很好",
    "请先调用getUserName再保存",
    "ฉันชอบกินข้าวผัดมาก",
    "A naïve café in Zürich",
    "This is NOT a drill",
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("ABC-123", "Ticket ABC-123 is closed"),
        ("abc123", "Ticket ABC-123 is closed"),
        ("a.py", "The bug is in src/a.py:40"),
        ("C++", "We moved to C++ last year"),
        ("C#", "We still write C and C#"),
        ("x::y", "Call x::y before exit"),
        ("parseHttpHeader", "parseHttpHeader drops the last byte"),
        ("http header", "parseHttpHeader drops the last byte"),
        ("北京", "我下个月去北京出差"),
        ("getUserName", "请先调用getUserName再保存"),
        ("ข้าวผัด", "ฉันชอบกินข้าวผัดมาก"),
        ("zurich cafe", "A naïve café in Zürich"),
        ("NOT", "This is NOT a drill"),
    ],
)
def test_keywords_find_code_accents_and_unspaced_scripts(any_store, query, expected):
    any_store.session("s").add_many({"text": text} for text in CODE)
    assert any_store.recall(query, mode="keyword")[0].text == expected


@pytest.mark.parametrize(
    "syntax", ['"', "'", "*", "(", ")", "^", "-", ":", "\\", "%", "\0", "NEAR("]
)
def test_a_query_is_never_syntax(any_store, syntax):
    any_store.session("s").add_many([{"text": "kettle"}, {"text": "garden"}])
    assert any_store.recall(syntax, mode="keyword") == []
    assert texts(any_store.recall(f"{syntax} kettle {syntax}", mode="keyword")) == ["kettle"]
    assert len(any_store.recall(syntax)) == 2


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(min_size=1).filter(str.strip))
def test_any_text_comes_back_exactly_and_finds_itself(any_store, text):
    chat = any_store.session(f"s{any_store.stats().sessions}")
    chat.add(text, metadata={text: text})
    assert texts(chat.messages()) == [text]
    (hit,) = any_store.recall(text, session=chat.name, metadata={text: text})
    assert (hit.text, hit.metadata) == (text, {text: text})


def test_a_small_scope_beside_a_large_one_still_fills_k(any_store):
    any_store.session("a").add_many({"text": f"red apple pie {n}"} for n in range(5000))
    weak = [f"an apple, among other things from stall {n} at the market" for n in range(5)]
    any_store.session("b").add_many({"text": text} for text in weak)
    any_store.optimize()
    for mode in MODES:
        hits = any_store.recall("red apple pie", prefix="b", k=3, mode=mode)
        assert [hit.session for hit in hits] == ["b"] * 3


@pytest.mark.parametrize("name", ["a", "a/b", "b", "ab", "a0"])
def test_a_session_is_seen_only_if_it_is_also_under_the_prefix(store, name):
    record = store.session(name).add("hello")
    scope, expected = {"prefix": ["a", "z"], "session": name}, [record.id] * (name in ("a", "a/b"))
    assert [each.id for each in store.records(**scope)] == expected
    assert [hit.id for hit in store.recall("hello", **scope)] == expected
    assert store.plan_erase(**scope).ids == store.forget(**scope).ids == expected


def test_sessions_with_similar_names_each_see_only_themselves(any_store):
    names = ["a_b", "a-b", "a_b2", "A_B", "%", "a_b.", "a_b0", "a_b ", "a'b", "a\\b", "_", "é", "e"]
    for name in names:
        any_store.session(name).add("hello")
        any_store.session(f"{name}/child").add("hello")
    any_store.optimize()
    for name in names:
        for mode in MODES:
            under = any_store.recall("hello", prefix=name, mode=mode, k=50)
            assert sorted(hit.session for hit in under) == [name, f"{name}/child"]
            exactly = any_store.recall("hello", session=name, mode=mode, k=50)
            assert [hit.session for hit in exactly] == [name]


FILTERS = [
    ({"prefix": ["x/one", "y/"]}, "one three four"),
    ({"prefix": "x", "session": "x/two"}, "two"),
    ({"prefix": "y", "session": "x/two"}, ""),
    ({"kind": "memory"}, "three four"),
    ({"role": "assistant"}, "two"),
    ({"role": ["assistant", "tool"]}, "two"),
    ({"author": "Ann"}, "one four"),
    ({"author": "ann"}, ""),
    ({"type": "Preference"}, "three"),
    ({"tags": "home"}, "one three"),
    ({"tags": ["hom", "work"]}, "four"),
    ({"since": "2024-02-01", "until": date(2024, 3, 1)}, "two three"),
    ({"until": "2024-01-01T12:00:00"}, "one"),
    ({"until": "2024-01-01T12:00:00+01:00"}, ""),
    ({"metadata": {"n": 1.0}}, "one"),
    ({"metadata": {"n": True}}, "two"),
    ({"metadata": {"n": "1"}}, "three"),
    ({"metadata": {"n": 1, 'odd "key".': {"b": None, "a": [1]}}}, "one"),
    ({"metadata": {"n": 1, "absent": None}}, ""),
    ({"kind": "memory", "author": "Ann"}, "four"),
]


def test_filters_apply_before_ranking(any_store):
    def noon(month):
        return datetime(2024, month, 1, 12, tzinfo=UTC)

    def weak(name):
        return f"{name} mentions a lamp among many other words"

    odd = {"n": 1, 'odd "key".': {"a": [1], "b": None}}
    any_store.session("x/one").add(weak("one"), author="Ann", at=noon(1), tags="home", metadata=odd)
    any_store.session("x/two").add(weak("two"), role="assistant", at=noon(2), metadata={"n": True})
    any_store.remember(
        weak("three"), session="y", type="preference", at=noon(3), tags="home", metadata={"n": "1"}
    )
    any_store.remember(weak("four"), session="y/z", author="Ann", at=noon(4), tags="work")
    any_store.session("crowd").add_many({"text": f"lamp lamp {n}"} for n in range(450))
    any_store.optimize()
    for selection, expected in FILTERS:
        for mode in MODES:
            hits = any_store.recall("lamp", mode=mode, k=4, **selection)
            assert {hit.text.split()[0] for hit in hits} == set(expected.split()), (selection, mode)


def test_nothing_crosses_spaces(location, index):
    def scores(store):
        hits = store.recall("shared secret", explain=True)
        return [(hit.text, hit.score, hit.explanation.legs["keyword"].raw) for hit in hits]

    with (
        Store(location, space="ours", embedder=WordEmbedder(), index=index) as ours,
        Store(location, space="theirs", embedder=WordEmbedder(), index=index) as theirs,
    ):
        ours.session("s").add_many([{"text": "our shared secret"}, {"text": "a shared lunch"}])
        ours.optimize()
        alone, counts = scores(ours), ours.stats()
        assert theirs.recall("shared secret") == []
        foreign = theirs.session("s").add_many({"text": f"their secret {n}"} for n in range(40))
        theirs.optimize()
        assert (scores(ours), ours.stats()) == (alone, counts)
        assert len(ours.session("s").messages()) == 2
        assert ours.why("secret", foreign[0].id).stage == "unknown"


@pytest.mark.parametrize("query", ["E4021", "what does the error E4021 mean?", "zanzibar"])
def test_the_only_record_with_a_code_comes_first_though_the_embedder_ranks_it_last(
    location, index, query
):
    target = "deploy to zanzibar failed with E4021"
    rng = np.random.default_rng(0)
    embedder = TableEmbedder({target: [-1, 0]}, lambda text: [1, rng.uniform(-0.1, 0.1)])
    with Store(location, embedder=embedder, index=index) as store:
        others = [{"text": f"error number {n} may mean trouble"} for n in range(300)]
        store.session("s").add_many([*others[:150], {"text": target}, *others[150:]])
        store.optimize()
        assert store.recall(query, mode="vector", k=301)[-1].text == target
        assert store.recall(query, k=3)[0].text == target


def test_hybrid_finds_what_only_one_leg_can(location, index):
    with Store(location, embedder=WordEmbedder(synonyms={"car": "auto"}), index=index) as store:
        for number, text in enumerate(["auto", "repainting", *(f"other{n}" for n in range(20))]):
            store.session(f"s{number}").add(text)
        store.optimize()
        assert texts(store.recall("car repainted", mode="keyword")) == ["repainting"]
        assert texts(store.recall("car repainted", mode="vector", k=1)) == ["auto"]
        assert set(texts(store.recall("car repainted", k=2))) == {"auto", "repainting"}


@pytest.mark.parametrize("mode", MODES)
def test_every_part_of_a_long_record_is_findable_and_it_is_returned_once(any_store, mode):
    parts = [f"marker{n}q " * 30 + "plain filler goes on. " * 20 for n in range(40)]
    long = any_store.session("long").add("\n\n".join(parts))
    any_store.session("short").add_many({"text": f"unrelated{n}"} for n in range(5))
    any_store.optimize()
    for number in (0, 17, 39):
        hits = any_store.recall(f"marker{number}q", mode=mode)
        assert [hit.id for hit in hits].count(long.id) == 1
        assert hits[0].text == long.text
        assert f"marker{number}q" in hits[0].snippet
        assert len(hits[0].snippet) <= 242


def test_a_long_record_does_not_use_up_the_candidates(any_store):
    any_store.session("long").add(f"lamp lamp {'-' * 400} " * 700)
    for number in range(4):
        any_store.session(f"s{number}").add(f"one lamp stands with thing{number} in the far corner")
    any_store.optimize()
    for mode in MODES:
        assert len(any_store.recall("lamp", mode=mode, k=5)) == 5


def test_deferred_records_are_found_by_keyword_and_the_notes_say_so(any_store):
    any_store.session("done").add("a finished note")
    any_store.session("late").add("a deferred kettle", defer=True)
    hits = any_store.recall("kettle")
    assert hits[0].text == "a deferred kettle"
    assert "pending for 1 " in hits.notes[0]
    assert texts(any_store.recall("kettle", mode="vector")) == ["a finished note"]
    assert any_store.recall("kettle", prefix="done").notes == []
    assert any_store.optimize().pending_vectors == 0
    hits = any_store.recall("kettle", mode="vector")
    assert (hits[0].text, hits.notes) == ("a deferred kettle", [])


def test_as_of_is_store_time_and_not_the_time_of_the_event(any_store):
    chat = any_store.session("s")
    first = chat.add("first kettle", at="2030-01-01")
    chat.add("second kettle", at="2001-01-01")
    any_store.optimize()
    assert texts(any_store.recall("kettle", as_of=first.stored_at)) == ["first kettle"]
    assert any_store.recall("kettle", as_of="2002-01-01") == []


def test_an_empty_store_or_scope_recalls_nothing(any_store):
    for mode in MODES:
        assert any_store.recall("anything", mode=mode) == []
    any_store.optimize()
    any_store.session("s").add("anything")
    for mode in MODES:
        assert any_store.recall("anything", prefix="elsewhere", mode=mode) == []


def test_a_chat_filter_follows_its_sessions_as_they_change(any_store):
    for name in ("monday", "tuesday", "other"):
        any_store.session(name).add(f"kettle {name}")
        any_store.sessions.set(name, chat_id="b" if name == "other" else "a")

    def sessions(**options):
        return {hit.session for hit in any_store.recall("kettle", chat_id="a", **options)}

    assert sessions() == {"monday", "tuesday"}
    before = any_store.mark()
    any_store.sessions.set("monday", chat_id=None)
    assert (sessions(), sessions(as_of=before)) == ({"tuesday"}, {"monday", "tuesday"})


@pytest.mark.local
def test_a_hit_made_without_its_constructor_has_every_field(store):
    store.session("chat").add("The boiler valve leaks.", role="user", metadata={"room": 2})
    request = recall_request("boiler", {})
    [ranked] = store._pipeline.search(request, LoadOptions(1)).ranked
    hit = ranked.to_hit()
    assert vars(hit) == vars(replace(hit)) == vars(store.recall("boiler")[0])
