"""Escape what Python's `json` carries and a store refuses: lone surrogates, NaN and infinities.

Each becomes U+FFFD and a character for private use, or U+FFFD and the number's name. The rest of
the item stays readable, so that it is still searched and redacted.
"""

import json
import re
from typing import Any

_MARK = "\ufffd"
_SHIFT = 0x100000
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_TO_ESCAPE = re.compile(r"[\ud800-\udfff\ufffd]")
_ESCAPED = re.compile(r'\ufffd([\U0010d800-\U0010fffd])|"\ufffd(NaN|-?Infinity)"')


def parse(text: str) -> tuple[Any, bool]:
    """Return the value of a JSON text, and whether it had to be escaped."""
    constants: list[str] = []
    value = json.loads(text, parse_constant=constants.append)
    if not (constants or _SURROGATE.search(text)):
        return value, False
    text = _TO_ESCAPE.sub(lambda found: _MARK + chr(ord(found[0]) + _SHIFT), text)
    return json.loads(text, parse_constant=lambda name: _MARK + name), True


def unescaped(value: Any) -> Any:
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(_ESCAPED.sub(lambda m: m[2] or f"\\u{ord(m[1]) - _SHIFT:04x}", text))
