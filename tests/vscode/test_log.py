"""Each rule of the operation log."""

import pytest

from harkback.vscode.log import LogError, replay
from tests.vscode.storage import initial, push, request


@pytest.mark.parametrize(
    ("operation", "after"),
    [
        ({"kind": 0, "v": {"b": 1}}, {"b": 1}),
        ({"kind": 1, "k": ["a", 1], "v": 9}, {"a": [1, 9, 3]}),
        ({"kind": 1, "k": ["a", 4], "v": 9}, {"a": [1, 2, 3, None, 9]}),
        ({"kind": 1, "k": ["a"], "v": None}, {"a": None}),
        ({"kind": 1, "k": ["a"]}, {}),
        ({"kind": 1, "k": [], "v": 9}, {"a": [1, 2, 3]}),
        ({"kind": 2, "k": ["a"], "v": [4]}, {"a": [1, 2, 3, 4]}),
        ({"kind": 2, "k": ["a"], "v": [4], "i": 0}, {"a": [4]}),
        ({"kind": 2, "k": ["a"], "i": 1}, {"a": [1]}),
        ({"kind": 2, "k": ["a"], "v": [9], "i": 4}, {"a": [1, 2, 3, None, 9]}),
        ({"kind": 2, "k": ["b"], "v": [9]}, {"a": [1, 2, 3], "b": [9]}),
        ({"kind": 3, "k": ["a"]}, {}),
        ({"kind": 3, "k": ["b"]}, {"a": [1, 2, 3]}),
        ({"kind": 3, "k": ["a", 0]}, {"a": [None, 2, 3]}),
    ],
)
def test_an_operation(operation, after):
    assert replay([initial({"a": [1, 2, 3]}), operation]) == after


@pytest.mark.parametrize(
    "bad",
    [
        None,
        {"kind": 4},
        {"kind": True, "k": ["a"]},
        {"kind": 0, "v": []},
        {"kind": 1, "k": "a"},
        {"kind": 1, "k": ["b", "c"], "v": 1},
        {"kind": 1, "k": ["a", -1], "v": 1},
        {"kind": 1, "k": ["a", 10**12], "v": 1},
        {"kind": 2, "k": ["a"], "i": 10**12},
        {"kind": 2, "k": ["a"], "i": 0, "v": "text"},
    ],
)
def test_a_bad_entry_is_named_and_can_be_passed_over(bad):
    def entries():
        return [initial({"a": [1]}), bad, {"kind": 2, "k": ["a"], "v": [2]}]

    with pytest.raises(LogError, match="Entry 2"):
        replay(entries())
    errors = []
    assert replay(entries(), errors.append) == {"a": [1, 2]}
    assert [error.position for error in errors] == [1]


def test_an_operation_needs_an_initial_entry_before_it():
    with pytest.raises(LogError, match="no initial entry"):
        replay([push(request(1))])


def test_replies_after_a_lost_line_reach_their_own_requests():
    late = {"kind": 1, "k": ["requests", 2, "response"], "v": ["late"]}
    entries = [initial({"requests": [request(0)]}), None, push(request(2)), late]
    state = replay(entries, on_error=lambda _: None)
    assert state["requests"] == [request(0), {}, request(2, response=["late"])]
