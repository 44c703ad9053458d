"""How likely a sentence is to state something lasting, judged from its words alone.

This is a logistic regression over words and pairs of words. It needs no embedder, so it runs as a
record is written. `python -m eval.fit.profile` fits it.
"""

import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

FILE = Path(__file__).with_name("lasting.npz")
BIAS, MEMORY = "#bias", "#memory"
_WORD = re.compile(r"[^\W\d_]+|\d+|[?!:$€£`=(/]")
_STEM_LENGTH = 5
_ENDING_LENGTH = 3
_LONG_SENTENCE = 24


def words(sentence: str) -> list[str]:
    return _WORD.findall(sentence.lower().replace("'", "").replace("’", ""))


def features(words: Sequence[str]) -> list[str]:
    """Return the sentence's distinct features."""
    plain = ["0" if word.isdigit() else word for word in words]
    long = [word for word in plain if len(word) > _STEM_LENGTH]
    pairs = [f"{first} {second}" for first, second in itertools.pairwise(["^", *plain, "^"])]
    parts = [f"{word[:_STEM_LENGTH]}-" for word in long] + [f"-{w[-_ENDING_LENGTH:]}" for w in long]
    return list(dict.fromkeys([*plain, *pairs, *parts, f"#{min(len(plain), _LONG_SENTENCE) // 2}"]))


def scale(count: int) -> float:
    return 1 / math.sqrt(count)


def log_odds(words: Sequence[str], *, is_memory: bool) -> float:
    found, weights = features(words), _weights()
    total = math.fsum(filter(None, map(weights.get, found)))
    return total * scale(len(found)) + weights[BIAS] + is_memory * weights[MEMORY]


@functools.cache
def _weights() -> Mapping[str, float]:
    with np.load(FILE) as saved:
        names = saved["features"].tobytes().decode().split("\n")
        return dict(zip(names, saved["weights"].tolist(), strict=True))
