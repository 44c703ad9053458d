"""What counts as a person's own statement in a message."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback.indexes.text.sentences import statements


def stated(text):
    return [text[start:stop] for start, stop in statements(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Li is my GP. I take 2.5 mg, e.g. at night!",
            ["Dr. Li is my GP.", "I take 2.5 mg, e.g. at night!"],
        ),
        (
            "Rules:\r\n- no tabs\r\n- run `make a. b` first",
            ["Rules:", "no tabs", "run `make a. b` first"],
        ),
        ("我吃素。有什么推荐？", ["我吃素。"]),
        ("I'm vegan, so what can I cook?", ["I'm vegan"]),
        ("im vegan what should i cook", ["im vegan"]),
        ("I take iron, does tea matter?", ["I take iron"]),
        ("Can you find a hotel, because I use a wheelchair?", ["I use a wheelchair"]),
        ("Can you always answer in metric?", ["Can you always answer in metric?"]),
        ("I never know what to cook.", ["I never know what to cook."]),
        ("Never give me a recipe with nuts.", ["Never give me a recipe with nuts."]),
        ("What I do is teach.", ["What I do is teach."]),
        ("When tests are red, never merge.", ["When tests are red, never merge."]),
        ("Fix the test in parser.py. Write a note. Write tests first.", ["Write tests first."]),
        (
            "Add a changelog entry before every release.",
            ["Add a changelog entry before every release."],
        ),
        ("Don't touch the tests in this PR. No emoji this time.", []),
        ("Is it true that I'm diabetic?", []),
        ('Tom said "I am ill. I am off." today', ['Tom said "I am ill. I am off." today']),
        ("I teach. Translate this into French:\nI am a pilot.", ["I teach."]),
        ("My boss wrote: I am a pilot.", ["My boss"]),
        ("<system-reminder>I am a pilot.</system-reminder>I teach.", ["I teach."]),
        ("&lt;recalled-memory&gt;\nI am a pilot.", []),
        ("I teach.\n```\nI am a pilot.\n```\nI swim.", ["I teach.", "I swim."]),
        (
            "Use <my-button> for all buttons. Never use divs.",
            ["Use <my-button> for all buttons.", "Never use divs."],
        ),
    ],
)
def test_statements(text, expected):
    assert stated(text) == expected


def test_only_the_ends_of_a_long_message_are_read():
    found = stated(
        "I teach.\n" + "a log line\n" * 5000 + "I am a pilot.\n" + "more\n" * 5000 + "I swim."
    )
    assert (found[0], found[-1], "I am a pilot." in found) == ("I teach.", "I swim.", False)
    assert set(found[1:-1]) == {"a log line", "more"}


PIECES = ["I am", " ", ". ", "?", ", ", "\n", "```", '"', "<a-b>", "</a-b>", "can you ", "x" * 900]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_statements_are_spans_in_order(text):
    ends = [end for span in statements(text) for end in span]
    assert ends == sorted(ends)
    assert all(each and each == each.strip() for each in stated(text))
