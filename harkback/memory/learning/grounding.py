"""Check a proposed fact against its message. Only what the person really wrote gets through."""

import re

from harkback.indexes.text import lasting, sentences
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.english import NEGATIONS, STOP_WORDS
from harkback.memory.learning.protocol import Proposal
from harkback.storage import RecordRow

_LONGEST_FACT = 300
_LONGEST_QUOTE = 1000
_LONGEST_NAME = 80
# The least share of a fact's words that its message has. "Follows a vegan diet" has a third.
_LEAST_SHARE = 1 / 3
# A fact is junk if neither it nor its quotation has these log odds of being lasting.
_LEAST_LOG_ODDS = -3.0
_FREE = frozenset(index_terms(" ".join([*STOP_WORDS, NEGATIONS, "user user's project person"])))
_FIRST_PERSON = frozenset(["i", "im", "ive", "my", "we", "our"])
_NAME_OR_NUMBER = re.compile(r"(?<=\s)[A-Z][\w-]+|\d+")
_NUMBER = re.compile(r"\d+")
_ENDS_IN_NEGATION = re.compile(r"(?:\b(?:not|never|no longer)|n['’]t)(?: \w+)? $", re.IGNORECASE)
_MARKS = {**dict.fromkeys("'’‘", "['’‘]"), **dict.fromkeys('"“”', '["“”]')}


class RefusedError(ValueError):
    """Says why a proposed fact is not kept."""


def grounded_quote(fact: Proposal, message: RecordRow) -> str:
    """Return the fact's quotation as the message has it, or raise RefusedError."""
    _require_form(fact)
    passages = sentences.own_passages(message.text)
    pattern = _pattern(fact.quote)
    found = next(filter(None, (pattern.search(message.text, *span) for span in passages)), None)
    if found is None:
        raise RefusedError("Its quotation is not among the person's own words in that message.")
    if _ENDS_IN_NEGATION.search(message.text, max(found.start() - 40, 0), found.start()):
        raise RefusedError("Its quotation leaves out a negation.")
    own = " ".join([message.author or "", *(message.text[start:stop] for start, stop in passages)])
    _require_support(fact, found[0], own)
    _require_a_statement(fact, found[0])
    return found[0]


def _require_form(fact: Proposal) -> None:
    limits = {"text": _LONGEST_FACT, "quote": _LONGEST_QUOTE}
    for name in ("text", "quote", "subject", "attribute", "value"):
        given: str = getattr(fact, name)
        if len(given) > limits.get(name, _LONGEST_NAME) or not any(map(str.isalnum, given)):
            raise RefusedError(f"Its {name} is empty or too long.")
        if name != "quote" and not " ".join(given.split()).isprintable():
            raise RefusedError(f"Its {name} has a character that cannot be printed.")


def _pattern(quote: str) -> re.Pattern[str]:
    """Match the quotation in any case, spacing and style of quotation marks, as whole words."""
    words = ("".join(_MARKS.get(c) or re.escape(c) for c in w) for w in quote.strip(" .").split())
    return re.compile(r"(?<![a-z0-9])" + r"\s+".join(words) + r"(?![a-z0-9])", re.IGNORECASE)


def _require_support(fact: Proposal, quote: str, own: str) -> None:
    said, claimed = set(index_terms(own)), set(index_terms(fact.text)) - _FREE
    if claimed.isdisjoint(index_terms(quote)) or len(claimed & said) < _LEAST_SHARE * len(claimed):
        raise RefusedError("Its quotation does not say that.")
    allowed = said.union(_FREE, _NUMBER.findall(own))
    for name in _NAME_OR_NUMBER.findall(fact.text):
        if allowed.isdisjoint(index_terms(name)):
            raise RefusedError("It has a name or number that the message does not.")


def _require_a_statement(fact: Proposal, quote: str) -> None:
    quoted = lasting.words(quote)
    # "What can I cook for my vegan wife?" asks, and still states something.
    only_asks = sentences.is_request(quote) and _FIRST_PERSON.isdisjoint(quoted)
    if only_asks or sentences.is_request(fact.text.strip()):
        raise RefusedError("It is a question or a request.")
    either = (
        lasting.log_odds(each, is_memory=False) for each in (quoted, lasting.words(fact.text))
    )
    if max(either) < _LEAST_LOG_ODDS:
        raise RefusedError("It does not read like anything lasting.")
