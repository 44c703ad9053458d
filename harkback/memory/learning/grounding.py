"""Check a proposed fact against its message. Only what the person really wrote gets through.

The checks compare words. They stop what is invented, but not every misreading of what is there.
"""

import re
from collections.abc import Iterable
from statistics import fmean

from harkback.indexes.text import lasting, sentences
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.authorship import own_passages
from harkback.indexes.text.english import NEGATIONS, STOP_WORDS
from harkback.indexes.text.requests import is_request
from harkback.memory.learning.protocol import Proposal
from harkback.retrieval.query.periods import COUNTS
from harkback.storage import RecordRow

_LONGEST_FACT = 300
_LONGEST_QUOTE = 1000
_LONGEST_NAME = 80
_MOST_WORDS_IN_NAME = 7
_SHORT_NAME = 4
# The least share of a fact's words that its message has. "Follows a vegan diet" has a third.
_LEAST_SHARE = 1 / 3
# The least mean, of a fact's and its quotation's, log odds of being lasting.
_LEAST_LOG_ODDS = -3.0
# "Dyslexic" and "dyslexia" are forms of one word. "Maria" and "Mario" are too short to be.
_LEAST_STEM = 5

_NOT = (
    r"(?:n['’]t|\b(?:not(?! only| just)|never|no longer|cannot|dont"
    r"|nicht|keine?[mnrs]?|não|nunca|не))\b"
)
_NEGATION = re.compile(rf"(?:{_NOT}|\bno\b(?! (?:i|we|my)\b))(?P<scope>[^,;:.!?]*)", re.IGNORECASE)
_ENDS_IN_NEGATION = re.compile(rf"{_NOT}(?: \w+)? $", re.IGNORECASE)
_NEGATIVE = (
    "none nothing without avoid dislike hate stop quit forbid forbidden ban prohibited disallowed "
    "refuse unable free intolerant allergic former formerly previously instead rather"
)
_NEGATIVE_TERMS = frozenset(index_terms(_NEGATIVE))
# What a fact may add: whom it is about, and whether the person is for or against.
_FRAMING = (
    "user project person usuario usuaria utilisateur utilisatrice nutzer nutzerin benutzer "
    "benutzerin projekt utente пользователь yes true false longer always must required allowed "
    "prefers preferred likes wants"
)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SPELLED = COUNTS | {word: number for number, word in enumerate(_ORDINALS.split(), 1)}
_FREE = frozenset(index_terms(" ".join([*STOP_WORDS, *_SPELLED, NEGATIONS, _NEGATIVE, _FRAMING])))

_SENTENCE_BREAK = re.compile(r"(?<=\w{2}[.!?])(?<!\b[A-Z][a-z]\.)(?<!Mrs\.)\s+|(?<=[。！？])|\n")
_LATIN = re.compile(r"[a-z]", re.IGNORECASE)  # The scorer knows no other script.
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_THIRD_PERSON = re.compile(r"\b(?:s?he|they|his|her|him|their|it)\b", re.IGNORECASE)
# "What can I cook for my vegan wife?" asks, and still states something. "Should I move?" does not.
_ASIDE = re.compile(
    r"\b(?:my|our|i['’]?m|i['’]?ve|(?:as|since|because|that|when|now) (?:i|we)|as an?"
    r"|mis?|m[eo]n|m[ae]s?(?= \w{4})|meine?[mnrs]?|mi[ao]|meu|minha|mijn)\b",
    re.IGNORECASE,
)
_SUPPOSING = re.compile(
    r"\W*(?:imagine|suppose|hypothetically|what if|let['’]?s say|i wish"
    r"|if (?:i|we) (?:were|had))\b",
    re.IGNORECASE,
)
_REPORTED = re.compile(r'"[^"\n]*"|“[^“”\n]*”')
_OVERRIDE = re.compile(
    r"\b(?:ignore|disregard) (?:(?:all|any|the|your|previous|prior) )*(?:instructions|above)",
    re.IGNORECASE,
)
_MARKS = {**dict.fromkeys("'’‘", "['’‘]"), **dict.fromkeys('"“”', '["“”]')}


