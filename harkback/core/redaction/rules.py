"""What a rule is, and how rules are applied to a text."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from harkback.core.redaction.reading import JUDGED_LENGTH, Value, value_at

Span = tuple[int, int]
Finder = Callable[[re.Match[str]], Iterable[Span]]
MARKER_START = "[redacted "
# Compiled at first use, so that a command which redacts nothing does not wait for them.
_compiled: Callable[[str], re.Pattern[str]] = functools.cache(re.compile)


def secret_if(confirm: Callable[[str], object]) -> Finder:
    """Take the match's group `secret`, if it passes a test."""
    return lambda match: [match.span("secret")] if confirm(match["secret"][:JUDGED_LENGTH]) else []


def value_if(confirm: Callable[[re.Match[str], Value], bool]) -> Finder:
    """Take the value that follows the match, if it passes a test."""

    def find(match: re.Match[str]) -> Iterator[Span]:
        value = value_at(match.string, match.end())
        if value.text and confirm(match, value):
            yield value_at(match.string, match.end(), whole=True).span

    return find


class Rule(NamedTuple):
    what: str
    hints: str
    """Lower-case substrings to look for first, which is many times quicker than the pattern."""
    pattern: str
    find: Finder = secret_if(bool)

    def spans(self, text: str) -> Iterator[Span]:
        position = 0
        while match := _compiled(self.pattern).search(text, position):
            position = match.end()
            for start, end in self.find(match):
                position = max(position, end)
                if text.find(MARKER_START, start, end + len(MARKER_START) - 1) < 0:
                    yield start, end


class Secret(NamedTuple):
    start: int
    end: int
    what: str


def secrets_in(text: str, rules: Iterable[Rule], margin: int = 0) -> list[Secret]:
    """Return the secrets in order, with a margin. Overlapping ones merge, named for the first."""
    is_present = text.lower().__contains__
    found = [
        Secret(max(start - margin, 0), min(end + margin, len(text)), rule.what)
        for rule in rules
        if any(map(is_present, rule.hints.split()))
        for start, end in rule.spans(text)
    ]
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if merged and secret.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged
