"""Remove credentials from text, recognising them by their format or by the name beside them."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from harkback.core import validation
from harkback.storage import RecordRow

# Tool arguments are often JSON inside JSON, where a line feed is still a backslash and an n.
# A terminal's colour codes and a URL's escapes end in letters too.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[\[;\d]\dm)|(?<=%[23][0-9A-F]))"
_QUOTE = r"""(?:\\*+["'`])"""
_PASSWORD = "password|passwd|passphrase|_pass|[_;]pwd"
_NAME = (
    rf"{_PASSWORD}|secret|token|secret_key_base"
    "|(?:api|access|account|auth|encryption|master|secret|private|signing|subscription)[-_ ]?key"
)
_NAME_HINTS = ("passw", "passph", "_pass", "pwd", "secret", "token", "key")
# After a name may come its closing quote, bracket or Markdown stars, and a type.
_GIVEN = (
    rf"(?:{_QUOTE}\]?|\*\*)?(?:: ?(?:str|string|String)(?= ?=))?"
    r"(?P<sign>[ \t]{0,9}(?::=|=>|:|=(?!=))(?:\*\*(?= ))?[ \t]{0,9})"
)
_VALUE = r"""[^\s"'`\\]"""
_PLACEHOLDER = re.compile(
    r"[$<{%\[(]|.*(?:\.\.\.|…|\*\*\*|xxxx|your[-_]|placeholder)|\+[\w.()]+\+$|\d{4}-\d\d-\d\dT"
    r"|(?:pass(?:word|wd)?|string|true|false|null|none|required|optional|invalid|confirm)$",
    re.I,
)
_CODE = re.compile(r"[A-Za-z_]\w*(?:(?:\.\w+)+$|(?:\.\w+)*[(\[<])|[~.]{0,2}/\w+/")
_VARIABLE = re.compile(r"[a-z]+\d{0,2}(?:(?:_[a-z]+|[A-Z][a-z]+)\d{0,2})+")
_WORDS = re.compile(r"(?:(?:[a-z]{1,14}\d?|\d{1,4})(?:-|$))+")
_HASH_OR_ENCODING = re.compile(r"(?i)(?:base|sha-?|md|argon|pbkdf|utf-?|aes-?)\d|\d+-[a-z]+$")


class _Rule(NamedTuple):
    what: str
    hints: tuple[str, ...]
    """Lower-case substrings to look for first, which is many times quicker than the pattern."""
    pattern: str
    """The secret is the group `secret`, which ends the match."""
    confirm: Callable[[re.Match[str]], bool] = lambda _: True


def _token(hints: str, pattern: str, what: str = "API key") -> _Rule:
    return _Rule(what, tuple(hints.split()), rf"{_START}(?P<secret>{pattern})")


def _is_no_phrase(match: re.Match[str]) -> bool:
    """Rule out the name of a branch or a package, such as `sk-12-fix-the-login-page`."""
    return not _WORDS.fullmatch(match["secret"])


def _is_literal(match: re.Match[str]) -> bool:
    return not _PLACEHOLDER.match(match["secret"])


def _is_random(match: re.Match[str]) -> bool:
    value = match["secret"]
    return _is_literal(match) and (_digit_runs(value) > 2 or _changes_of_case(value) > 5)


def _digit_runs(value: str) -> int:
    return len(re.findall(r"[A-Za-z]\d", value))


def _changes_of_case(value: str) -> int:
    return len(re.findall("[a-z][A-Z]", value))


def _is_assigned(match: re.Match[str]) -> bool:
    name, value, is_quoted = match["name"], match["secret"], bool(match["quote"])
    is_variable = name.lower() in value.lower() and _VARIABLE.fullmatch(value)
    if is_variable and match["sign"] == " = " and not is_quoted:
        return False
    return _is_credential(name, value, is_quoted)


def _is_credential(name: str, value: str, quoted: bool) -> bool:
    """Rule out values that look like a word or a variable, since code assigns to such names."""
    is_code = not quoted and _CODE.match(value) and ("(" in value or _digit_runs(value) < 3)
    if is_code or _PLACEHOLDER.match(value) or "://" in value:
        return False
    has_digit = any(map(str.isdigit, value))
    if re.search(_PASSWORD, name, re.I):
        return quoted or (len(value) >= 6 and (has_digit or name.isupper()))
    return len(value) >= 12 and (has_digit or _changes_of_case(value) > 5)


_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_RULES = (
    _Rule(
        "private key",
        ("private key",),
        # Without its last line, as `head` shows it, a key is as much base64 as follows.
        rf"(?s)(?P<secret>-----BEGIN {_KEY_LABEL}(?:(?:(?!-----BEGIN).){{16,20000}}?-----END "
        rf"{_KEY_LABEL}|(?:(?:[\s\d→|>]|\\+[nr]){{0,24}}?[A-Za-z0-9+/=]{{16,}}+)+))",
    ),
    _token("sk-", r"sk-[\w-]{20,}")._replace(confirm=_is_no_phrase),
    _token("k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    _token("akia asia", r"A[KS]IA[A-Z0-9]{16}\b"),
    _token("aiza gocspx- ya29.", r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{20,}"),
    _token("ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{20,}"),
    _token("github_pat_ glpat-", r"(?:github_pat_|glpat-)[\w-]{20,}"),
    _token("xox xapp-", r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{16,}"),
    _token("hf_ npm_ gsk_ xai- pplx-", r"(?:hf_|npm_|gsk_|xai-|pplx-)[A-Za-z0-9]{30,}"),
    _token("r8_ dop_v1_ shpat_ lin_api_", r"(?:r8|dop_v1|shpat|lin_api)_[A-Za-z0-9]{30,}"),
    _token("pypi-ag sg.", r"pypi-Ag[\w-]{30,}|SG\.[\w-]{16,64}\.[\w-]{30,}"),
    _token("age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}", "private key"),
    _token("eyj", r"(?<![-_])eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}", "token"),
    _Rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{24,})",
    ),
    _Rule(
        "password",
        ("://",),
        r"""://[^\s:/@"']{0,99}:(?!\d{1,5}[?#])(?P<secret>[^\s/"']{3,200})(?=@[\w\[])""",
        _is_literal,
    ),
    _Rule("token", ("://",), r"https?://(?P<secret>[\w-]{20,200})(?=@\w)", _is_random),
    _Rule(
        "password",
        ("curl ",),
        rf"""curl (?:\\\n|.){{0,300}}?(?<= )(?:-u|--user)[ =]{_QUOTE}?[^\s:"']{{1,99}}:"""
        rf"(?P<secret>{_VALUE}{{4,200}})",
        _is_literal,
    ),
    _Rule(
        "password",
        ("mysql", "mariadb"),
        r"\b(?:mysql(?:dump|admin)?|mariadb)(?: -[\w=.-]+(?: [\w.@][\w.@-]*)?){0,9}? "
        rf"-p{_QUOTE}?(?![\d:]+\s)(?P<secret>{_VALUE}{{4,200}})",
        _is_literal,
    ),
    _Rule(
        "token",
        ("bearer ", "authorization"),
        rf"(?i)(?:authorization{_QUOTE}?\s?[:=]\s?{_QUOTE}?(?:basic|bearer|token) "
        r"|bearer (?=[\w.~+/-]{0,99}\d)(?=[\w.~+/-]{16}))(?P<secret>[\w.~+/-]{12,}=*)",
        lambda match: _is_literal(match) and (match[0][0] in "Aa" or _is_no_phrase(match)),
    ),
    _Rule(
        "secret",
        _NAME_HINTS,
        rf"(?i)(?=[_;aempst])(?P<name>{_NAME})(?:{_GIVEN}"
        r"|(?<=--password) |(?<=--token) |(?<=--api-key) )"
        rf"(?P<quote>{_QUOTE})?(?P<secret>(?(quote){_VALUE}{{4,999}}+(?={_QUOTE})"
        rf"|(?:(?![,;&]){_VALUE}){{6,999}}))",
        _is_assigned,
    ),
    _Rule(
        "secret",
        ("passw", "passph"),
        # A passphrase with spaces, but not a form's label, which has a capital or names the field.
        rf"(?i:password|passphrase){_GIVEN}{_QUOTE}(?![^\n]{{0,40}}?(?i:password|characters))"
        rf"(?P<secret>[a-z\d][\w!@#-]*(?: [\w!@#-]+){{1,7}})(?={_QUOTE})",
    ),
    _Rule(
        "secret",
        ("password>", "secret>", "token>", "key>"),
        rf"(?i)<(?P<name>{_NAME})>(?P<secret>[^\s<]{{4,999}})(?=</)",
        lambda match: _is_credential(match["name"], match["secret"], True),
    ),
    _Rule(
        "password",
        ("password is ",),
        rf"(?i)password is {_QUOTE}?(?P<secret>{_VALUE}{{5,99}}[\w!@#$%&*])",
        lambda match: (
            _is_credential("password", match["secret"], False)
            and not _HASH_OR_ENCODING.match(match["secret"])
        ),
    ),
    _Rule(
        "secret",
        ("key", "secret is ", "token is "),
        # Such names are given to much else, so the value must look random.
        rf"(?:(?:(?<!PUBLIC)_KEY|[?&]key){_GIVEN}|(?i:api key|secret|token) is ){_QUOTE}?"
        r"(?P<secret>[\w+/-]{20,999}+=*)",
        _is_random,
    ),
)
_SECRET_FIELD = rf"(?i)(?:{_NAME})$"
_FIELD_MARKER = "[redacted secret]"
_SHORTEST_COPY = 4  # Anything shorter is likely to be a word of the text by chance.
# Compiled at first use, so that a command which redacts nothing does not wait for them.
_compiled: Callable[[str], re.Pattern[str]] = functools.cache(re.compile)


class Redactor:
    """Puts a marker such as `[redacted API key]` in each secret's place, and counts them."""

    def __init__(self) -> None:
        self.count = 0
        self._known_by_field: set[str] = set()

    def row(self, row: RecordRow) -> bool:
        """Redact a row in place, and return whether it held any secret."""
        before = self.count
        self._known_by_field.clear()
        metadata, row.details = self.value([row.metadata, row.details])
        # A text that is made from fields, as a trace's is, repeats a secret without its name.
        if secrets := {each for each in self._known_by_field if len(each) >= _SHORTEST_COPY}:
            row.text, metadata = _without(secrets, [row.text, row.metadata])
            metadata = Redactor().value(metadata)  # Its secrets are counted already.
        row.text, row.title, row.author = self.value([row.text, row.title, row.author])
        row.metadata, row.tags = metadata, tuple(dict.fromkeys(self.value(row.tags)))
        return self.count > before

    def value(self, value: Any) -> Any:
        """Return a redacted copy of any JSON value."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.text(name): self._field(name, item) for name, item in value.items()}
        return value

    def text(self, text: str) -> str:
        if len(text) < len("_pwd=1234"):
            return text
        lowered = text.lower()
        for rule in _RULES:
            if any(map(lowered.__contains__, rule.hints)):
                text = _compiled(rule.pattern).sub(functools.partial(self._replace, rule), text)
        return text

    def _field(self, name: str, value: Any) -> Any:
        value = self.value(value)
        is_named = isinstance(value, str) and _compiled(_SECRET_FIELD).search(name)
        if is_named and value and "[redacted " not in value and _is_credential(name, value, True):
            self.count += 1
            self._known_by_field.add(value)
            return _FIELD_MARKER
        return value

    def _replace(self, rule: _Rule, match: re.Match[str]) -> str:
        if not rule.confirm(match):
            return match[0]
        self.count += 1
        return f"{match.string[match.start() : match.start('secret')]}[redacted {rule.what}]"


def _without(secrets: set[str], value: Any) -> Any:
    """Return a copy in which no string holds any of these secrets as a whole word."""
    longest_first = "|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))
    copies = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)")

    def cleaned(part: Any) -> Any:
        if isinstance(part, dict):
            return {name: cleaned(item) for name, item in part.items()}
        if isinstance(part, list | tuple):
            return [cleaned(item) for item in part]
        return copies.sub(_FIELD_MARKER, part) if isinstance(part, str) else part

    return cleaned(value)


def redacted_details(details: dict[str, Any]) -> dict[str, Any]:
    """Redact a session's details, except `chat_id`, by which the session is looked up."""
    redactor = Redactor()
    cleaned = {name: redactor.value(value) for name, value in details.items() if name != "chat_id"}
    # A marker can be longer than the secret that it replaces.
    return details | {
        name: value[: validation.MAX_NAME_LENGTH] if isinstance(value, str) else value
        for name, value in cleaned.items()
    }
