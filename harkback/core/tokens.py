"""Count tokens without a tokenizer."""

import math
import re
from collections.abc import Callable

# Long words and numbers split into several tokens; a symbol is usually one by itself.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[0-9]{1,2}|\n| {2,4}|[!-~]|[^\S ]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens, erring high for the tokenizers of current chat models."""
    other_bytes = sum(len(run.encode(errors="replace")) for run in _NOT_ASCII.findall(text))
    return len(_PIECE.findall(text)) + math.ceil(other_bytes / 2)


def fitted(cut: Callable[[int], str], longest: int, fits: Callable[[str], bool]) -> str:
    """Return the longest `cut(length)` that fits, to within a few characters, or else ""."""
    if fits(text := cut(longest)):
        return text
    best, low, high = "", 0, longest
    while high - low > 8:
        middle = (low + high) // 2
        if fits(text := cut(middle)):
            best, low = text, middle
        else:
            high = middle
    return best