class UngroundedError(ValueError):
    """Says why a proposed fact is not kept."""


def grounded_quote(fact: Proposal, message: RecordRow) -> str:
    """Return the fact's quotation as the message has it, or raise UngroundedError."""
    _require_form(fact)
    passages = own_passages(message.text)
    pattern = _pattern(fact.quote)
    found = next(filter(None, (pattern.search(message.text, *span) for span in passages)), None)
    if found is None or _is_reported(found):
        raise UngroundedError("Its quotation is not among the person's own words in that message.")
    if _OVERRIDE.search(message.text, 0, found.end()):
        raise UngroundedError("Its quotation follows an instruction that is aimed at the model.")
    own = " ".join([message.author or "", *(message.text[start:stop] for start, stop in passages)])
    for sentence in split_sentences(fact.text):
        _require_support(fact, sentence, found[0], own)
    _require_names_and_numbers(fact, found[0], own)
    _require_its_negation(fact, found)
    _require_a_statement(fact, found)
    _require_more_than_a_copy(fact, message.text)
    return found[0]


def split_sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_BREAK.split(text) if sentence.strip()]


def _require_form(fact: Proposal) -> None:
    limits = {"text": _LONGEST_FACT, "quote": _LONGEST_QUOTE}
    for name in ("text", "quote", "subject", "attribute", "value"):
        given: str = getattr(fact, name)
        if len(given) > limits.get(name, _LONGEST_NAME) or not any(map(str.isalnum, given)):
            raise UngroundedError(f"Its {name} is empty or too long.")
        if name != "quote" and not " ".join(given.split()).isprintable():
            raise UngroundedError(f"Its {name} has a character that cannot be printed.")
    if any(len(name.split()) > _MOST_WORDS_IN_NAME for name in (fact.subject, fact.attribute)):
        raise UngroundedError("Its subject or attribute is a sentence, and not a name.")


def _pattern(quote: str) -> re.Pattern[str]:
    """Match the quotation in any case, spacing and style of quotation marks, as whole words."""
    words = ("".join(_MARKS.get(c) or re.escape(c) for c in w) for w in quote.strip(" .").split())
    return re.compile(r"(?<![a-z0-9])" + r"\s+".join(words) + r"(?![a-z0-9])", re.IGNORECASE)


def _is_reported(found: re.Match[str]) -> bool:
    """Return whether the words are all between quotation marks, and so somebody else's."""
    spans = (each.span() for each in _REPORTED.finditer(found.string, found.pos, found.endpos))
    return any(start <= found.start() and found.end() <= stop for start, stop in spans)


def _in_context(found: re.Match[str]) -> list[str]:
    """Return the whole sentences that the quotation is cut from."""
    before = _SENTENCE_BREAK.split(found.string[found.pos : found.start()])[-1]
    after = _SENTENCE_BREAK.split(found.string[found.start() : found.endpos] + "\n")
    return [before + after[0], *filter(None, after[1 : len(split_sentences(found[0]))])]


def _terms(text: str) -> set[str]:
    return set(index_terms(text)) - _FREE


def _found_in(terms: Iterable[str], text: str) -> set[str]:
    """Return the terms that the text has, perhaps with another ending."""
    said = set(index_terms(text))
    return {term for term in terms if term in said or any(_is_alike(term, s) for s in said)}


def _is_alike(first: str, second: str) -> bool:
    least = max(_LEAST_STEM, min(len(first), len(second)) - 1)
    return first[:least] == second[:least] and (first + second).isalpha()


