"""Rules for secrets that are told in a sentence."""

import re

from harkback.core.redaction import names
from harkback.core.redaction.commands import is_password
from harkback.core.redaction.reading import QUOTE, Value
from harkback.core.redaction.rules import Rule, secret_if, value_if
from harkback.core.redaction.values import is_code, is_describing, is_literal, is_random, is_word

_OF_WHAT = r"(?: (?:for|of|on)(?: \S{1,40}){1,4}?)?"
_IS = r"(?:(?:is|was|has been) )?(?:now|still|(?:re)?set to|changed to)|is|was|to|ist|es|est"


def _is_told(match: re.Match[str], value: Value) -> bool:
    """A plain word counts only if it is said to be the password, in quotes or to end a clause."""
    text, verb = value.text, match.groupdict().get("verb")
    if value.is_quoted:
        is_name = re.fullmatch(r"[A-Za-z_.]+(?:\(\))?", text) and not (verb and text.isalpha())
        return not is_name and is_password(match, value)
    if len(text) < 6 or not is_literal(text) or is_code(value, is_setting=False):
        return False
    if is_word(text.strip("*_(\"'`")):
        ends_clause = re.match(r"\s*$|[.,;](?:\s|$)", value.after)
        return bool(verb == "is" and ends_clause and text.isalpha()) and not is_describing(text)
    is_mixed = re.search(r"[A-Za-z]\d|\d[A-Za-z]{3}|\w[!@#$%^&*]+\w", text) or is_random(text)
    return bool(is_mixed or (verb and re.search(r"\d|[a-z][A-Z]", text)))


RULES = (
    Rule(
        "password",
        names.PASSWORD_HINTS,
        rf"(?i)(?:{names.PASSWORD})(?:{_OF_WHAT} (?P<verb>{_IS}):? |(?:'s| ->?)? |是|は)",
        value_if(_is_told),
    ),
    Rule(
        "password",
        "password",
        r"[Uu]s(?:e|ing) (?=\S{6,99} (?:as|for) (?:the |my |your |a )?(?:\w{1,20} )?password)",
        value_if(_is_told),
    ),
    Rule(
        "secret",
        "key secret token",
        rf"(?i)(?=[alst])(?:(?:api|access|secret|license) key|secret|token)(?:{_OF_WHAT} is)?:? "
        rf"{QUOTE}?(?P<secret>[\w+/-]{{16,9999}}+={{0,2}})",
        secret_if(is_random),
    ),
)
