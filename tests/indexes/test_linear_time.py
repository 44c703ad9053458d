"""Long texts of the shapes on which work is easily made to grow with the square of the length."""

import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from harkback.indexes.text.analysis import query_terms
from harkback.indexes.text.signs import signs
from harkback.indexes.text.unicode import normalised
from harkback.retrieval.context.render import quoted
from harkback.retrieval.query import wording
from harkback.retrieval.snippets import matches


def test_a_run_of_full_stops_is_read_once():
    query = "." * 1_000_000 + "a"
    assert wording.sentences(f"One... Two?! {query}") == ["One", "Two", query]


def test_each_sign_is_placed_by_counting_on():
    assert signs("+ " * 400_000)[-2:] == ((399_998, "+"), (399_999, "+"))


def test_a_line_of_angles_is_read_once():
    assert quoted("<" * 100_000 + "recalled") == ["> " + "&lt;" * 100_000 + "recalled"]


def test_a_run_of_marks_in_the_wrong_order_is_not_sorted_whole(monkeypatch):
    read, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: read.append(text) or normalize(form, text)
    )
    marks = "\u0301\u0316" * 3000
    assert query_terms(f"cafe{marks}") == ["cafe"]
    assert quoted(f"<{marks}recalled") == [f"> &lt;{marks}recalled"]
    assert max(map(len, read)) < 2100


@settings(max_examples=20)
@given(st.text("aé\u0301\u0316\u0344\uff9eカ\ufdfa\u1100\u1161 ", max_size=8))
def test_a_long_text_without_such_a_run_is_normalised_as_ever(piece):
    text = f"{piece}x" * 2100
    assert normalised("NFKC", text) == unicodedata.normalize("NFKC", text)


def test_a_long_query_is_marked_in_a_text_without_spaces():
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 20_000)))
    assert matches(text, text) == [(0, 20_000)]
