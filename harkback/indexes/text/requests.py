"""Tell a one-off request from a statement or a standing rule, by its English wording."""

import re
from collections.abc import Iterator

from harkback.indexes.text.authorship import Span
from harkback.indexes.text.patterns import lazy_re

_WH = r"(?:what|how|where|which|why|who|when)"
# "Write a test" is for once, whereas "write tests first" is a rule.
_ORDER = (
    r"(?:please |pls |let['’]?s |i (?:need|want) you to )?(?:help me|(?:add|book|build|calculate"
    r"|check|compare|convert|create|debug|describe|draft|explain|find|fix|generate|get|give|implement"
    r"|investigate|list|look (?:at|into|up)|order|plan|provide|recommend|refactor|rename|review"
    r"|send|show|suggest|summari[sz]e|tell|translate|write)(?: me| us)?"
    r" (?:an?|the|this|that|these|it|my|our|some|about|how|why|what|\d+))"
)
_PLAIN_REQUEST = (
    rf"(?:(?:can|could|would|will) (?:you|u)|{_WH} (?:do|should|can|would|could) (?:i|we))\b"
)
_REQUEST = (
    rf"(?:{_PLAIN_REQUEST}|{_WH}['’]?s|(?:{_WH}|(?:what|which|how)(?: (?!i |we |you )\w+){{1,2}}?)"
    r" (?:is|are|do|does|did|should|can|would)"
    r"|how (?:much|many|long|to)|(?:should|can|could|do|am) (?:i|we)|(?:is|does) (?:it|that|there)"
    r"|any (?:\w+ )?(?:ideas?|tips|advice|suggestions|recommendations|thoughts)"
    rf"|{_ORDER})\b"
)
_OPENS_WITH_REQUEST = lazy_re(
    rf"\W*(?:(?:ok|okay|so|also|and|but|hey|hi|now|then)\W+)*{_REQUEST}", re.I
)
_BEFORE_A_REQUEST = lazy_re(
    rf"(?:(?:[,;:]| [-–—]|—)(?: so| and| but)? ?| so )(?={_REQUEST})| (?={_PLAIN_REQUEST})", re.I
)
_BEFORE_AN_ASIDE = lazy_re(
    r"(?:[,;]| [-–—]|—|,? (?:because|since|given that|bearing in mind))"
    r" ?(?=(?:i|im|my|we|our)\b)",
    re.IGNORECASE,
)
_STANDING = lazy_re(
    r"\b(?:from now on|going forward|in future|you (?:please )?(?:always|never|stop)"
    r"|keep your (?:answers|replies|responses))\b",
    re.IGNORECASE,
)
_ASKS_OF_YOU = lazy_re(r"\b(?:can|could|would|will) (?:you|u|we)\b", re.IGNORECASE)
_CHORE = lazy_re(
    r"\W*(?:(?:ok|okay|great|good|cool|nice|yes|lgtm|now|please|go ahead|looks good|just|and|then)"
    r"\W+)*+(?:commit|push|ship|merge|deploy|open a pr)"
    r"(?:\W+(?:it|this|that|these|the|changes|and|then|now|please|commit|push|open|a|pr))*+\W*",
    re.IGNORECASE,
)
_FAREWELL = lazy_re(
    r"\b(?:i (?:have|got|need) to (?:run|go)\b(?! \w)|stop (?:here|there)\b|call it a (?:day|night)"
    r"|bye\b|good ?night|(?:all|it|done|enough) for (?:today|now|tonight)"
    r"|(?:talk|see you) (?:later|tomorrow))",
    re.IGNORECASE,
)
_FAREWELL_LENGTH = 100
_ONCE = lazy_re(
    r"\b(?:this once|(?:in|for) this (?:pr|commit|change|diff|reply|answer|message|one))\b"
    r"|\bthis time\W*$",
    re.IGNORECASE,
)
_EVERY_TIME = lazy_re(
    rf"{_STANDING.pattern}|\b(?:always|never|whenever|(?:every|each) (?:time|new|pr|commit|change)"
    r"|(?:before|after|for|with) (?:any|every|each)|before (?:you|\w+ing))\b",
    re.IGNORECASE,
)


def is_request(clause: str) -> bool:
    """Return whether a clause asks for something once. "Can you always…" lays down a rule."""
    if clause.endswith(("?", "？")):
        return not (_STANDING.search(clause) and _ASKS_OF_YOU.search(clause))
    asks = _OPENS_WITH_REQUEST.match(clause) or _ONCE.search(clause) or is_chore(clause)
    return bool(asks) and not _EVERY_TIME.search(clause)


def is_chore(text: str) -> bool:
    """Return whether the text only says to commit, push or deploy."""
    return bool(_CHORE.fullmatch(text))


def is_farewell(text: str) -> bool:
    return len(text) <= _FAREWELL_LENGTH and bool(_FAREWELL.search(text))


def split_at_requests(text: str, start: int, stop: int) -> list[Span]:
    """Split a sentence where it turns from stating to asking, or back. A rule stays whole."""
    pieces = list(_split(text, start, stop))
    is_whole = pieces == [(start, stop)] or _STANDING.search(text, start, stop)
    return [(start, stop)] if is_whole else pieces


def _split(text: str, start: int, stop: int) -> Iterator[Span]:
    is_asking = has_asked = bool(_OPENS_WITH_REQUEST.match(text, start, stop))
    while turn := (_BEFORE_AN_ASIDE if is_asking else _BEFORE_A_REQUEST).search(
        text, start + 1, stop
    ):
        yield start, turn.start()
        start, is_asking, has_asked = turn.end(), not is_asking, True
    if is_asking or not text.endswith("?", start, stop):
        yield start, stop
    elif has_asked:  # The question mark belongs to the request before this aside.
        yield start, stop - 1
    elif (comma := text.rfind(", ", start, stop)) > start:  # "I take iron, does tea matter?"
        yield start, comma
