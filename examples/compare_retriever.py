"""Compare your own retriever with Harkback: `python examples/compare_retriever.py`."""

import functools
import re
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

from harkback import Store, evaluate

# Each is something that Alice said, and a question that it answers. Most questions use other
# words than their answer, which is hard on the retriever below. Use your own users' questions.
SAID_AND_ASKED = [
    ("I am allergic to peanuts", "which food must she avoid?"),
    ("We adopted a greyhound in May", "does she have a dog?"),
    ("My cello lessons are on Tuesdays", "what instrument does she play?"),
    ("I cycle to the office", "how does she commute?"),
    ("My sister Ruth lives in Porto", "any relatives abroad?"),
    ("I teach chemistry to teenagers", "what is her job?"),
    ("The mortgage is 900 a month", "how much does her home cost?"),
    ("I never drink coffee after noon", "when does she stop having caffeine?"),
    ("My knee hurts since the marathon", "any running injuries?"),
    ("I am learning Japanese", "which language does she study?"),
    ("Our plumber is called Marek", "who is the plumber?"),
    ("Error PAY-4417 means a blank header", "PAY-4417"),
]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


@functools.cache  # A corpus is hashable, so each is indexed once.
def build_index(corpus: Mapping[str, str]) -> dict[str, set[str]]:
    return {id: words(text) for id, text in corpus.items()}


def shared_words(query: str, k: int, corpus: Mapping[str, str]) -> list[str]:
    """Put your retriever here. It returns ids from the corpus, best first."""
    scores = {id: len(held & words(query)) for id, held in build_index(corpus).items()}
    return sorted(filter(scores.get, scores), key=lambda id: -scores[id])[:k]


def main() -> None:
    questions: list[dict[str, Any]] = [
        {"query": asked, "quotes": [said]} for said, asked in SAID_AND_ASKED
    ]
    questions.append({"query": "how tall is the Eiffel Tower?", "nothing": True})
    systems: dict[str, Any] = {"Harkback": "hybrid", "mine": shared_words}
    with TemporaryDirectory() as folder, Store(folder) as store:
        store.remember_many({"text": said} for said, _ in SAID_AND_ASKED)
        results = evaluate(questions, systems, store=store, k=3)

    for question in results.per_question:
        if question.scores["mine"]["recall@3"] < question.scores["Harkback"]["recall@3"]:
            print("Only Harkback answers:", question.query)
    print(f"\n{results}")


if __name__ == "__main__":
    main()
