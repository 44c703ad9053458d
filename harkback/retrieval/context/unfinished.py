"""Find the sentences of a chat that say what is left to do, or must wait."""

import re
from collections.abc import Iterator, Sequence

from harkback.indexes.text.analysis import query_terms
from harkback.storage import RecordRow

_MOST_MESSAGES = 3
_READ_LENGTH = 6000
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\d\.)\s+")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_OPEN = re.compile(
    r"(?:^\W*|\b(?:please|so|but|and) )(?:do not|don['’]?t|hold off)\b"
    r"[^.]{0,80}\b(?:until|before)\b"
    r"|\bstill (?:needs?|to|ha(?:s|ve) to|open|missing|fail|broken|left|pending|unfinished|not)"
    r"|\b(?:left|yet|remains?) to\b|(?:\bnot|n['’]t)\b[^.]{0,60}\byet\b|\bnext (?:steps?|time|up)\b"
    r"|(?:\bnot|n['’]t) (?:been )?(?:started|done|finished|got to|implemented|tested|run)\b"
    r"|^\W*(?:remaining|next|to ?do|pending|outstanding|open|left|follow-ups?)\b[^.]{0,20}(?::|$)"
    r"|\b(?:what['’]?s|what is|that['’]?s) left\b|\b(?:steps?|work|items?|tasks?) remains?\b"
    r"|\b(?:is|are|am|still) (?:pending|outstanding|next|waiting (?:on|for))\b|\[ \]"
    r"|\b(?:unfinished|blocked (?:on|by)|half[ -]done|tomorrow)\b",
    re.IGNORECASE,
)
_DONE = re.compile(
    r"\b(?:done|completed?|finished|fixed|deployed|implemented|added|merged|pass(?:es)?)\b", re.I
)
_NOTHING_OPEN = re.compile(
    r"\b(?:nothing|no \w+) (?:is |are )?(?:left|remains?|pending|outstanding)", re.IGNORECASE
)
_CUE_TERMS = frozenset(query_terms("still need left yet next remain started finished done pending"))


def unfinished(messages: Sequence[RecordRow]) -> list[tuple[RecordRow, str]]:
    """Return the last few messages that leave something open, with the words that say so.

    What a later reply reports as done is left out.
    """
    found: list[tuple[RecordRow, str]] = []
    reports: list[set[str]] = []
    for number, message in reversed([*enumerate(messages)]):
        text = message.text[-_READ_LENGTH:]
        said = list(_open_sentences(text))
        new = [each for each in said if not _is_among(each, reports)]
        if any(map(_subject, new)):
            found.append((message, "\n".join(new)))
        if message.role == "assistant":
            if _NOTHING_OPEN.search(text):
                break
            done = [s for s in _SENTENCE_END.split(text) if _DONE.search(s) and not _OPEN.search(s)]
            # A bare "Done." is about the request that it answers.
            request = messages[number - 1].text[:_READ_LENGTH] if number and not said else ""
            asked = _subject(request) if done else set()
            reports += (_subject(sentence) | asked for sentence in dict.fromkeys(done))
        reports += map(_subject, new)  # The same is not listed twice.
    return found[:_MOST_MESSAGES][::-1]


def _subject(sentence: str) -> set[str]:
    return (
        set(query_terms(sentence)) - _CUE_TERMS if _OPEN.sub("", sentence).strip(" :*#") else set()
    )


def _is_among(sentence: str, reports: Sequence[set[str]]) -> bool:
    subject = _subject(sentence)
    numbers = {term for term in subject if term.isdigit()}  # Step 1 is not step 2.
    return any(2 * len(subject & each) > len(subject) and numbers <= each for each in reports)


def _open_sentences(text: str) -> Iterator[str]:
    """Yield the sentences that leave something open, and the list under a heading that does."""
    is_listing = False
    for line in filter(None, map(str.strip, text.splitlines())):
        if is_listing and _LIST_ITEM.match(line):
            yield line
            continue
        sentences = _SENTENCE_END.split(line)
        found = [s for s in sentences if _OPEN.search(s) and not s.endswith("?")]
        found = [s for s in found if not _NOTHING_OPEN.search(s)]
        is_listing = sentences[-1] in found and not line.endswith((".", "!"))
        yield from found