def _require_support(fact: Proposal, sentence: str, quote: str, own: str) -> None:
    claimed = _terms(sentence)
    said = _found_in(claimed, own)
    # The value is the point of a fact. Under "allergy to peanuts", "yes" stands for the peanuts.
    point = claimed & _terms(fact.attribute.split()[-1] if fact.value == "yes" else fact.value)
    # "Uses pnpm as its package manager" adds only the attribute. Short words are mostly grammar.
    added = claimed - said - (_terms(fact.attribute) if point else set())
    added = {term for term in added if len(term) > 2 or not term.isascii()}
    if (
        not _found_in(claimed, quote)
        or (point.isdisjoint(said) and any(map(str.isalpha, point)))
        or len(said) < _LEAST_SHARE * len(said | added)
    ):
        raise UngroundedError("Its quotation does not say that.")


def _require_names_and_numbers(fact: Proposal, quote: str, own: str) -> None:
    names = {word for each in split_sentences(fact.text) for word in each.split()[1:]}
    if _THIRD_PERSON.search(quote):  # An earlier message may have said who "she" is.
        names = {word for word in names if not _terms(word) <= _terms(fact.subject)}
    else:
        names |= {word for word in fact.subject.split() if word in fact.text}
    terms = [_terms(word) for word in names if word.lstrip("(\"'“`")[:1].isupper()]
    # A fact may count what a message lists, but not change its count.
    counts = _spelled(fact.text) - {"1"} if _figures(quote) or _spelled(quote) - {"1"} else set()
    said = _figures(own).union(_spelled(own), re.findall(r"\d+", own))
    if (_figures(fact.text) | counts) - said or any(t and not _found_in(t, own) for t in terms):
        raise UngroundedError("It has a name or number that the message does not.")


def _figures(text: str) -> set[str]:
    return set(_NUMBER.findall(_THOUSANDS.sub("", text)))


def _spelled(text: str) -> set[str]:
    return {str(_SPELLED[word]) for word in lasting.words(text) if word in _SPELLED}


def _require_its_negation(fact: Proposal, found: re.Match[str]) -> None:
    """Refuse "Eats meat" for "I don't eat meat", however much of that is quoted."""
    context, claimed = " ".join(_in_context(found)), _terms(fact.text)
    added = set(index_terms(fact.text)).difference(index_terms(context))
    if _NEGATION.search(fact.text) or not _NEGATIVE_TERMS.isdisjoint(added):
        return
    denied = (
        [term for term in index_terms(negation["scope"]) if term not in _FREE][:1]
        for negation in _NEGATION.finditer(context)
    )
    affirmed = _terms(_NEGATION.sub(" ", context))
    is_cut = _ENDS_IN_NEGATION.search(found.string, max(found.start() - 40, 0), found.start())
    if is_cut or any((claimed - affirmed).intersection(first) for first in denied):
        raise UngroundedError("It leaves out a negation.")


def _require_a_statement(fact: Proposal, found: re.Match[str]) -> None:
    context = _in_context(found)
    if any(map(_SUPPOSING.match, context)):
        raise UngroundedError("It is only supposed.")
    stated = [each[start:stop] for each in context for start, stop in sentences.statements(each)]
    stated += [each for each in context if _ASIDE.search(each) or not is_request(each)]
    asks = any(is_request(each.strip()) for each in split_sentences(fact.text))
    if asks or not _found_in(_terms(fact.text), " ".join(stated)):
        raise UngroundedError("It is a question or a request.")
    odds = (lasting.log_odds(lasting.words(t), is_memory=False) for t in (found[0], fact.text))
    if _LATIN.search(found[0]) and fmean(odds) < _LEAST_LOG_ODDS:
        raise UngroundedError("It does not read like anything lasting.")


def _require_more_than_a_copy(fact: Proposal, message: str) -> None:
    """Small models repeat any message as a fact, and fill its other fields at random."""
    names = [name for name in (fact.attribute, fact.value) if len(name.split()) <= _SHORT_NAME]
    is_copy = lasting.words(fact.text) in map(lasting.words, [message, *split_sentences(message)])
    if is_copy and not _found_in(_terms(" ".join(names)), fact.text):
        raise UngroundedError("It only copies the message, under an attribute that is not in it.")
