"""Rules for secrets that are given to a name, in code, configuration, SQL or a long flag."""

import re
import string
from collections.abc import Iterator

from harkback.core.redaction import names
from harkback.core.redaction.commands import is_argument, password_after
from harkback.core.redaction.reading import GIVEN, QUOTE, Value
from harkback.core.redaction.rules import Rule, Span, value_if
from harkback.core.redaction.values import has_ordinary_word, is_code, is_random

_NAME = rf"(?P<name>{names.ENDING})"
# White space, with the line numbers or the diff's signs that a tool puts before each line.
_GAP = r"(?:[\s→|]|\\{1,4}[nrt]|(?<=\s|n)(?:\+|\d{1,6}:?)){0,80}+"
# What follows a name. Each has a group in the pattern, and a finder in `_FINDERS`.
_FORMS = {
    # A name and its value as two fields, as in Kubernetes, Terraform and XML settings.
    "pair": (
        rf"{QUOTE}?(?:,| \{{|</name>)?{_GAP}(?:#.{{0,99}}\n{_GAP})?"
        r"(?:(?:type|description|sensitive) {0,20}=.{1,99}\n[ \t]{0,40}){0,3}"
        rf"(?<![\w-](?<!\\n))(?:{QUOTE}?(?:(?:Parameter)?[Vv]alue|default){GIVEN}"
        r"|<value>|--value[ =])"
    ),
    "assigned": GIVEN,
    "element": r">(?=[^\s<]{1,999}</)",
    # The next argument or table cell, a setter's argument, a default, or a side of a comparison.
    "beside": (
        rf"(?:{QUOTE}, ?|\(|{QUOTE}?\]? (?:\|\||\?\?|or|===?) )(?={QUOTE})"
        r"|(?:`|\*\*)? {1,20}\| (?=\S{1,99} {1,40}\|)"
    ),
    "argument": rf"{QUOTE}? {{1,9}}",
}
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_BLOCK = r"[|>][+-]?\r?\n(?P<indent>[ ]{1,40})(?P<secret>\S.*(?:\n(?P=indent).*)*)"
_SETTER = r"(?:\b|\\n)(?:setx?|setenv|ENV|config|SET)(?: --?\w{1,9}){0,2} (?:\S*[/:\"'])?$"


def _lead(match: re.Match[str]) -> tuple[str, str]:
    """Return the end of the line up to the name, and the whole of the name."""
    start = match.start("name")
    line = match.string[max(start - 80, 0) : start].rpartition("\n")[2]
    cut = len(line.rstrip(_NAME_CHARACTERS))
    if line[:cut].endswith("\\"):  # The n of an escaped line feed is no part of the name.
        cut += 1
    elif spaced := re.search(r"(?i)(?:api|access) $", line):
        cut = spaced.start()
    return line[:cut], line[cut:] + match["name"]


def _is_named(match: re.Match[str], value: Value) -> bool:
    return names.is_credential(_lead(match)[1].lstrip("-"), value)


def _is_element(match: re.Match[str], value: Value) -> bool:
    return _is_named(match, value.as_string())


def _is_paired(match: re.Match[str], value: Value) -> bool:
    return _is_element(match, value) and (value.is_quoted or not is_code(value, is_setting=True))


def _is_argument(match: re.Match[str], value: Value) -> bool:
    return is_argument(value) and _is_element(match, value)


def _is_beside(match: re.Match[str], value: Value) -> bool:
    """In a list or a table, a name is more often followed by another name than by its value."""
    if _lead(match)[1].startswith("-"):
        return value.text[0] != "-" and _is_named(match, value)
    is_plain = re.fullmatch(r"[A-Za-z_. -]+", value.text) and not is_random(value.text)
    is_constant = match["name"].isupper() and not value.text.isupper()
    return (is_constant or not is_plain) and _is_named(match, value)


def _assigned(match: re.Match[str]) -> Iterator[Span]:
    """Take a value, or what YAML and env files allow in its place: a block, or several words."""
    text, start = match.string, match.end()
    line = text[start : start + 200].partition("\n")[0].partition(" #")[0].rstrip()
    is_phrase = (
        re.fullmatch(r"[a-z\d]+(?: [a-z\d]+){2,}", line)
        and re.fullmatch(r"[ \t-]*(?:export )?", _lead(match)[0])
        and not has_ordinary_word(line)
    )
    if is_phrase and _is_named(match, phrase := Value(line, start, is_quoted=True)):
        yield phrase.span
    elif block := re.compile(_BLOCK).match(text, start, start + 200):
        if _is_named(match, Value(block["secret"].split()[0], start, is_quoted=True)):
            yield (re.compile(_BLOCK).match(text, start) or block).span("secret")
    else:
        yield from value_if(_is_named)(match)


def _argument(match: re.Match[str]) -> Iterator[Span]:
    """Take the word after a long flag, or after the name in a command such as `config set`."""
    before, name = _lead(match)
    is_flag = name.startswith("-") and not name.startswith("--no-")
    if is_flag or (name != "password" and re.search(_SETTER, before)):
        yield from value_if(_is_argument)(match)


_FINDERS = {
    "pair": value_if(_is_paired),
    "assigned": _assigned,
    "element": value_if(_is_element),
    "beside": value_if(_is_beside),
    "argument": _argument,
}
_STRING = r"(?=[EN]?\\{0,7}[\"'])"
RULES = (
    Rule(
        "secret",
        names.HINTS,
        f"{_NAME}(?:{'|'.join(f'(?P<{form}>{pattern})' for form, pattern in _FORMS.items())})",
        lambda match: _FINDERS[str(match.lastgroup)](match),
    ),
    Rule(
        "secret",
        "value:",
        rf"- value: (?=.{{1,200}}\n {{1,40}}name: {QUOTE}?[\w.-]{{0,60}}?{_NAME}{QUOTE}?(?!\S))",
        value_if(_is_paired),
    ),
    password_after(
        "auth login credential",
        r"(?:[Aa]uth ?= ?|BasicAuth|DigestAuth|\.login|Credentials?)"
        rf"\({QUOTE}[^\s\"']{{1,99}}{QUOTE}, ?(?={QUOTE})",
    ),
    password_after(
        "identified",
        rf"(?i:identified (?:with \w{{1,40}} )?by)\s{{1,9}}{_STRING}|IDENTIFIED BY (?!PASSWORD)",
    ),
    password_after(
        "password",
        rf"(?i)password(?:(?<=with password)|(?<=login password)|(?<=encrypted password)"
        rf"|(?<=set password) for \S{{1,99}} ?=)\s{{1,9}}{_STRING}|(?-i:PASSWORD)[ (](?=[EN]?')",
    ),
    password_after(
        "password", rf"(?i)(?:alter|create) (?:user|role) \S{{1,99}} password {_STRING}"
    ),
    # Redis's and LDAP's configuration, `.netrc` and `.pgpass`.
    password_after("requirepass masterauth bindpw", r"(?:requirepass|masterauth|bindpw) "),
    password_after("machine", r"machine \S{1,99}\s{1,9}login \S{1,99}\s{1,9}password "),
    password_after(":5432:", r":5432:[A-Za-z_*][\w*-]{0,62}:[\w*-]{1,63}:"),
)
