"""Convert namespaces to session names and item keys to memory keys, and back.

Most names are the same on both sides. Characters that one side forbids are percent-encoded,
reversibly, so that any name that is returned can be passed back.
"""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from langgraph.store.base import InvalidNamespaceError, MatchCondition

from harkback.core import validation
from harkback.errors import InvalidInputError, shown

Namespace = tuple[str, ...]

_FORBIDDEN = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|\A\s(?=\s*\Z)"
_FORBIDDEN_IN_KEYS = re.compile(_FORBIDDEN)
_FORBIDDEN_IN_SEGMENTS = re.compile(rf"{_FORBIDDEN}|/|\A\s*\.(?=\.?\s*\Z)")
_FORBIDDEN_IN_LABELS = re.compile(r"\.")
_ESCAPES = re.compile(r"(?:%[0-9A-F]{2})+")
_EMPTY = "%FF"  # The empty name. It is not UTF-8, so no character is escaped as this.
_MAX_ESCAPED_LENGTH = len("%2E") * validation.MAX_NAME_LENGTH


class NamespaceError(InvalidInputError, InvalidNamespaceError):
    """An invalid namespace, which can be caught as Harkback's error or as LangGraph's."""


@dataclass(frozen=True)
class Names:
    """Maps namespaces to sessions, all of which are under the adapter's prefix, if it has one."""

    prefixes: tuple[str, ...]

    def scope(self, namespace: Namespace) -> str | None:
        """Return the session name of a namespace, or None for the whole space."""
        for label in validation.items(namespace, "namespace"):
            if not isinstance(label, str) or not label or "." in label:
                raise NamespaceError(
                    f"The namespace label {shown(label)} is not allowed. "
                    "Use strings that are not empty and have no dot."
                )
        segments = [*self.prefixes, *map(_segment, namespace)]
        return validation.session_name("/".join(segments), "namespace") if segments else None

    def namespace(self, session: str) -> Namespace:
        depth = sum(name.count("/") + 1 for name in self.prefixes)
        return tuple(map(_label, session.split("/")[depth:]))


def stored_key(key: str) -> str:
    if not isinstance(key, str):
        raise InvalidInputError(f"key is {shown(key)}. Pass a string.")
    return validation.label(_escaped(_FORBIDDEN_IN_KEYS, key), "key")


def given_key(stored: str) -> str:
    return _unescaped(_FORBIDDEN_IN_KEYS, stored)


def matches(namespace: Namespace, condition: MatchCondition) -> bool:
    """Return whether a namespace meets a prefix or suffix condition. `*` matches one label."""
    size = len(condition.path)
    is_prefix = (
        validation.choice(condition.match_type, "match_type", ("prefix", "suffix")) == "prefix"
    )
    part = namespace[:size] if is_prefix else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True)
    )


def _segment(label: str) -> str:
    return _escaped(_FORBIDDEN_IN_SEGMENTS, _unescaped(_FORBIDDEN_IN_LABELS, label))


def _label(segment: str) -> str:
    return _escaped(_FORBIDDEN_IN_LABELS, _unescaped(_FORBIDDEN_IN_SEGMENTS, segment))


def _escaped(forbidden: re.Pattern[str], text: str) -> str:
    return (
        _encoded(forbidden, text)
        if _needs_escaping(forbidden, text) or _is_escaped(forbidden, text)
        else text
    )


def _unescaped(forbidden: re.Pattern[str], text: str) -> str:
    return _decoded(text) if _is_escaped(forbidden, text) else text


def _needs_escaping(forbidden: re.Pattern[str], text: str) -> bool:
    return not text or bool(forbidden.search(text))


def _is_escaped(forbidden: re.Pattern[str], text: str) -> bool:
    """Return whether the text is another name's escaped form. A URL with `%20` is not."""
    if len(text) > _MAX_ESCAPED_LENGTH:  # It is rejected later, and the loop is quadratic.
        return False
    while (plain := _decoded(text)) != text and _encoded(forbidden, plain) == text:
        if _needs_escaping(forbidden, text := plain):
            return True
    return False


def _encoded(forbidden: re.Pattern[str], text: str) -> str:
    def encode(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))

    return forbidden.sub(encode, re.sub("%(?=[0-9A-F]{2})", "%25", text)) or _EMPTY


def _decoded(text: str) -> str:
    def decode(match: re.Match[str]) -> str:
        try:
            return unquote(match[0], errors="surrogatepass")
        except UnicodeDecodeError:  # A name that this adapter did not write.
            return match[0]

    return "" if text == _EMPTY else _ESCAPES.sub(decode, text)
