"""The inverted index, compared with counting words."""

from collections import Counter

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from harkback.indexes.keyword.inverted import InvertedIndex, Occurrences

# A search starts from a term's first eight bytes, which may end inside a character.
STEMS = st.sampled_from(["", "abcdefg", "abcdefgh", "北京北", " author "])
TERMS = st.builds(str.__add__, STEMS, st.text("azé北😀\u2028", min_size=1, max_size=2))
DOCUMENTS = st.lists(st.lists(TERMS, max_size=6), max_size=6)


def counted(documents):
    """In two parts, which share terms."""
    lines = ["\n".join(terms) for terms in documents]
    return [Occurrences.of(lines[:2], "\n"), Occurrences.of(lines[2:], "\n", first_row=2)]


def indexed(parts, documents):
    return InvertedIndex.of(parts, np.array([*map(len, documents)], int), 3.0)


def assert_indexes(index, documents, also_asked):
    terms = sorted({term for document in documents for term in document})
    assert index.terms(index.starting_with("")) == terms
    for term in {*also_asked, *(each[:n] for each in terms for n in range(1, len(each) + 1))}:
        span = index.postings(term)
        counts = [(row, Counter(its)[term]) for row, its in enumerate(documents) if term in its]
        assert [*zip(index.rows[span], index.counts[span], strict=True)] == counts
        assert index.impacts[span].all()
        assert index.terms(index.starting_with(term)) == [t for t in terms if t.startswith(term)]


@given(DOCUMENTS, st.lists(TERMS, max_size=3))
@example([], ["a"])
@example([[], []], ["a"])
def test_it_holds_what_was_counted_and_drops_rows_with_their_terms(documents, asked):
    index = indexed(counted(documents), documents)
    assert_indexes(index, documents, asked)
    kept, rest = np.arange(len(documents)) % 2 == 1, documents[1::2]
    assert_indexes(left := index.among(kept), rest, asked)
    assert_indexes(indexed([left.occurrences()], rest), rest, asked)


def test_a_count_too_large_to_hold_is_capped_and_spoils_no_other():
    documents = [["a"] * 5000, ["a", "b"]]
    index = indexed(counted(documents), documents)
    assert (index.rows.tolist(), index.counts.tolist()) == ([0, 1, 1], [4095, 1, 1])
