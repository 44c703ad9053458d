"""`learn` with a real model that is far too small for the job. Its junk must be refused."""

import re

import pytest

from harkback import Store
from harkback.memory.learning import protocol
from harkback.models.chat import chat_model
from tests.support import WordEmbedder, llama

# The model loops. The request must bound it, since llama.cpp lets that override its own limit.
REPLY_TOKENS = 110
QUESTION = "Is Boulder worth a visit?"
OTHERS = [
    "I'm allergic to peanuts.",
    "My dad has Parkinson's.",
    "Fix the failing login test.",
]


def first_fact_only(name):
    """Close each reply after its first fact, so that one that loops still reaches the checks."""
    model = chat_model(name, schema=protocol.SCHEMA, max_reply_tokens=REPLY_TOKENS)
    return lambda messages: re.sub(r"\}.*", "}]}", model(messages), flags=re.DOTALL)


def words(text):
    return set(re.findall(r"\w+", text.lower()))


@pytest.mark.llama
def test_nothing_that_a_small_model_invents_is_kept(folder, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_REPLY_TOKENS", REPLY_TOKENS)
    refused = []
    with llama.serving() as name, Store(folder, embedder=WordEmbedder()) as store:
        runs = {QUESTION: name} | dict.fromkeys(OTHERS, first_fact_only(name))
        for number, (text, llm) in enumerate(runs.items()):
            store.session(f"{number}/chat").add_many([{"role": "user", "text": text}])
            learned = store.learn(prefix=str(number), llm=llm)
            assert learned.messages + len(learned.failed) == 1
            refused += learned.refused

        assert refused
        for fact in store.memories.list():
            (source,) = fact.sources
            message = store.get(source["id"]).text
            assert message != QUESTION
            assert source["quote"] in message
            assert words(fact.text) <= words(message)
