import functools
import json
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest

from harkback import InvalidInputError, evaluate

pytestmark = pytest.mark.sqlite_only

QUESTION = {"id": "inn", "query": "hotel", "quotes": "Porto", "prefix": "alice"}


@pytest.fixture
def ids(store):
    """The ids of a wrong answer to `QUESTION`, the right one, and one outside its scope."""
    texts = [("alice", "Rye bread"), ("alice", "The hotel is in Porto"), ("bob", "A hotel in Oslo")]
    return [store.remember(text, session=session).id for session, text in texts]


def mrr(results):
    return results.systems[0].overall.metrics["mrr@10"].mean


@pytest.mark.parametrize(
    "shape",
    [
        list,
        iter,
        np.array,
        lambda ids: [ids[0], *ids],
        lambda ids: [(id, 0.5) for id in ids],
        lambda ids: [{"id": id} for id in ids],
        lambda ids: [SimpleNamespace(id=id) for id in ids],
        lambda ids: {ids[1]: np.float32(0.2), ids[0]: 7},
    ],
)
def test_hits_may_have_any_usual_shape(store, ids, shape):
    assert mrr(evaluate([QUESTION], lambda query: shape(ids[:2]), store=store)) == 50


def test_a_retriever_gets_the_arguments_that_it_takes(store, ids):
    calls = {}

    def note(name, *arguments):
        calls[name] = arguments
        return ids

    class Index:
        def __call__(self, text, corpus, *, k=5):
            return note("object", text, dict(corpus), k)

    retrievers = {
        "bare": lambda text: note("bare", text),
        "depth": lambda text, top_n: note("depth", top_n),
        "named": lambda text, corpus, top_k=1: note("named", top_k),
        "filter": lambda text, prefix, other=1: note("filter", prefix, other),
        "any": lambda text, **options: note("any", sorted(options), options["now"].date()),
        "object": Index(),
    }
    evaluate([{**QUESTION, "now": date(2025, 6, 9)}], retrievers, store=store, k=3)

    assert calls == {
        "bare": ("hotel",),
        "depth": (3,),
        "named": (3,),
        "filter": (["alice"], 1),
        "any": (["k", "now", "prefix"], date(2025, 6, 9)),
        "object": ("hotel", {ids[0]: "Rye bread", ids[1]: "The hotel is in Porto"}, 3),
    }


def test_a_retriever_that_stops_short_of_k_is_pointed_out(store, ids):
    def is_noted(count):
        results = evaluate([QUESTION], lambda query: ids[:count], store=store)
        return any("never gave more than" in note for note in results.notes)

    assert (is_noted(1), is_noted(2)) == (True, False)  # The scope has two records.


def test_recall_itself_is_a_retriever(store, ids):
    questions = [QUESTION, {"query": "hotel in Porto", "sessions": "bob"}]

    results = evaluate(questions, store.recall, store=store)

    assert all(each.scores["recall"] == each.scores["hybrid"] for each in results.per_question)
    assert results.verdicts[0] == "hybrid has the same recall@10 as recall on every question."


def test_on_a_data_set_each_scope_is_indexed_once(models, command, locomo_file, tmp_path):
    @functools.cache
    def index(corpus):
        return {id: set(text.lower().split()) for id, text in corpus.items()}

    def words(query, corpus):
        return [id for id, held in index(corpus).items() if held & set(query.split())]

    results = evaluate(
        locomo_file, ["keyword,plain", words], dataset="locomo", cache=tmp_path, out=tmp_path / "o"
    )

    assert index.cache_info().misses == 2
    assert [s.overall.metrics["recall@10"].mean for s in results.systems] == [62.5, 62.5]
    assert json.loads((tmp_path / "o/results.json").read_text()) == results.to_dict()
    assert str(results).endswith(results.verdicts[-1])
    printed = command("locomo", locomo_file, "--system", "keyword,plain", "--json")
    assert printed["confidence"] == results.to_dict()["confidence"]


def test_a_hit_outside_the_scope_is_a_miss_and_is_noted(store, ids):
    results = evaluate([QUESTION], {"mine": lambda query: ids[::-1]}, store=store)

    assert mrr(results) == 50
    assert results.notes == [
        f"mine: Hits that are no record in their question's scope, such as {ids[2]!r}: 1."
    ]


def test_finding_nothing_scores_nothing(store, ids):
    assert mrr(evaluate([QUESTION], lambda query: [], store=store)) == 0


def test_a_retrievers_own_error_comes_through(store, ids):
    with pytest.raises(ZeroDivisionError, match="lambda failed on question 'inn'"):
        evaluate([QUESTION], lambda query: 1 / 0, store=store)


def test_questions_about_one_person_are_not_independent(store):
    for person in "abcde":
        store.remember("The hotel is in Porto", session=person)
    questions = [{**QUESTION, "id": None, "prefix": person} for person in "abcde" * 8]
    for_two = {
        "none": lambda query: [],
        "two": lambda query, prefix, corpus: corpus.keys() if prefix < ["c"] else [],
    }

    change = evaluate(questions, for_two, store=store).systems[1].versus_first["recall@10"]

    assert (change.better, change.worse, change.verdict) == (16, 0, "unclear")


async def later(query):
    return []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"systems": lambda query: None}, "question 'inn': its result is None. Return a list"),
        ({"systems": lambda query: "an id"}, "Return a list of ids"),
        ({"systems": lambda query: {"a", "b"}}, "Return a list of ids, best first"),
        ({"systems": lambda query: {"ids": ["a"]}}, "not of scores"),
        ({"systems": lambda query: [{"text": "a"}]}, "with no id"),
        ({"systems": lambda query: ["The hotel is in Porto"]}, "ranks no id that its questions"),
        ({"systems": lambda query: ["alice"]}, "ranks sessions, but no question has gold sessions"),
        ({"systems": later}, "it is async"),
        ({"systems": [lambda query: [], lambda query: []]}, "Two systems are named 'lambda'"),
        ({"systems": 3}, "Give a function"),
        ({"systems": []}, "systems is empty"),
        ({"k": 0}, "k "),
        ({"store": None}, "Give either store=.* or dataset="),
        ({"store": "a folder"}, "Pass an open Store"),
        ({"store": None, "dataset": "locamo"}, "locomo"),
        ({"questions": []}, "no question to score"),
        ({"questions": [{"query": {1}}, "hotel"]}, "(?s)2 errors.*Question 1: .*set.*Question 2: "),
    ],
)
def test_a_mistake_is_named(store, ids, arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        evaluate(**{"questions": [QUESTION], "store": store, **arguments})
