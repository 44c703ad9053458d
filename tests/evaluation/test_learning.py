import json
from dataclasses import astuple
from pathlib import Path

import pytest
from click.testing import CliRunner

from harkback import InvalidInputError
from harkback.evaluation.datasets.learning import Label, load_cases
from harkback.evaluation.learning import score_model
from harkback.interfaces.cli.commands.evaluate import evaluate
from harkback.memory.learning import run
from tests.evaluation.samples import write_json

FIELDS = ("quote", "text", "type", "subject", "attribute", "value", "when")
SHARES = ("held", "junk", "changes", "wrongly_replaced", "dates", "refused", "unanswered")


def said(text, *words, **label):
    return {"text": text, "facts": [{"words": list(words), **label}]}


def one_case(*turns):
    return {"cases": [{"name": "ana", "sessions": [{"date": "2025-01-10", "turns": list(turns)}]}]}


MOVE = one_case(
    said("I live in Leeds", "Leeds", topic="city"),
    said("I'm allergic to peanuts", "peanut"),
    said("I have a red bicycle", "bicycle", optional=True),
    {"role": "assistant", "text": "Noted."},
    "I'm at the airport and my flight is delayed",
)
MOVE["cases"][0]["sessions"].append(
    {
        "date": "2025-06-18",
        "turns": [
            said(
                "I moved to York last week",
                "York",
                topic="city",
                since=["2025-06-09", "2025-06-15"],
            ),
            said("I'm allergic to sesame", "sesame"),
        ],
    }
)
LEEDS = "I live in Leeds | Lives in Leeds | fact | user | city | Leeds |"
YORK = "I moved to York | Lives in York | fact | user | city | York | last week"
PEANUTS = "allergic to peanuts | Is allergic to peanuts | fact | user | allergy | peanuts |"
SESAME = "allergic to sesame | Is allergic to sesame | fact | user | allergy | sesame |"


def proposing(*rows):
    """Return a model that proposes each row for the message that has its quotation."""
    facts = [dict(zip(FIELDS, map(str.strip, row.split("|")), strict=True)) for row in rows]

    def model(messages):
        shown = json.loads(messages[-1]["content"])["messages"]
        found = [
            {"message": m["message"], **f} for m in shown for f in facts if f["quote"] in m["text"]
        ]
        return json.dumps({"facts": found})

    return model


def shares(scores):
    return {name: astuple(getattr(scores, name)) for name in SHARES}


@pytest.fixture
def file(tmp_path):
    return write_json(tmp_path / "cases.json", MOVE)


def test_a_capable_model_has_full_marks_on_the_built_in_set():
    """So the checks refuse and misdate nothing good, and every label can be met."""
    lines = Path(__file__).with_name("capable_replies.txt").read_text("utf-8").splitlines()
    rows = [line for line in lines if not line.startswith("#")]

    scores = score_model(proposing(*rows), load_cases())

    assert scores.misses == []
    assert shares(scores) == {
        "held": (63, 63),
        "junk": (0, len(rows)),
        "changes": (19, 19),
        "wrongly_replaced": (0, 63),
        "dates": (14, 14),
        "refused": (0, len(rows)),
        "unanswered": (0, 133),
    }


def test_a_silent_model_holds_nothing(file):
    scores = score_model(proposing(), load_cases(file))

    nothing = dict.fromkeys(SHARES, (0, 0))
    assert shares(scores) == nothing | {"held": (0, 3), "changes": (0, 1), "unanswered": (0, 6)}
    assert [miss.problem for miss in scores.misses] == ["change", "missing", "missing", "missing"]
    assert scores.tokens > 0


