"""Take credentials out of text, by their own shapes and by the names that they are given."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from harkback.storage.records import RecordRow

# Tool arguments are often JSON inside JSON, where a line feed is still a backslash and an n.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_QUOTE = r"""(?:\\*+["'`])"""
_PASSWORD = "password|passwd|passphrase|_pass|_pwd"
_NAME = rf"{_PASSWORD}|secret|token|(?:api|access|account|secret|private|signing)[-_ ]?key"
_NAME_HINTS = ("passw", "passph", "_pass", "_pwd", "secret", "token", "key")
_VALUE = r"""[^\s"'`\\]"""
_STAND_IN = re.compile(
    r"[$<{%\[(]|.*(?:\.\.\.|…|\*\*\*|xxxx|your[-_]|placeholder)|pass(?:word|wd)$|string$", re.I
)
_CODE = re.compile(r"[A-Za-z_]\w*(?:(?:\.\w+)+$|(?:\.\w+)*[(\[<])|[~.]{0,2}/\w+/")


class _Rule(NamedTuple):
    what: str
    hints: tuple[str, ...]
    """In lower case. Looking for these first is many times quicker than the pattern."""
    pattern: str
    """The secret is the group `secret`, which ends the match."""
    confirm: Callable[[re.Match[str]], bool] = lambda _: True


def _token(hints: str, pattern: str, what: str = "API key") -> _Rule:
    return _Rule(what, tuple(hints.split()), rf"{_START}(?P<secret>{pattern})")


def _is_literal(match: re.Match[str]) -> bool:
    return not _STAND_IN.match(match["secret"])


def _is_credential(name: str, value: str, quoted: bool) -> bool:
    """Code assigns to these names too, so the value must not look like a word or a variable."""
    if _STAND_IN.match(value) or (not quoted and _CODE.match(value)):
        return False
    has_digit = any(map(str.isdigit, value))
    if re.search(_PASSWORD, name, re.I):
        return quoted or (len(value) >= 6 and (has_digit or name.isupper()))
    changes_of_case = len(re.findall("[a-z][A-Z]", value))
    return len(value) >= 12 and (has_digit or changes_of_case > 5) and "://" not in value


_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_RULES = (
    _Rule(
        "private key",
        ("private key",),
        # Without its last line, as `head` shows it, a key is as much base64 as follows.
        rf"(?s)(?P<secret>-----BEGIN {_KEY_LABEL}(?:(?:(?!-----BEGIN).){{16,20000}}?-----END "
        rf"{_KEY_LABEL}|(?:(?:[\s\d→|>]|\\+[nr]){{0,24}}?[A-Za-z0-9+/=]{{16,}}+)+))",
    ),
    _token("sk-", r"sk-(?=[\w-]{0,99}[A-Z0-9])[\w-]{20,}"),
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
        r"""://[^\s:/@"']{0,99}:(?P<secret>[^\s/"']{3,200})(?=@[\w\[])""",
        _is_literal,
    ),
    _Rule(
        "token",
        ("bearer ", "authorization"),
        rf"(?i)(?:authorization{_QUOTE}?\s?[:=]\s?{_QUOTE}?(?:basic|bearer|token) "
        r"|bearer (?=[\w.~+/-]{0,99}\d)(?=[\w.~+/-]{16}))(?P<secret>[\w.~+/-]{12,}=*)",
        _is_literal,
    ),
    _Rule(
        "secret",
        _NAME_HINTS,
        rf"(?i)(?=[_apst])(?P<name>{_NAME})(?:{_QUOTE}?[ \t]{{0,9}}(?::=|=>|:|=(?!=))[ \t]{{0,9}}"
        r"|(?<=--password) |(?<=--token) |(?<=--api-key) )"
        rf"(?P<quote>{_QUOTE})?(?P<secret>(?(quote){_VALUE}{{4,999}}+(?={_QUOTE})"
        rf"|(?:(?![,;&]){_VALUE}){{6,999}}))",
        lambda match: _is_credential(match["name"], match["secret"], bool(match["quote"])),
    ),
)
_SECRET_FIELD = rf"(?i)(?:{_NAME})$"
# On first use, so that a command which redacts nothing does not wait for them.
_compiled: Callable[[str], re.Pattern[str]] = functools.cache(re.compile)


class Redactor:
    """Puts a marker such as `[redacted API key]` in each secret's place, and counts them."""

    def __init__(self) -> None:
        self.count = 0

    def row(self, row: RecordRow) -> bool:
        """Redact its content in place, and say whether there was anything to redact."""
        before = self.count
        row.text, row.title, row.author = self.value([row.text, row.title, row.author])
        row.metadata, row.details, tags = self.value([row.metadata, row.details, row.tags])
        row.tags = tuple(dict.fromkeys(tags))
        return self.count > before

    def value(self, value: Any) -> Any:
        """A redacted copy of anything that JSON can hold."""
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
            return "[redacted secret]"
        return value

    def _replace(self, rule: _Rule, match: re.Match[str]) -> str:
        if not rule.confirm(match):
            return match[0]
        self.count += 1
        return f"{match.string[match.start() : match.start('secret')]}[redacted {rule.what}]"
