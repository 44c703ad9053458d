"""Tell a credential from the code, placeholders and words that stand in the same places."""

import re

from harkback.core.redaction.reading import Value

# A name that a programmer would write. Letters and digits in random order almost never are one.
_IDENTIFIER = (
    r"_{0,2}+(?:[A-Z]++\d{0,2}+(?:_[A-Z\d]++)*+(?![a-z])"
    r"|[A-Z]?[a-z]++(?:(?:32|64)[a-z]{3,}+)?\d{0,3}+"
    r"(?:_++[a-z\d]++|(?:[A-Z][a-z]{2,}+|By|Id|In|Of|Or|To|Pw|API|DB|JWT|URL)\d{0,3}+)*+)"
)
_PATH = rf"\$?{_IDENTIFIER}(?:(?:[?!]?\.|::|->){_IDENTIFIER})*+"
_FIRST_ARGUMENT = rf"""$|[)\]({{\[]|\\*[bfr]?["'`]|[:&*]?(?:{_PATH}|\d{{1,3}})(?:$|[,()\[\]=>])"""
_EXPRESSION = (
    rf"[(!&]?(?=[\w.:$>-]{{3}}){_PATH}!?[(\[<](?:{_FIRST_ARGUMENT})"
    rf"""|[(\[{{!&*]{{1,2}}(?=[\w.]*\.\D+$){_PATH}$|[(\[{{]\\*["']|f\\*["'].*\{{"""
)
_MENTION = r"(?i)pass|pwd?\b|secret|token|key|cred|hash"
_REFERENCES = (
    # Variables of shells and templates.
    rf"\\?\$(?:\{{[\w{{!#].*|\({_IDENTIFIER}(?:[ )-].*)?|\d|env:\w+|[A-Z_][A-Z\d_]*)",
    rf"\\?\$(?:[A-Z_]{{3,}}(?:[:/].*|@(?:\$.*|[a-z\d.-]+(?:[:/].*)?))|(?!.*\d){_PATH}(?:\[.*)?)",
    rf"[#%]?\{{+ ?\.?(?:{_PATH}(?:[ }}(\[:!].*)?)?",
    rf"%{_IDENTIFIER}%|%\({_IDENTIFIER}(?:\)s)?|%[sdvq]|\+{_PATH}(?:\(\))?\+",
    # Blanks to fill in.
    rf"<{_IDENTIFIER}(?:[ _-]\w+)*+>?|\[{_IDENTIFIER}(?:[ _-]\w+)*+\]?",
    # YAML's tags and aliases, and SQL's parameters.
    r"!(?:Ref|Sub|GetAtt|ImportValue|ENV|vault|secret)",
    r"[:@*&][A-Za-z_]*(?i:password|pwd|secret|token|key)",
    # Files, addresses and times.
    r"(?:[~.]{0,2}|[A-Z]:)(?:[/\\]+\.?[A-Za-z][a-z\d_.-]*+){2,}/?",
    r"(?:[a-z][a-z\d+]+://|urn:|arn:aws|\d{4}-\d\d-\d\dT).*",
)
_PLACEHOLDERS = (
    r"[\w-]{0,20}(?:\.\.\.|…|\*{3,}+|x{4,}+|•++)[\w-]{0,4}|[\W_]{0,5}|x+",
    r"(?:.*[-_ ])?your[-_ ].*|your[a-z]+|.*placeholder.*|.*[-_]here",
    r"[a-z_-]*(?:api[-_]key|(?:access|refresh)[-_]token)",
    # What a password is hashed, encoded or typed as.
    r"(?:base|sha-?|md|argon|pbkdf|utf-?|aes-?)\d+(?:-[a-z]+|(?-i:[A-Z]?[a-z]+|[A-Z]+))?|\d+-[a-z]+|u?int\d\d?",
)
_STAND_IN = f"{'|'.join(_REFERENCES)}|(?i:{'|'.join(_PLACEHOLDERS)})"
_SMALL_WORDS = (
    "a an and are as at be by can for from has if in is it must no not of on or should that the"
    " this to used was when will with you your instead only too also never always here there"
)
_WORDS_OF_CODE = (
    "pass passwd password passwords passphrase pwd token key str string text bytes bool boolean"
    " int integer number object char varchar any true false yes null nil none undefined unknown"
    " await async new function lambda return self value input data args kwargs params config option"
    " flag argument parameter field prompt file env include omit inherit read write bearer basic"
)
_SAID_OF_PASSWORDS = (
    "required requires optional confirm error invalid valid incorrect correct wrong right empty"
    " blank set unset reset weak strong secure insecure safe long short hidden unique sent shown"
    " kept known given same default complex simple random public private necessary mandatory below"
    " above fine good bad okay enough lost forgotten stolen plaintext match mismatch redacted"
    " 1password"
)
_ORDINARY = frozenset(f"{_SMALL_WORDS} {_WORDS_OF_CODE} {_SAID_OF_PASSWORDS}".split())


