"""Choosing the part of a long text to show for a hit."""

import pytest

from harkback.indexes.text.analysis import query_terms
from harkback.retrieval.snippets import snippet


@pytest.mark.parametrize(
    ("text", "query", "shown"),
    [
        ("x/" * 200 + "Crème/" + "y/" * 200, "creme", "Crème"),
        ("concat " * 60 + "cat sat " + "dog " * 90, "cat", "cat sat"),
    ],
)
def test_a_snippet_finds_the_word_itself_however_it_is_spelt(text, query, shown):
    assert shown in snippet(text, (0, len(text)), query_terms(query))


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
