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
            ["Rules:\r\n- no tabs\r\n- run `make a. b` first"],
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
        (
            "Hi. Never do these.\n\n1. Use emoji\n2. Push\nI swim.",
            ["Hi.", "Never do these.\n\n1. Use emoji\n2. Push", "I swim."],
        ),
        ("Don't:\nuse mocks\n\nI teach.", ["Don't:\nuse mocks", "I teach."]),
        ("I teach.\n- I swim\n- I run", ["I teach.", "I swim", "I run"]),
        ("Fix these:\n- no tabs anywhere", []),
        ("Why do you always apologise? cool, I have to run, let's stop here", []),
        ("I'm vegan, that's all for now", ["I'm vegan, that's all for now"]),
        ("great, commit and push", []),
        ("Can you keep your answers short?", ["Can you keep your answers short?"]),
        (
            "My doctor sent the results: I have asthma.",
            ["My doctor sent the results: I have asthma."],
        ),
        ("I never pretend to know. I teach.", ["I never pretend to know.", "I teach."]),
        ("I translate for a living: law, mostly.", ["I translate for a living: law, mostly."]),
        ("Rewrite the parser. Never use eval.", ["Rewrite the parser.", "Never use eval."]),
        ("Is it true that I'm diabetic?", []),
        ('Tom said "I am ill. I am off." today', ['Tom said "I am ill. I am off." today']),
        ("I teach. Translate this into French:\nI am a pilot.", ["I teach."]),
        ("My boss wrote: I am a pilot.", []),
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


@pytest.mark.parametrize(
    "lead_in",
    [
        "Summarize this article.\n", "Here's the email from my landlord.\n\nHi Sam,\n",
        "How do you say this in Spanish? ", "Write a story in first person. ",
        "Translate to French\n",
        "Can you make this sound nicer?\n\n", "From: Ann\nSubject: news\n\n", "npm WARN ",
        "Let's pretend. ", "Please proofread my cover letter: ",
    ],
)  # fmt: skip
def test_what_is_pasted_or_made_up_is_not_stated(lead_in):
    assert stated(f"I teach.\n{lead_in}I am a pilot.") == ["I teach."]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "Please never:\n\n1. Commit to main.\n\n2. Force a push.",
        "Never do these:\n- Commit to main\n  without review\n- Use yarn",
        "Never do these:\n\nUse tabs.\nUse yarn.",
        "## Don't\n\nUse tabs.\nUse yarn.",
        "Please do not\nuse tabs.",
        "I am not\nallergic to peanuts.",
        "We must never, in this repository or any of its forks\nuse tabs.",
    ],
)
def test_a_line_break_never_parts_a_negation_from_what_it_denies(text, newline):
    text = text.replace("\n", newline)
    assert stated(f"{text}{newline * 2}I teach.") == [text, "I teach."]


def test_no_item_of_a_long_list_stands_without_its_negation():
    items = "\n".join(f"- commit to the branch number {n}" for n in range(30))
    (kept,) = stated(f"Never:\n{items}")
    assert kept.startswith("Never:\n- commit")
    assert len(stated(f"Our rules:\n{items}")) == 31


def test_only_the_ends_of_a_long_message_are_read():
    found = stated(
        "I teach.\n" + "a log line\n" * 5000 + "I am a pilot.\n" + "more\n" * 5000 + "I swim."
    )
    assert (found[0], found[-1], "I am a pilot." in found) == ("I teach.", "I swim.", False)
    assert set(found[1:-1]) == {"a log line", "more"}


PIECES = [
    "I am",
    " ",
    ". ",
    "?",
    ", ",
    "\n",
    "```",
    '"',
    "<a-b>",
    "</a-b>",
    "can you ",
    ":\n",
    "- ",
    "x" * 900,
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_statements_are_spans_in_order(text):
    ends = [end for span in statements(text) for end in span]
    assert ends == sorted(ends)
    assert all(each and each == each.strip() for each in stated(text))