def test_each_mistake_of_a_careless_model_is_counted(file):
    model = proposing(
        LEEDS,
        "I moved to York | Lives in York | fact | user | new home | York |",
        PEANUTS,
        SESAME,
        "I have a red bicycle | Has a red bicycle | fact | user | bicycle | red |",
        "I'm at the airport | Is at the airport | fact | user | place | airport |",
        "I'm at the airport | Owns a yacht | fact | user | boat | yacht |",
    )

    scores = score_model(model, load_cases(file))

    assert shares(scores) == {
        "held": (2, 3),
        "junk": (1, 6),
        "changes": (0, 1),
        "wrongly_replaced": (1, 3),
        "dates": (0, 1),
        "refused": (1, 7),
        "unanswered": (0, 6),
    }
    assert {miss.problem: miss.detail for miss in scores.misses} == {
        "refused": "Owns a yacht (Its quotation does not say that.)",
        "junk": "Is at the airport",
        "date": "2025-06-18, not 2025-06-09 to 2025-06-15",
        "change": "The old value is still current.",
        "wrongly replaced": "Is allergic to peanuts",
    }


@pytest.mark.parametrize(("rows", "right"), [([LEEDS, YORK], 1), ([LEEDS], 0), ([YORK], 0)])
def test_a_change_needs_both_values(file, rows, right):
    assert astuple(score_model(proposing(*rows), load_cases(file)).changes) == (right, 1)


def test_a_message_with_no_usable_reply_counts_once(file):
    def model(messages):
        return "Sure!" if "bicycle" in messages[-1]["content"] else proposing(LEEDS)(messages)

    scores = score_model(model, load_cases(file))

    assert astuple(scores.unanswered) == (1, 6)
    assert astuple(scores.misses[0]) == ("ana", "no usable reply", "I have a red bicycle", "")
    assert astuple(score_model(lambda _: "Sure!", load_cases(file)).unanswered) == (6, 6)


@pytest.mark.parametrize(
    ("words", "text", "fits"),
    [
        (["peanut"], "Allergic to PEANUTS", True),
        (["car"], "Has a scar", False),
        (["7"], "Is 17, or 71", False),
        (["850"], "Takes 850mg", True),
        (["car", "no |not "], "Doesn’t own a car", True),
        (["car", "no |not "], "Now owns a car", False),
        (["大阪"], "私は大阪に住む", True),
    ],
)
def test_key_words(words, text, fits):
    assert Label(words, None, None, False).fits(text) is fits


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ({"scopes": []}, '"cases" is missing'),
        ({"cases": []}, "cases: expected one or more cases"),
        ({"cases": MOVE["cases"] * 2}, "used twice"),
        (one_case(), "expected one or more turns"),
        (one_case({"text": "Hi", "fact": []}), r"turns\[0\]: 'fact' is not a field"),
        (one_case({"text": "Hi", "role": "bot"}), "role: expected one of user"),
        (one_case(said("Hi", "hi") | {"role": "assistant"}), "only a user's messages"),
        (one_case(said("Hi")), "expected one or more key words"),
        (one_case(said("Hi", "hi|")), r"words\[0\]: expected a key word"),
        (one_case(said("Hi", "hi", since="May")), "since: expected a date"),
        (one_case(said("Hi", "hi", since=["2025-02-01", "2025-01-01"])), "first day, last day"),
    ],
)
def test_an_error_in_a_file_says_where_it_is(tmp_path, content, error):
    with pytest.raises(InvalidInputError, match=error):
        load_cases(write_json(tmp_path / "cases.json", content))


@pytest.fixture
def output(monkeypatch):
    monkeypatch.setattr(run, "chat_model", lambda name, **_: proposing(LEEDS, YORK, PEANUTS))

    def invoke(*arguments):
        words = ["learn", "--llm", "openai:scripted", *map(str, arguments)]
        return CliRunner().invoke(evaluate, words, catch_exceptions=False).stdout

    return invoke


def test_the_command_lists_misses_and_then_figures(output, file):
    lines = [" ".join(line.split()) for line in output(file).splitlines()]

    assert lines[:3] == ["ana", "missing: sesame", "> I'm allergic to sesame"]
    assert "Current facts held 67% 2 of 3" in lines
    assert json.loads(output(file, "--json"))["held"] == {"count": 2, "of": 3}


def test_the_command_says_who_labelled_the_built_in_set(output):
    assert "model-written and model-labelled" in output()
