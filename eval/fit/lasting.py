"""Fit the scorer of lasting statements on graded sentences.

`statements/` grades what is said in our own scopes, as rows of a grade, a quote and, if a later
statement replaces it, a quote of that. `sentences/` has more sentences, listed by grade.
`public_grades.json` grades sentences of public data sets, by digest. They are what teaches the
scorer that most of a real chat, with all that is pasted into it, says nothing lasting.
"""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from eval.fit.sources import fitted_part, required_sets
from harkback.evaluation.benchmark import MEMORY, Scope
from harkback.indexes.text import lasting, sentences

STATEMENTS, SENTENCES = (Path(__file__).with_name(name) for name in ("statements", "sentences"))
PUBLIC_GRADES = Path(__file__).with_name("public_grades.json")
_PUBLIC = ("longmemeval", "beam", "memora")
# What the scorer learns to give each grade.
_TARGETS = {"rule": 1, "core": 0.85, "detail": 0.3, "event": 0.12, "none": 0}
# Sentences that were written by themselves are less like real chats than those of the scopes.
_WEIGHT_ALONE = 0.5
_INVERSE_DECAY = 10
_MEMORY_SCALE = 0.3
_LEAST_WEIGHT = 0.05
_UNKNOWN_SENTENCES, _UNKNOWN_LETTERS = 1000, "αβγδεζηθικλμνξοπρστυφχψω"


class Graded(NamedTuple):
    text: str
    grade: str
    is_memory: bool = False
    weight: float = 1


def grades(scope: Scope) -> list[list[str]]:
    file = STATEMENTS / f"{scope.name}.json"
    return json.loads(file.read_bytes()) if file.exists() else []


def graded(scopes: Sequence[Scope]) -> Iterator[Graded]:
    for scope in scopes:
        rows = grades(scope)
        for turn in scope.turns if rows else ():
            spans = sentences.statements(turn.text) if turn.role == "user" else ()
            for text in [turn.text] if turn.role == MEMORY else [turn.text[a:b] for a, b in spans]:
                held = [grade for grade, quote, *_ in rows if quote in text]
                grade = max(held, key=_TARGETS.__getitem__, default="none")
                yield Graded(text, grade, turn.role == MEMORY)
    for file in sorted(SENTENCES.glob("*.json")):
        for grade, texts in json.loads(file.read_bytes()).items():
            yield from (Graded(text, grade, weight=_WEIGHT_ALONE) for text in texts)
    # Or a sentence in which no word is known, as in another script, would get an average score.
    draw = random.Random(0)
    for number in range(_UNKNOWN_SENTENCES):
        words = ("".join(draw.choices(_UNKNOWN_LETTERS, k=5)) for _ in range(1 + number % 24))
        yield Graded(" ".join(words), "event")


def digest(sentence: str) -> str:
    return hashlib.blake2b(sentence.encode(), digest_size=5).hexdigest()


def graded_in_public(data: Path) -> list[Graded]:
    listed, paths = json.loads(PUBLIC_GRADES.read_bytes()), required_sets(data, _PUBLIC)
    grade_of = {each: grade for grade, lines in listed.items() for each in " ".join(lines).split()}
    said = {
        turn.text[start:stop]
        for name in _PUBLIC
        for scope in fitted_part(name, paths[name])
        for turn in scope.turns
        if turn.role == "user"
        for start, stop in sentences.statements(turn.text)
    }
    return [
        Graded(text, grade_of[key]) for text in sorted(said) if (key := digest(text)) in grade_of
    ]


def fit_scorer(examples: Sequence[Graded], file: Path) -> None:
    features = [lasting.features(lasting.words(example.text)) for example in examples]
    counts = Counter(name for names in features for name in names)
    vectorizer = DictVectorizer()
    table = vectorizer.fit_transform(
        {name: lasting.scale(len(names)) for name in names if counts[name] > 1}
        | {lasting.MEMORY: _MEMORY_SCALE * example.is_memory}
        for names, example in zip(features, examples, strict=True)
    )
    # A target between 0 and 1 is a weighted pair of a positive and a negative example.
    targets, weights = np.array([(_TARGETS[each.grade], each.weight) for each in examples]).T
    twice = np.tile(np.arange(len(examples)), 2)
    model = LogisticRegression(C=_INVERSE_DECAY, max_iter=1000).fit(
        table[twice],
        np.repeat([1, 0], len(examples)),
        np.concatenate([targets * weights, (1 - targets) * weights]),
    )
    fitted = dict(zip(vectorizer.feature_names_, model.coef_[0], strict=True))
    kept = {name: weight for name, weight in fitted.items() if abs(weight) >= _LEAST_WEIGHT} | {
        lasting.BIAS: model.intercept_[0],
        lasting.MEMORY: _MEMORY_SCALE * fitted[lasting.MEMORY],
    }
    names = np.frombuffer("\n".join(kept).encode(), np.uint8)
    np.savez_compressed(file, features=names, weights=np.array([*kept.values()], np.float16))
