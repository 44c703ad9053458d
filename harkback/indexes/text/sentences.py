"""Find what a person states in a message: not what they paste, quote or ask for."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_TAG = (
    r"(?:<|&lt;)(?P<tag>[a-z]{1,20}[-_][\w-]{1,30}|document|context|file)(?: [^<>\n]{0,200})?"
    r"(?:>|&gt;)"
)
_END_TAG = r"(?:<|&lt;)/(?P=tag)(?:>|&gt;)"
# A block that is never closed runs to the end, so that no text is searched twice.
_NOT_OWN = re.compile(
    r"(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)"
    rf"|{_TAG}(?:[^<&]*+{_END_TAG}|\r?\n.*?(?:{_END_TAG}|\Z))"
    r"|^[ \t]{0,8}(?:>|&gt;|(?:assistant|ai|system|chatgpt|claude):)[^\n]*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
# All that follows these is somebody else's text, or make-believe.
_LEAD_IN = re.compile(
    r"\b(?:(?:proofread|translate|rewrite|reword|rephrase|paraphrase|summari[sz]e)\b[^.:\n]{0,80}"
    r"|(?:edit|correct|polish|check|review|improve|shorten|fix|(?:reply|respond) to)"
    r" (?:this|these|the following)\b[^.:\n]{0,60}"
    r"|(?:wrote|writes|texted|emailed|sent)(?: me| us)?(?: this| back)?"
    r"|(?:e-?mail|message|letter|text|review|post) (?:from|i got)\b[^.:\n]{0,60}"
    r")(?=:\s|\n\n)"
    r"|\b(?:pretend (?:that |to be |you|i\b|we\b)|role-?play as|let['’]?s (?:pretend|role-?play))",
    re.IGNORECASE,
)
# People write at the two ends of a long message, and paste in the middle.
_END_LENGTH = 1500
_LONGEST_SENTENCE = 400

_QUOTATION = r'"[^"\n]{1,300}"|“[^”\n]{1,300}”|`[^`\n]{1,300}`'
_ABBREVIATION = r"\b(?:mrs?|ms|dr|prof|st|vs|approx|e\.g|i\.e|[ap]\.m)\."
_SENTENCE = re.compile(
    rf"(?:{_QUOTATION}|{_ABBREVIATION}|[^.!?。！？\n]|[.!?]++(?=[^\s\"”)]))++(?:[.!?。！？]+[\"”)]?)?",
    re.IGNORECASE,
)
_BULLET = re.compile(r"\s*(?:[-*•] )?")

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
_OPENS_WITH_REQUEST = re.compile(
    rf"\W*(?:(?:ok|okay|so|also|and|but|hey|hi|now|then)\W+)*{_REQUEST}", re.I
)
_BEFORE_A_REQUEST = re.compile(
    rf"(?:(?:[,;:]| [-–—]|—)(?: so| and| but)? ?| so )(?={_REQUEST})| (?={_PLAIN_REQUEST})", re.I
)
_BEFORE_AN_ASIDE = re.compile(
    r"(?:[,;]| [-–—]|—|,? (?:because|since|given that|bearing in mind))"
    r" ?(?=(?:i|im|my|we|our)\b)",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|you (?:please )?(?:always|never|stop))\b",
    re.IGNORECASE,
)
_ONCE = re.compile(
    r"\b(?:this once|(?:in|for) this (?:pr|commit|change|diff|reply|answer|message|one))\b"
    r"|\bthis time\W*$",
    re.IGNORECASE,
)
_EVERY_TIME = re.compile(
    rf"{_STANDING.pattern}|\b(?:always|never|whenever|(?:every|each) (?:time|new|pr|commit|change)"
    r"|(?:before|after|for|with) (?:any|every|each)|before (?:you|\w+ing))\b",
    re.IGNORECASE,
)


def own_passages(text: str) -> list[Span]:
    """Return the parts of a message that are not code, quoted, recalled or pasted."""
    spans, start = [], 0
    for other in _NOT_OWN.finditer(text):
        spans.append((start, other.start()))
        start = other.end()
    spans = _at_the_ends([span for span in [*spans, (start, len(text))] if span[0] < span[1]], text)
    for number, (start, stop) in enumerate(spans):
        if lead_in := _LEAD_IN.search(text, start, stop):
            return [*spans[:number], (start, lead_in.start())]
    return spans


def _at_the_ends(spans: list[Span], text: str) -> list[Span]:
    if not spans or sum(stop - start for start, stop in spans) <= 2 * _END_LENGTH:
        return spans
    # Cut between sentences, since half of one can say the opposite.
    head, tail = spans[0][0] + _END_LENGTH, spans[-1][1] - _END_LENGTH
    head = max(text.rfind(end, 0, head) for end in ("\n", ". ")) + 1
    tail = min(text.find(end, tail) % len(text) for end in ("\n", ". ")) + 1
    ends = [(start, min(stop, head)) for start, stop in spans if start < head]
    return ends + [(max(start, tail), stop) for start, stop in spans if stop > tail]


def statements(text: str) -> Iterator[Span]:
    """Yield the person's own sentences. One that also asks for something loses that clause."""
    for passage in own_passages(text):
        for sentence in _SENTENCE.finditer(text, *passage):
            for start, stop in _clauses(text, *sentence.span()):
                bullet = _BULLET.match(text, start, stop)
                start = bullet.end() if bullet else start
                clause = text[start:stop].rstrip()
                if 0 < len(clause) <= _LONGEST_SENTENCE and not is_request(clause):
                    yield start, start + len(clause)


def is_request(clause: str) -> bool:
    """Return whether a clause asks for something once. "Can you always…" lays down a rule."""
    if clause.endswith(("?", "？")):
        return not _STANDING.search(clause)
    return bool(
        _OPENS_WITH_REQUEST.match(clause) or _ONCE.search(clause)
    ) and not _EVERY_TIME.search(clause)


def _clauses(text: str, start: int, stop: int) -> Iterator[Span]:
    """Split a sentence where it turns from stating to asking, or back."""
    is_asking = bool(_OPENS_WITH_REQUEST.match(text, start, stop))
    if not _STANDING.search(text, start, stop):
        while turn := (_BEFORE_AN_ASIDE if is_asking else _BEFORE_A_REQUEST).search(
            text, start + 1, stop
        ):
            yield start, turn.start()
            start, is_asking = turn.end(), not is_asking
            if not is_asking:  # The question mark belongs to the request before it.
                stop -= text.endswith("?", start, stop)
        if not is_asking and text.endswith("?", start, stop):  # "I take iron, does tea matter?"
            stop = max(text.rfind(", ", start, stop), start)
    yield start, stop
