"""Splitting a long text into chunks."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from harkback.indexes.text.chunking import CHUNK_BYTES, chunk_spans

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
