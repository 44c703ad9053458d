"""A scripted language model for `Store.learn`, which knows the facts in a few set sentences."""

import json
import re

_PATTERNS = {
    r"I (?:live in|moved to) (?P<value>\w+)(?: (?P<when>last week))?": ("home city", "Lives in {}"),
    r"I work at (?P<value>\w+)": ("employer", "Works at {}"),
    r"I'm allergic to (?P<value>\w+)": ("allergy", "Is allergic to {}"),
}


def shown(messages):
    """Return the data of a request: `known` facts, and `messages`."""
    return json.loads(messages[-1]["content"])


def extractor(messages):
    facts = [
        {
            "message": message["message"],
            "quote": found[0],
            "text": text.format(found["value"]),
            "type": "fact",
            "subject": "user",
            "attribute": attribute,
            "value": found["value"],
            "when": found.groupdict().get("when") or "",
        }
        for message in shown(messages)["messages"]
        for pattern, (attribute, text) in _PATTERNS.items()
        for found in re.finditer(pattern, message["text"])
    ]
    return json.dumps({"facts": facts})


def learn(store, prefix="alice", llm=extractor, **options):
    return store.learn(prefix=prefix, llm=llm, **options)


def held(store, prefix="alice", **selection):
    return sorted(memory.text for memory in store.memories.list(prefix=prefix, **selection))
