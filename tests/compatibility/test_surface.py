"""Names, arguments, flags, tools, routes and JSON fields may only grow."""

import pytest

from tests.compatibility.surface import breaking_changes, current_surface, recorded_surface


def test_the_recorded_interface_is_all_there_and_nothing_is_public_by_accident(folder):
    recorded, current = recorded_surface(), current_surface(folder)
    assert breaking_changes(recorded, current) == []
    assert current == recorded, "To keep these for ever: python -m tests.compatibility.surface"


@pytest.mark.parametrize(
    ("now", "changes"),
    [
        ({"f": {"a": ["position 0", "required"], "b": ["default 1"], "c": []}, "g": {}}, []),
        ({"f": {"a": ["position 0", "default 2"], "b": ["default 1"]}}, []),
        ({}, ["f is gone"]),
        ({"f": {"a": ["position 0", "required"]}}, ["f: b is gone"]),
        ({"f": {"a": ["required"], "b": ["default 1"]}}, ["f: a no longer has position 0"]),
        ({"f": {"a": ["position 0"], "b": ["default 2"]}}, ["f: b no longer has default 1"]),
        (
            {"f": {"a": ["position 0"], "b": ["default 1"], "c": ["required"]}},
            ["f: c has become required"],
        ),
    ],
)
def test_growth_is_told_from_a_break(now, changes):
    before = {"f": {"a": ["position 0", "required"], "b": ["default 1"]}}
    assert breaking_changes(before, now) == changes
