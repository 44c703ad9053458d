"""LangGraph's filters: the language of `where`, with the meanings of LangGraph's own stores."""

import math
import random

import pytest
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from harkback import InvalidInputError
from harkback.core import validation
from harkback.interfaces.langgraph import HarkbackStore

VALUES = {
    "a": {"text": "green tea", "n": 2**53, "geo": {"country": "PT", "zip": 1}, "tags": ["x", "y"]},
    "b": {"text": "black tea", "n": 2**53 + 1, "geo": {"country": "ES"}, "role": "user"},
    "c": {"data": {"size": 3}, "note": "tea", "n": "10", "day": "2025-06-01", "a.b": 1},
}


def found(graph, filter, **options):
    return "".join(sorted(item.key for item in graph.search(("n",), filter=filter, **options)))


@pytest.fixture
def graph(store):
    graph = HarkbackStore(store)
    graph.batch([PutOp(("n",), key, value) for key, value in VALUES.items()])
    return graph


def test_the_whole_language_works(graph):
    cases = [
        ({"n": {"$gt": 2**53}}, "b"),
        ({"n": {"$gt": str(2**53)}}, "b"),
        ({"n": {"$lt": math.inf}}, "abc"),
        ({"$or": [{"n": {"$gt": 2**53, "$lt": math.inf}}, {"geo.zip": {"$gt": -math.inf}}]}, "ab"),
        ({"n": {"$gt": 9, "$lt": "11"}}, "c"),
        ({"n": {"$not": {"$gt": 2**53}}}, "ac"),
        ({"day": {"$gte": "2025"}}, "c"),
        ({"geo.country": "PT"}, "a"),
        ({"a.b": 1}, "c"),
        ({"geo": {"country": {"$in": ["PT", "ES"]}}}, "ab"),
        ({"$or": [{"geo": {"country": "PT"}}, {"data": {"size": {"$gte": 3}}}]}, "ac"),
        ({"$and": [{"geo": {"$exists": True}}, {"$not": {"role": "user"}}]}, "a"),
        ({"tags": {"$contains": "x"}}, "a"),
        ({"text": {"$contains": "black"}}, "b"),
        ({"$not": {"text": "green tea"}}, "bc"),
        ({"text": {"$exists": False}}, "c"),
        ({"langgraph": {"$exists": False}}, "abc"),
        ({}, "abc"),
    ]
    for filter, keys in cases:
        assert found(graph, filter) == found(graph, filter, query="tea") == keys, filter


def test_a_filter_applies_before_ranking(graph, monkeypatch):
    monkeypatch.setattr(validation, "MAX_K", 2)
    graph.batch([PutOp(("n",), str(n), {"text": f"tea tea {n}", "n": n}) for n in range(9)])
    for filter in ({"geo.country": "ES"}, {"n": {"$gt": 2**53}}, {"role": "user"}):
        (item,) = graph.search(("n",), query="tea", filter=filter, limit=1)
        assert (item.key, item.score is not None) == ("b", True)


def test_langgraphs_own_forms_select_what_its_store_does(store):
    rng, leaves = random.Random(0), [None, True, False, 0, 1, 1.0, 2, "", "1", "a"]

    def value(depth):
        shape = rng.random() if depth else 1
        if shape < 0.2:
            return [value(depth - 1) for _ in range(rng.randrange(3))]
        if shape < 0.5:
            return {key: value(depth - 1) for key in rng.sample("xy0", rng.randrange(3))}
        return rng.choice(leaves)

    def item():
        pairs = [{"x": value(0), "y": value(0)} for _ in range(rng.randrange(3))]
        return {"v": value(2), "n": rng.choice([True, 0, 1.5, "2", "10", " 1e1"]), "pairs": pairs}

    ours, theirs = HarkbackStore(store), InMemoryStore()
    puts = [PutOp(("n",), f"{n},", item()) for n in range(80)]
    ours.batch(puts)
    theirs.batch(puts)
    for _ in range(60):
        bound = {rng.choice(["$gt", "$gte", "$lt", "$lte"]): rng.choice([True, 2, "9", 1.5])}
        equality = {rng.choice(["$eq", "$ne"]): value(2)}
        pairs = [{"pairs": [{"x": value(0)}]}, {"pairs": {"x": value(0)}}, {"pairs": {}}]
        for filter in {"v": value(2)}, {"v": equality}, {"n": bound}, *pairs:
            assert found(ours, filter, limit=99) == found(theirs, filter, limit=99), filter


def test_any_name_and_any_number_of_fields_can_be_compared(graph):
    graph.put(("n",), "d", {"$ref": "x", "": 1, "a": "x", "a.0": 1})
    for filter in ({"$ref": "x"}, {"": 1}, {"a": "x"} | {f"k{n}": None for n in range(300)}):
        assert found(graph, filter) == "d"


def test_mistakes_are_refused_by_name(graph):
    endless = {}
    endless["a"] = endless
    cases = [
        ({"geo": {"country": {"$regex": "P"}}}, r"filter has the unknown operator '\$regex'"),
        ({"$nor": []}, r"'\$nor'"),
        ({"$or": []}, "one or more"),
        ({"$or": "n"}, "one or more"),
        ({"$gt": 5}, "no field"),
        ({"n": {"$gt": None}}, "a number or a string"),
        ({"geo": {1: 1}}, "string"),
        ("n", "Pass a dictionary"),
        (endless, "too deep"),
    ]
    for filter, message in cases:
        with pytest.raises(InvalidInputError, match=message):
            found(graph, filter)


def test_an_operator_without_its_dollar_gets_advice_unless_it_matches_as_a_field(graph, caplog):
    cases = [
        ({"n": {"gt": 1}}, "Write $gt"),
        ({"n": {"gte": 1, "lt": 9}}, "Write $gte"),
        ({"OR": [{"n": 5}]}, "Write $or"),
        ({"AND": [{"n": {"$gt": 5}}]}, "Write $and"),
        ({"geo": {"zip": {"in": [1]}}}, "Write $in"),
        ({"$or": [{"n": {"gt": 1}}]}, "Write $gt"),
    ]
    for filter, advice in cases:
        for query in (None, "tea"):
            caplog.clear()
            assert (found(graph, filter, query=query), advice in caplog.text) == ("", True), filter
    caplog.clear()
    assert found(graph, {"n": 5}) == found(graph, {"n": {"$eq": {"gt": 1}}}) == ""
    graph.put(("n",), "d", {"n": {"gt": 1}, "OR": [{"n": 5}]})
    assert found(graph, {"n": {"gt": 1}}) == found(graph, {"OR": [{"n": 5}]}) == "d"
    assert found(graph, {"n": {"gt": 1}}, offset=1) == caplog.text == ""
