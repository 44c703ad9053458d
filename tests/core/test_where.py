"""The `where` language: what it means, and what it refuses."""

import math
import random
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback import InvalidInputError
from harkback.core.filters import parse_where
from tests.support.where import ANY_SCALAR, ORDER, accepts, random_metadata, random_where


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_a_plain_reading(seed):
    rng, telling = random.Random(seed), 0
    documents = [random_metadata(rng, 3) for _ in range(120)]
    for _ in range(150):
        where = random_where(rng, documents)
        expected = [accepts(where, each) for each in documents]
        assert parse_where(where).passing(documents).tolist() == expected, where
        telling += any(expected) and not all(expected)
    assert telling > 75


@given(st.lists(ANY_SCALAR, min_size=1, max_size=8), st.data())
def test_any_scalars_compare_as_in_a_plain_reading(values, data):
    documents = [{"a": value} for value in [*values, values]]
    operand = data.draw(st.sampled_from(values) | ANY_SCALAR)
    is_ordered = type(operand) in (int, float, str)
    for name in ["$eq", "$ne", "$contains", *(ORDER if is_ordered else ())]:
        where = {"a": {name: operand}}
        expected = [accepts(where, each) for each in documents]
        assert parse_where(where).passing(documents).tolist() == expected


# Each is a condition on `a`, the values that pass and those that fail. `...` is no field at all.
@pytest.mark.parametrize(
    ("where", "passing", "failing"),
    [
        ({"a": 1}, [1, 1.0, [2, 1]], [True, "1", [[1]], ...]),
        ({"a": True}, [True], [1]),
        ({"a": None}, [None, ..., [None]], [0, "", [], {}]),
        ({"a": [1, 2]}, [[1.0, 2], [[1, 2], 3]], [[2, 1], [1, 2, 3]]),
        ({"a": {"x": 1, "y": 2}}, [{"y": 2, "x": 1}], [{"x": 1, "y": 2, "z": 3}]),
        ({"a": {"$eq": {"$gt": 1}}}, [{"$gt": 1}], [2]),
        ({"a": {"$ne": 1}}, [2, None, ..., []], [1, [1, 2]]),
        ({"a": {"$ne": None}}, [0], [None, ...]),
        ({"a": {"$nin": [1, 2]}}, [3, ...], [2, [3, 1]]),
        ({"a": {"$in": []}}, [], [None, ..., []]),
        ({"a": {"$in": {1, "b"}}}, [1, "b"], [True]),
        ({"a": {"$exists": True}}, [None, []], [...]),
        ({"a": {"$gt": 0}}, [1, [-1, 1]], ["1", True, None, ...]),
        ({"a": {"$not": {"$gt": 0}}}, [0, "1", ...], [1]),
        ({"a": {"$gt": 1, "$lt": 3}}, [2, [0, 4]], [1, 3]),
        ({"a": {"$gt": 2**53}}, [2**53 + 1], [2**53, 2.0**53]),
        ({"a": {"$lte": 2.0**64}}, [2**64], [2**64 + 1]),
        ({"a": 10**23}, [10**23], [1e23]),
        ({"a": {"$lt": math.inf}}, [10**300, 1e308], ["a", ...]),
        ({"a": {"$gte": "a"}}, ["a", "a\0", "é"], ["B", "", 100]),
        ({"a": {"$contains": "ab"}}, ["cabs", ["ab"]], ["AB", ["cabs"], {"ab": 1}]),
        ({"a": {"$contains": 1}}, [[1.0]], [1, "1", [True]]),
        ({"a.b": 1}, [{"b": 1}, [{"b": 2}, {"b": [1]}]], [[[{"b": 1}]], 1]),
        ({"a.b": None}, [{}, 1, ..., [{"b": 1}, {}]], [[], [1], [{"b": 1}]]),
        ({"a.1": "y"}, [["x", "y"], {"1": "y"}], [["y"], [{"1": "y"}]]),
        ({"a.b.c": 1}, [{"b.c": 1}, {"b.c": 1, "b": {"c": 2}}], [{"b.c": 2, "b": {"c": 1}}]),
        ({"a": {"$eq": {"gt": 1}}}, [{"gt": 1}], [2]),
        ({"a": {"in": 1, "out": 2}}, [{"out": 2, "in": 1}], [{"in": 1}]),
        ({"a.$ref": 1}, [{"$ref": 1}], [{}]),
    ],
)
def test_each_rule_of_the_manual(where, passing, failing):
    documents = [{} if value is ... else {"a": value} for value in [*passing, *failing]]
    expected = [True] * len(passing) + [False] * len(failing)
    assert parse_where(where).passing(documents).tolist() == expected
    assert [accepts(where, each) for each in documents] == expected


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else {"a": 1}


def endless():
    where = {}
    where["$or"] = [where, where]
    return where


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"a": {"$regex": "x"}}, r"unknown operator '\$regex'. Use: \$eq"),
        ({"$nor": [{"a": 1}]}, r"unknown operator '\$nor'"),
        ({"$or": [{"a": {"$not": {"$GT": 1}}}]}, r"unknown operator '\$GT'"),
        ({"a": {"b": {"$regex": "x"}}}, r"'\$regex' inside the value for 'a'.*dotted path"),
        ({"a": {"$in": [{"$gt": 1}]}}, r"'\$gt' inside the value"),
        ({"a": {"$gt": 1, "b": 2}}, "'b' among the operators"),
        ({"a": {"gte": 1, "lt": 2}}, r"'gte' for 'a'. Write \$gte"),
        ({"a": {"icontains": "x"}}, r"Write \$contains"),
        ({"AND": [{"a": 1}]}, r"Write \$and"),
        ({"$gt": 1}, r"\$gt with no field"),
        ({"a": {"$or": [1]}}, "around whole filters"),
        ({"$and": []}, "one or more filters"),
        ({"$or": {"a": 1}}, "one or more filters"),
        ({"$or": [{"a": 1}, {}]}, "an empty filter"),
        ({"$not": {}}, "an empty filter"),
        ('{"a": 1}', "Give a dictionary"),
        ({1: 1}, "Pass a string"),
        ({"a": {"$not": 1}}, r"use \$ne"),
        ({"a": {"$in": "abc"}}, "Give a list"),
        ({"a": {"$gt": None}}, "a number or a string"),
        ({"a": {"$lte": True}}, "a number or a string"),
        ({"a": {"$exists": "false"}}, "True or False"),
        ({"a": {"$gt": math.nan}}, "JSON cannot"),
        ({"a": {"$gt": date(2025, 1, 1)}}, "JSON cannot"),
        ({"a": "\ud800"}, "lone surrogate"),
        ({"\ud800": 1}, "lone surrogate"),
        (nested(17), "16 deep"),
        (endless(), "16 deep"),
        ({str(n): n for n in range(257)}, "256 conditions"),
        ({"a": {"$in": list(range(10_001))}}, "10,000 values"),
        ({"a": {"$in": ["x" * 600_000] * 2}}, "1,000,000 characters"),
        ({"a" + ".a" * 32: 1}, "32 parts"),
        ({"a" * 1001: 1}, "1,000 characters"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(where, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_where(where)
