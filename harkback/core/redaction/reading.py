"""Find where the value after a name or a flag ends, in text whose language is not known."""

import re
from typing import NamedTuple

# Tool arguments are often JSON inside JSON, where a quote has backslashes before it.
QUOTE = r"""(?:\\{0,7}+["'`])"""
# After a name may come its closing quote, bracket or Markdown stars, and a type.
GIVEN = (
    rf"(?:{QUOTE}\]?|\*\*| \[None\])?(?:: ?(?:&?str|string|String|SecretStr)(?= ?=))?[ \t]{{0,40}}+"
    r"(?:[:?]=|=>|:-(?=\w)|:(?!:)|：|=(?!=)|(?<=[A-Z])=(?==[^\s=]))(?:\*\*(?= ))?[ \t]{0,40}+"
    # On the next line may come a string, or a lone word with a digit, which is seldom code.
    r"""(?:\r?\n[ \t]{1,40}(?="[^\s"]{1,200}"(?!:)|(?=\S{0,99}\d)[^\s:(\[]{6,200}+\r?(?:\n|\Z)))?"""
)
_OPENING = r"""(?:[bruENU$@](?=\\*["']))?(?P<escape>\\{0,7})(?P<mark>"{3}|'{3}|["'`“‘])"""
# How SQL, YAML and shells put a single quote between single quotes.
_QUOTE_IN_QUOTES = r"""''(?=\w)|'\\''|'"'"'"""
_CLOSING_MARKS = {"“": "”", "‘": "’"}
# Chinese and Japanese put no space after a value.
_END_OF_WORD = r"[\s\x1b\u3000-\u9fff\uff00-\uffef]|</[\w:.-]{1,40}>|<br\b"
_NEXT_FIELD = r"[A-Za-z_][\w. -]{0,30}="
JUDGED_LENGTH = 200
_CONTEXT_LENGTH = 120


class Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool
    before: str = ""
    """The end of the line up to the value."""
    after: str = ""
    """The start of the rest of the line."""

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.text)

    def as_string(self) -> "Value":
        """Return it as if quoted, for a place where a bare word cannot be a variable."""
        return self._replace(is_quoted=True)


def value_at(text: str, start: int, *, whole: bool = False) -> Value:
    """Read the string or the word at `start`: enough to judge it, unless `whole` is set."""
    # However long, a value goes whole. Its rest would look redacted, and might not be found.
    limit = len(text) if whole else start + JUDGED_LENGTH
    before = text[max(start - _CONTEXT_LENGTH, 0) : start].rpartition("\n")[2]
    end = None
    if opening := re.compile(_OPENING).match(text, start):
        end = _end_of_string(opening, limit)
    if opening and end is not None:
        start = opening.end()
    else:
        opening, end = None, _end_of_word(text, start, limit, before)
    after = text[end : end + _CONTEXT_LENGTH].partition("\n")[0]
    return Value(text[start:end], start, bool(opening), before, after)


def _end_of_string(opening: re.Match[str], limit: int) -> int | None:
    """Return where a string's content ends, or None if its line ends first."""
    text, depth = opening.string, len(opening["escape"])
    mark = _CLOSING_MARKS.get(opening["mark"], opening["mark"])
    last = None
    stops = re.compile(rf"\n|{_QUOTE_IN_QUOTES}|(?<!\\)(?P<escape>\\*+){mark}")
    for stop in stops.finditer(text, opening.end(), limit):
        if stop[0] == "\n":
            return last
        if stop["escape"] is not None:
            last = max(stop.end() - len(mark) - depth, stop.start())
            # Each level of JSON doubles the backslashes of a quote within the string.
            if len(stop["escape"]) % (2 * depth + 2) == depth:
                return last
    return last if limit >= len(text) else limit


def _end_of_word(text: str, start: int, limit: int, before: str) -> int:
    """Any sign can be part of a password, so one ends it only if the line gives a reason."""
    stops = [_END_OF_WORD]
    if marks := "".join(mark for mark in "\"'`" if mark in before):
        stops.append(rf"(?<!\\)\\*+[{marks}](?!\w)")
    if marks or "\\n" in before:
        stops.append(r"(?<!\\)\\++[nrt]")
    if re.search(r"[?&][\w.-]+=$", before):
        stops.append(rf"&{_NEXT_FIELD}")
    if re.search(r";[\w ]+=$", before):
        stops.append(rf";{_NEXT_FIELD}")
    if re.search(r"[({,]", before):
        stops.append(r",[\w\"']{1,30}[:=]|[)}][,;.{]")
    stop = re.compile("|".join(stops)).search(text, start, limit)
    word = text[start : stop.start() if stop else limit]
    return start + len(word.rstrip(".,;)]}\\"))
