"""Rules for secrets that their own shape gives away."""

import re

from harkback.core.redaction.rules import Rule, secret_if

# In JSON inside JSON, a line feed is still a backslash and an n. A terminal's colour codes and a
# URL's escapes end in letters too.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[\[;\d]\dm)|(?<=%[23][0-9A-F]))"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"


def is_no_phrase(text: str) -> bool:
    """Rule out the name of a branch or a package, such as `sk-12-fix-the-login-page`."""
    return not re.fullmatch(r"(?:(?:[a-z]{1,14}\d?|\d{1,4})(?:-|$))++", text)


def _token(hints: str, pattern: str, what: str = "API key") -> Rule:
    return Rule(what, hints, rf"{_START}(?P<secret>{pattern})", secret_if(is_no_phrase))


def _prefixed(prefixes: str, body: str) -> Rule:
    return _token(prefixes.lower(), f"(?:{'|'.join(map(re.escape, prefixes.split()))}){body}")


RULES = (
    Rule(
        "private key",
        "-----begin",
        # Without its last line, as `head` shows it, a key is as much base64 as follows.
        rf"(?s)(?P<secret>-----BEGIN {_KEY_LABEL}(?:(?:(?!-----BEGIN).){{16,20000}}?-----END "
        rf"{_KEY_LABEL}|(?:(?:[\s\d→|>]|\\{{1,8}}[nr]){{0,24}}?[A-Za-z0-9+/=]{{16,9999}}+){{1,999}}))",
    ),
    _token("age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{50,999}", "private key"),
    _token("hb_", r"hb_[0-9a-f]{12}_[0-9a-f]{16,999}", "token"),
    _token("eyj", r"(?<![-_])eyJ[\w-]{8,999}+\.eyJ[\w-]{4,20000}+\.[\w-]{8,999}", "token"),
    _token("akia asia", r"A[KS]IA[A-Z0-9]{16}\b"),
    _token("sg.", r"SG\.[\w-]{16,64}\.[\w-]{30,999}"),
    _token("xox xapp-", r"(?:xox[abceprs]|xapp)-[A-Za-z0-9-]{16,999}"),
    Rule("token", ":aa", r"(?<!\d)(?P<secret>\d{8,10}:AA[\w-]{30,999})"),  # A Telegram bot's.
    _prefixed("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", "[A-Za-z0-9]{16,999}"),
    _prefixed("ghp_ gho_ ghu_ ghs_ ghr_", "[A-Za-z0-9]{20,999}"),
    _prefixed(
        "sk- GOCSPX- ya29. github_pat_ glpat- glrt- gldt- glptt- dckr_pat_ hvs. hvb. sb_secret_",
        r"[\w-]{20,9999}",
    ),
    _prefixed(
        "AIza pypi-Ag ATATT3 sntrys_ sntryu_ lsv2_ glsa_ pcsk_ nvapi- tvly- PMAK- tskey-",
        r"[\w-]{30,999}",
    ),
    _prefixed(
        "hf_ npm_ gsk_ xai- pplx- r8_ dop_v1_ shpat_ shpss_ lin_api_ ntn_ sbp_ dp.pt.",
        "[A-Za-z0-9]{30,999}",
    ),
    Rule(
        "webhook",
        "hooks.slack.com /api/webhooks/",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{24,999})",
    ),
)
