"""Split a message into what its author states: not what they paste, quote or ask for."""

import re
from collections.abc import Iterator

from harkback.indexes.text.authorship import Span, own_passages
from harkback.indexes.text.patterns import lazy_re
from harkback.indexes.text.requests import is_farewell, is_request, split_at_requests

_LONGEST_STATEMENT = 400
_QUOTATION = r'"[^"\n]{1,300}"|“[^”\n]{1,300}”|`[^`\n]{1,300}`'
_ABBREVIATIONS = "mr", "mrs", "ms", "dr", "prof", "st", "vs", "approx", r"e\.g", r"i\.e", r"[ap]\.m"
_ITS_STOP = "|".join(rf"(?<=\b{word})\." for word in _ABBREVIATIONS)
# A line goes on after a word that cannot end a sentence, or where an editor has wrapped it.
_OPEN_ENDS = [
    "not",
    "never",
    "don['’]t",
    "dont",
    "no",
    "to",
    "the",
    "a",
    "an",
    "and",
    "or",
    "of",
    "am",
    "is",
    "are",
    "do",
]
_WRAP = (
    "(?:" + "|".join(rf"(?<=\b{word})" for word in _OPEN_ENDS) + r")\r?\n(?=\w)"
    r"|(?<=[^\n]{50})\r?\n(?=(?-i:[a-z]))"
)
_SENTENCE = lazy_re(
    rf"(?:[^.!?。！？\r\n\"“`]++|{_QUOTATION}|[\"“`]|{_ITS_STOP}|[.!?]++(?=[^\s\"”)])"
    rf"|(?=[\r\n])(?:{_WRAP}))++(?:[.!?。！？]+[\"”)]?)?",
    re.IGNORECASE,
)
_MARK = r"(?:[-*•]|\d{1,2}[.)]) "
_BULLET = lazy_re(rf"\s*(?:{_MARK})?")
_TURNS_A_LIST = lazy_re(
    r"n['’]t\b|\b(?:not|no|never|dont|avoid|stop|hate|dislike|ban\w*|forbid\w*|bad|old|if|when)\b",
    re.IGNORECASE,
)
_ITEM = rf"(?:\r?\n){{1,2}}[ \t]*{_MARK}[^\r\n]*(?:\r?\n[ \t]+\S[^\r\n]*)*+"
_LINES = r"(?:\r?\n[^\r\n]*\S[^\r\n]*)++"
# Under a heading with a word such as "never", even a plain paragraph is its list.
_NEGATIVE_HEADING = rf"(?=#|[^\n]*:\r?$)(?=[^\n]*(?:{_TURNS_A_LIST.pattern}))"
_LIST = lazy_re(
    rf"^(?![ \t]*{_MARK})(?P<negative>{_NEGATIVE_HEADING})?(?P<above>[^\r\n]++)"
    rf"(?:(?:{_ITEM})++|(?<=:){_LINES}|(?(negative)(?:\r?\n)?{_LINES}|(?!)))",
    re.MULTILINE | re.IGNORECASE,
)
_POINTS_TO_A_LIST = lazy_re(r"[^.!?\s]\s*$|\b(?:these|following)\b", re.IGNORECASE)


def statements(text: str) -> Iterator[Span]:
    """Yield the person's own sentences. One that also asks for something loses that clause."""
    for start, stop in (each for span in own_passages(text) for each in _pieces(text, *span)):
        if bullet := _BULLET.match(text, start, stop):
            start = bullet.end()
        piece = text[start:stop].rstrip()
        if 0 < len(piece) <= _LONGEST_STATEMENT and not (
            is_request(piece) or _only_says_goodbye(piece)
        ):
            yield start, start + len(piece)


def _only_says_goodbye(piece: str) -> bool:
    """Not "I'm vegan, that's all for now"."""
    clauses = piece.split(", ")
    return is_farewell(piece) and all(is_farewell(each) or " " not in each for each in clauses)


def _sentences(text: str, start: int, stop: int) -> list[Span]:
    return [sentence.span() for sentence in _SENTENCE.finditer(text, start, stop)]


def _pieces(text: str, start: int, stop: int) -> Iterator[Span]:
    """Keep a list with its heading, since under "never:" each item says its own opposite."""
    for found in _LIST.finditer(text, start, stop) if "\n" in text else ():
        heading = _sentences(text, *found.span("above"))[-1:]
        if not (heading and _POINTS_TO_A_LIST.search(text, *heading[0])):
            continue
        first, last = heading[0]
        is_long = found.end() - first > _LONGEST_STATEMENT
        if is_long and not (
            _TURNS_A_LIST.search(text, first, last) or is_request(text[first:last])
        ):
            continue
        yield from _clauses(text, start, first)
        end = text.rfind("\n", first, first + _LONGEST_STATEMENT) if is_long else found.end()
        if end > last:
            yield first, end
        start = found.end()
    yield from _clauses(text, start, stop)


def _clauses(text: str, start: int, stop: int) -> Iterator[Span]:
    for sentence in _sentences(text, start, stop):
        yield from split_at_requests(text, *sentence)
