"""Split long text into overlapping chunks, without a model or a tokenizer.

Sizes are UTF-8 bytes, which follow token counts across scripts far better than
characters do: 1,000 bytes is about 230 tokens of English and 330 of Chinese.
"""

import math
import re

CHUNK_BYTES = 1000
OVERLAP_BYTES = 100

# Where to cut, best first: paragraph, line or sentence, word.
_BREAKS = (
    re.compile(r"\n[ \t\r]*\n"),
    re.compile(r"\n|[.!?][\"')\]]?\s|[。！？]"),
    re.compile(r"\s"),
)


def chunk_spans(text: str) -> list[tuple[int, int]]:
    """Return (start, stop) character offsets that together cover `text`."""
    spans = []
    start = 0
    remaining = len(text.encode())
    while remaining > CHUNK_BYTES:
        stop = start + _cut(_head(text, start, _even_size(remaining)))
        spans.append((start, stop))
        resume = stop - _overlap(text[start:stop])
        remaining -= len(text[start:resume].encode())
        start = resume
    spans.append((start, len(text)))
    return spans


def _even_size(remaining: int) -> int:
    """Return a size that splits the rest evenly, as a tiny last chunk matches almost anything."""
    pieces = math.ceil(remaining / (CHUNK_BYTES - OVERLAP_BYTES))
    return min(CHUNK_BYTES, remaining // pieces + 2 * OVERLAP_BYTES)


def _head(text: str, start: int, size: int) -> str:
    return text[start : start + size].encode()[:size].decode(errors="ignore")


def _cut(window: str) -> int:
    for pattern in _BREAKS:
        ends = [match.end() for match in pattern.finditer(window, len(window) * 2 // 3)]
        if ends:
            return ends[-1]
    return len(window)


def _overlap(chunk: str) -> int:
    """Return how many of the chunk's last characters the next chunk repeats."""
    tail = chunk.encode()[-OVERLAP_BYTES:].decode(errors="ignore")
    for pattern in _BREAKS[1:]:
        if (match := pattern.search(tail)) and match.end() < len(tail):
            return len(tail) - match.end()
    return len(tail)
