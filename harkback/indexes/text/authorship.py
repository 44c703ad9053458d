"""Find the parts of a message that its author wrote, and did not paste, quote or make up."""

import re

from harkback.indexes.text.patterns import lazy_re

Span = tuple[int, int]

_TAG = (
    r"(?:<|&lt;)(?P<tag>[a-z]{1,20}[-_][\w-]{1,30}|document|context|file)(?: [^<>\n]{0,200})?"
    r"(?:>|&gt;)"
)
_END_TAG = r"(?:<|&lt;)/(?P=tag)(?:>|&gt;)"
_LINE_OF_ANOTHER = (
    r">|&gt;|(?:assistant|ai|system|chatgpt|claude|error|warning|hint):|npm (?:warn|err)"
    r"|(?-i:\[?(?:WARN|WARNING|ERROR|INFO|DEBUG|FATAL)\b)"
)
# A block that is never closed runs to the end, so that no text is searched twice.
_NOT_OWN = lazy_re(
    r"(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)"
    rf"|{_TAG}(?:[^<&]*+{_END_TAG}|\r?\n.*?(?:{_END_TAG}|\Z))"
    rf"|^[ \t]{{0,8}}(?:{_LINE_OF_ANOTHER})[^\n]*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)

_TEXT = (
    r"(?:\w+ )?(?:article|bio|blurb|draft|e-?mail|essay|letter|message|paragraph|passage|post"
    r"|readme|review|sentence|story|text|transcript)s?\b"
)
_THIS = r"(?:this|these|the following)\b"
_ASKED = (
    r"(?:^|(?<=[.!?,;] ))(?:(?:ok|also|now|and|so|please|pls|(?:can|could|would) (?:you|u)"
    r"|how (?:do|would) (?:i|you)|i need you to|help me|let['’]?s),? )*+"
)
_REWORK = r"(?:proofread|translate|reword|rephrase|paraphrase|summari[sz]e)\b"
_EDIT = (
    r"(?:rewrite|edit|correct|polish|check|review|improve|shorten|fix|make|(?:reply|respond) to)"
)
_TO_THE_PASTE = r"[^.:\n]{0,80}(?::\s|\n)"
# All that follows one of these is somebody else's text, or make-believe.
_LEAD_IN = lazy_re(
    rf"{_ASKED}(?:{_REWORK}(?: {_THIS}|{_TO_THE_PASTE})|say {_THIS} in"
    rf"|{_EDIT} (?:(?:{_THIS}|my|the) {_TEXT}|{_THIS}(?: sound|{_TO_THE_PASTE}))"
    r"|write [^.\n]{0,60}(?:first[ -]person|as if|in character)|pretend|role-?play"
    rf"|(?:here['’]?s|(?:here|below|this) is) (?:the|an?|my|his|her|their) {_TEXT}"
    r"|(?:\w+ ){1,3}(?:wrote|writes|texted|emailed|sent (?:me|us) this)(?: me| us| this| back)*:)"
    r"|^(?:from|subject): |(?<=\n\n)(?:dear|hi|hello) [\w .]{1,30},\r?$",
    re.IGNORECASE | re.MULTILINE,
)

# People write at the two ends of a long message, and paste in the middle.
_END_LENGTH = 1500
_SENTENCE_END = lazy_re(r"\n|\. ")


def own_passages(text: str) -> list[Span]:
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
    if sum(stop - start for start, stop in spans) <= 2 * _END_LENGTH:
        return spans
    # Cut between sentences, since half of one can say the opposite.
    (first, _), (_, last) = spans[0], spans[-1]
    head = max(
        (end.end() for end in _SENTENCE_END.finditer(text, first, first + _END_LENGTH)), default=0
    )
    tail = end.end() if (end := _SENTENCE_END.search(text, last - _END_LENGTH)) else last
    ends = [(start, min(stop, head)) for start, stop in spans if start < head]
    return ends + [(max(start, tail), stop) for start, stop in spans if stop > tail]
