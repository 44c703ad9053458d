"""Turning text into search terms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback.indexes.text.analysis import identifiers, index_terms, query_terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Crème brûlée", "creme BRULEE"),
        ("cafe\u0301", "café"),
        ("Straße", "STRASSE"),
        ("Łódź", "lodz"),
        ("ＡＢＣ１２３", "abc123"),
        ("she bought paintings", "she buys painting"),
        ("Noor’s", "Noor"),
        ("soft\u00adware", "software"),
        ("parse_http_header", "parseHttpHeader"),
        ("\x1b[31mFAILED\x1b[0m build", "FAILED build"),
        (r"\u001b[1;32mpassed", "passed"),
        ('("Kettles"), **boiled**!', "kettle boil"),
    ],
)
def test_spellings_of_one_thing_have_the_same_terms(one, other):
    assert index_terms(one) == index_terms(other)


def test_an_escaped_line_break_is_read_both_as_a_break_and_as_a_path():
    assert "kettl" in index_terms(r"one\nkettle")
    assert {"note", "tabl"} <= set(index_terms(r"C:\notes\table"))


def test_marks_inside_a_word_do_not_split_it():
    assert index_terms("हिन्दी भाषा") == ["हिन्दी", "भाषा"]


def test_stop_words_count_only_when_a_query_has_nothing_else():
    assert query_terms("what is the plan?") == ["plan"]
    assert query_terms("to be or not to be") == ["to", "be", "or", "not"]
    assert query_terms("who is in IT?") == ["it"]


def test_identifiers_are_codes_and_not_years_or_prose():
    assert identifiers("Why did E42 hit load_config on port 8080 in 2024, well-known Bob?") == [
        ("e42",),
        ("load", "config", "loadconfig"),
        ("8080",),
    ]


@given(st.text())
def test_a_text_holds_every_term_of_itself_as_a_query(text):
    terms = index_terms(text)
    assert set(query_terms(text)) <= set(terms)
    assert all(term.split() == [term] and '"' not in term for term in terms)