def is_literal(text: str) -> bool:
    """Rule out what only stands for a secret, such as `$TOKEN`, `<key>`, `***` or a file's path."""
    return text.lower() not in _ORDINARY and not re.fullmatch(_STAND_IN, text)


def _changes_of_case(text: str) -> int:
    return len(re.findall("[a-z][A-Z]", text))


def is_random(text: str) -> bool:
    is_mixed = len(re.findall(r"[A-Za-z]\d", text)) > 2 or _changes_of_case(text) > 5
    if text.isalpha() and not text.isupper():
        is_mixed |= 4 * sum(map(str.isupper, text)) >= len(text) >= 12
    return is_mixed and is_literal(text) and not re.fullmatch(_PATH, text)


def is_word(text: str) -> bool:
    """Return whether this could be a word of a sentence, with its punctuation."""
    has_odd_case = _changes_of_case(text) > 1 or re.search("[A-Z]{2}[a-z]|[a-z][A-Z]{2}", text)
    return not has_odd_case and bool(re.fullmatch(r"[^\W\d_]+(?:[-'’/][^\W\d_]+)*[:!?*]*", text))


def is_describing(word: str) -> bool:
    """Return whether a word ends like `expired` or `sensitive`, which are said of passwords."""
    ending = "ed|ing|tion|sion|ly|ble|ive|ial|ical|ful|ent|ant|ous"
    return bool(re.fullmatch(f"[A-Za-z][a-z]+(?:{ending})", word))


def has_ordinary_word(text: str) -> bool:
    return not _ORDINARY.isdisjoint(set(text.lower().split()) - {"correct"})


def is_passphrase(text: str) -> bool:
    """Tell a quoted secret with spaces from a form's label, or the code between two strings."""
    if re.search(r"^[\s,)+;.}\]]|\s$|\{|(?i:password|passphrase|characters|token|\bkey)", text):
        return False
    return not (text[0].isupper() and has_ordinary_word(text)) or bool(re.search(r"[a-z]\d", text))


def is_code(value: Value, *, is_setting: bool) -> bool:
    """Return whether an unquoted value is an expression. `is_setting` means `NAME=value`."""
    text, before, after = value.text, value.before, value.after
    if re.match(_EXPRESSION, text):
        return True
    is_named, is_dotted = re.search(_MENTION, text), re.search(r"\w[?!]?(?:\.|::|->)\D", text)
    if is_named and is_dotted and re.fullmatch(r"[\w.\\?!:>$-]+", text) and not is_random(text):
        return True
    if not re.fullmatch(rf"{_PATH}[!?]?", text) or re.search(r"\d{3}|\d[!?]", text):
        return False
    is_compound = is_dotted or re.search(r"[a-z\d][A-Z]|_", text)
    if is_named and is_compound and text.isupper():
        return True
    if is_setting:
        return False
    if re.search(r"\d", text) and not is_dotted:
        return bool(is_named and is_compound and text[0].islower() and before.endswith(" = "))
    is_argument = after.startswith((",", ")")) and re.search(r"\w\([^)]*$|^\s+\w+=$", before)
    is_in_statement = before.endswith(("= ", "=> ")) or (
        before.endswith((":", " ")) and re.match(r"[,;)}]| [}=|]", after)
    )
    is_type_or_member = re.search(r"(?:Str|String|Field|Type|Token|Key)$|^(?:self|this)\.", text)
    return bool(is_argument or is_type_or_member or (is_compound and is_in_statement))
