"""The names under which credentials are kept, and how much a value must look like one."""

import re

from harkback.core.redaction.reading import Value
from harkback.core.redaction.values import (
    is_code,
    is_describing,
    is_literal,
    is_passphrase,
    is_random,
    is_word,
)

PASSWORD = "pass(?:word|wort|wd|phrase|code)|contraseña|de.passe|пароль|密码|パスワード"
PASSWORD_HINTS = "pass contraseña пароль 密码 パスワード"
HINTS = f"{PASSWORD_HINTS} pw psk secret token key auth credential sess sid sig salt _pat"
# How a name ends, for patterns. `is_credential` decides, given the whole of it.
ENDING = (
    rf"(?i:(?=[_acdkpstп密パ])(?:{PASSWORD}|pass|pwd?|psk|secret|token|key|auth|credentials?"
    r"|sess(?:ion)?(?:id)?|sid|sig(?:nature)?|salt|_pat))"
    r"(?:[_-][\w-]{1,30}+|\d{1,2}|[A-Z][a-z]{2,12})?"
)

# A name's words, in lower case and joined by underscores, are matched against these.
_VARIANT = (
    r"(?:_?\d{1,2}+|_(?:prod|production|dev|staging|test|local|live|old|new|admin|root|value|plain"
    r"|base|base64|b64|data|confirm|confirmation))*$"
)
_OF_PASSWORD = rf"(?:{PASSWORD}|(?:_|db|ssh|store|key)(?:pass|pwd?|psk)){_VARIANT}"
_OF_KEY = (
    r"(?:(?:api|access|account|app|auth|encryption|license|master|secret|private|signing|shared"
    rf"|subscription)_?key|(?:access|api|auth|bot|refresh|session)_?token|\w_?secret|secret_string){_VARIANT}"
)
_OF_TOKEN = (
    r"(?:secret|token|(?:^|_)(?:auth|credentials?|pass|pwd?|psk)|^(?:j|php)?sess(?:ion)?id"
    rf"|connect_sid|_session){_VARIANT}"
)
_OF_MUCH_ELSE = (
    r"(?:(?<!public)(?<!pub)(?<!cache)(?<!primary)(?<!idempotency)_key|_salt|_pat|amz_signature)"
    rf"{_VARIANT}|(?:password|secret|token|api_key)_(?!.*(?:id|name|arn|hash|file|path|url|ref)$)"
)


def is_credential(name: str, value: Value) -> bool:
    """Return whether a value that is given to this name is a secret."""
    text, words = value.text, re.sub(r"(?<=[a-z])(?=[A-Z])|[. -]", "_", name).lower().lstrip("_")
    is_setting = name.isupper() and value.before.endswith(f"{name}=")
    is_short_form = re.fullmatch("pass|pwd?|psk", words)
    if re.search(_OF_PASSWORD, words) or (
        is_short_form and (value.is_quoted or value.before.endswith("="))
    ):
        is_likely = len(text) >= (3 if value.is_quoted or is_setting else 4)
    elif re.search(_OF_KEY, words) or (name.isupper() and words.endswith(("secret", "token"))):
        is_likely = len(text) >= 8
    elif " " in text or name == "PASS":  # As in a test runner's report.
        return False
    elif re.search(_OF_TOKEN, words):
        is_likely = len(text) >= 12 and bool(
            re.search(r"\d|\w[!@#$%^&*]+\w", text) or is_random(text)
        )
    elif re.search(_OF_MUCH_ELSE, words) or re.search(r"(?i)[?&](?:key|sig\w*)=$", value.before):
        is_likely = bool(re.fullmatch(r"[\w+/%!@#$^&*-]{20,}=*", text)) and is_random(text)
    else:
        return False
    return is_likely and _is_secret(name, value, is_setting)


def _is_secret(name: str, value: Value, is_setting: bool) -> bool:
    text = value.text
    if not is_literal(text) or text.lower() == name.lower():
        return False
    if value.is_quoted:
        return " " not in text or is_passphrase(text)
    if is_code(value, is_setting=is_setting):
        return False
    if not is_word(text) or re.search(r"\S=$", value.before):
        return True
    # After a colon, a word may be the start of a sentence.
    ends_clause = re.match(r"[\"'`,;.}\s]*(?:$|#|\\+n|[，。])", value.after)
    if re.search(r"[A-Za-z][_.]\w|[a-z][A-Z]", name):
        return bool(ends_clause) or (text.islower() and len(text) >= 8 and not is_describing(text))
    return bool(ends_clause or len(text) >= 12) and not is_describing(text)
