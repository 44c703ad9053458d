"""Chunking, terms and snippets: the pure functions between text and index."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback.indexes.text.analysis import identifiers, index_terms, query_terms
from harkback.indexes.text.chunking import CHUNK_BYTES, chunk_spans
from harkback.retrieval.snippets import snippet

PIECES = ["word ", "Sentence. ", "\n", "\n\n", "北京。", "🎉", "x" * 700, " " * 400, "é"]
long_texts = st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 60)), max_size=12).map(
    lambda runs: "".join(piece * count for piece, count in runs)
)


@given(long_texts)
def test_chunks_cover_the_text_overlap_and_fit(text):
    spans = chunk_spans(text)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    assert all(len(text[start:stop].encode()) <= CHUNK_BYTES for start, stop in spans)
    for (start, stop), (next_start, next_stop) in itertools.pairwise(spans):
        assert start < next_start < stop < next_stop


def test_chunks_end_at_sentences_and_none_is_tiny():
    text = "".join(f"Sentence number {n} is here. " for n in range(40))
    chunks = [text[start:stop] for start, stop in chunk_spans(text)]
    assert len(chunks) == 2
    assert all(chunk.startswith("Sentence") and chunk.endswith("here. ") for chunk in chunks)
    assert min(map(len, chunks)) > 400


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


@pytest.mark.parametrize(
    ("text", "query", "shown"),
    [
        ("x/" * 200 + "Crème/" + "y/" * 200, "creme", "Crème"),
        ("concat " * 60 + "cat sat " + "dog " * 90, "cat", "cat sat"),
    ],
)
def test_a_snippet_finds_the_word_itself_however_it_is_spelt(text, query, shown):
    assert shown in snippet(text, (0, len(text)), query_terms(query))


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


def test_snippet_goes_to_where_the_terms_meet():
    filler = "lorem ipsum dolor " * 20
    text = f"boiler {filler}the boiler valve leaks {filler}"
    cut = snippet(text, (0, len(text)), query_terms("leaking boiler valve"), 60)
    assert cut == "…dolor the boiler valve leaks lorem ipsum dolor lorem…"


def test_snippet_finds_a_match_in_a_script_without_spaces():
    text = "天气很好" * 60 + "北京" + "天气很好" * 10
    cut = snippet(text, (0, len(text)), query_terms("北京"), 30)
    assert "北京" in cut
    assert len(cut) <= 32
