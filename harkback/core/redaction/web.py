"""Rules for secrets in URLs, `Authorization` headers and cookies."""

import re
from collections.abc import Iterator

from harkback.core.redaction.commands import ARGUMENTS
from harkback.core.redaction.formats import is_no_phrase
from harkback.core.redaction.reading import GIVEN, JUDGED_LENGTH, QUOTE, Value
from harkback.core.redaction.rules import Rule, Span, secret_if, value_if
from harkback.core.redaction.values import is_code, is_literal, is_random

_COOKIE = (
    r"""(?:; ?)?(?P<name>[\w.$%-]{1,99})=(?P<quote>\\?"(?=\w))?"""
    r"""(?P<secret>[^\s;"'`\\]{0,9999}+)(?(quote)\\?"?)"""
)
_SESSION_COOKIE = "(?i:sess|sid|auth|token|jwt|[cx]srf|remember|login)"
_SCHEME = "basic|bearer|token|bot|api-?key|key|ssws|negotiate|ntlm"


def _cookies(match: re.Match[str]) -> Iterator[Span]:
    position = match.end()
    for _ in range(200):  # More than a browser keeps for a site.
        if not (cookie := re.compile(_COOKIE).match(match.string, position)):
            return
        position, name, text = cookie.end(), cookie["name"], cookie["secret"]
        is_opaque = len(text) >= 16 and name.lower() not in ("domain", "path", "expires")
        if (is_opaque or re.search(_SESSION_COOKIE, name)) and is_literal(text[:JUDGED_LENGTH]):
            yield cookie.span("secret")


def _cookie(hints: str, after: str, before: str = "") -> Rule:
    pattern = rf"(?i){before}{_SESSION_COOKIE}[\w.-]{{0,40}}{after}"
    return Rule("token", hints, pattern, value_if(_is_cookie))


def _is_cookie(_: re.Match[str], value: Value) -> bool:
    is_expression = not value.is_quoted and is_code(value, is_setting=False)
    return is_literal(value.text) and not is_expression


def _is_no_name(text: str) -> bool:
    return is_literal(text) and not re.fullmatch("[A-Za-z][a-z_.-]+|[A-Z_]+", text)


RULES = (
    Rule(
        "password",
        "://",
        # In a web address, a slash is far more often the start of a path than part of a password.
        r"""://(?P<web>(?<=http://)|(?<=https://))?[^\s:/"']{0,99}:"""
        r"""(?!\d{1,5}[/?#][\w=&/.-]{0,99}@)"""
        r"""(?P<secret>(?(web)[^\s/"']{3,200}|[^\s"']{3,200}))(?=@[\w\[])""",
        secret_if(is_literal),
    ),
    Rule("token", "://", r"https?://(?P<secret>[\w-]{20,200})(?=@\w)", secret_if(is_random)),
    Rule("password", "@tcp(", r"\w:(?P<secret>[^\s:\"']{3,99})(?=@tcp\()", secret_if(is_literal)),
    Rule(
        "token",
        "authorization",
        rf"(?i)authorization{QUOTE}?\]?\s?[:=,]?\s?{QUOTE}?(?:{_SCHEME}) "
        r"(?P<secret>[\w.~+/|:-]{8,9999}={0,2})",
        secret_if(_is_no_name),
    ),
    Rule(
        "token",
        "bearer authorization",
        rf"(?i)(?:bearer |authorization{QUOTE}?: ?{QUOTE}?)(?=[\w.~+/-]{{0,99}}\d)"
        r"(?P<secret>[\w.~+/-]{16,9999}={0,2})",
        secret_if(lambda text: is_literal(text) and is_no_phrase(text)),
    ),
    Rule("token", "cookie", rf"(?i)(?:cookies?{GIVEN}|--cookie ){QUOTE}?", _cookies),
    # One cookie: with its attributes, in a dictionary, or in a line of a cookie jar.
    _cookie("path= httponly", r"=(?=[^\s;]{1,999}; (?:path=|httponly))"),
    _cookie(
        "cookie", rf"{QUOTE}: ?", before=rf"cookies?{GIVEN}\{{\s{{0,40}}{QUOTE}[\w.-]{{0,40}}?"
    ),
    _cookie("true false", r"\t", before=r"\t(?:TRUE|FALSE)\t\d{1,19}\t[\w.-]{0,40}?"),
    Rule("token", "curl", rf"curl {ARGUMENTS}-b {QUOTE}?", _cookies),
)
