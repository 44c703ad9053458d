"""Namespaces as session names, and keys as keys. Most read the same on both sides.

Each side escapes what it cannot hold, one to one, so that any name can be passed back.
"""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from langgraph.store.base import InvalidNamespaceError, MatchCondition

from harkback.core import validation
from harkback.errors import InvalidInputError

Namespace = tuple[str, ...]

_UNFIT = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|\A\s(?=\s*\Z)"
_UNFIT_IN_KEYS = re.compile(_UNFIT)
_UNFIT_IN_SEGMENTS = re.compile(rf"{_UNFIT}|/|\A\s*\.(?=\.?\s*\Z)")
_UNFIT_IN_LABELS = re.compile(r"\.")
_ESCAPES = re.compile(r"(?:%[0-9A-F]{2})+")
_EMPTY = "%FF"  # Not UTF-8, so no character is escaped as this.
_LONGEST = len("%2E") * validation.MAX_NAME_LENGTH


class RefusedNamespaceError(InvalidInputError, InvalidNamespaceError):
    """Either library's users can catch it."""


@dataclass(frozen=True)
class Names:
    """Every namespace lies under `prefix`, whatever its labels hold."""

    above: tuple[str, ...]

    def scope(self, namespace: Namespace) -> str | None:
        """The session of a namespace, or None for the whole space."""
        for label in validation.items(namespace, "namespace"):
            if not isinstance(label, str) or not label or "." in label:
                raise RefusedNamespaceError(
                    f"The namespace label {validation.shown(label)} is not allowed. "
                    "Use strings that are not empty and have no dot."
                )
        segments = [*self.above, *map(_segment, namespace)]
        return validation.session_name("/".join(segments), "namespace") if segments else None

    def namespace(self, session: str) -> Namespace:
        depth = sum(name.count("/") + 1 for name in self.above)
        return tuple(map(_label, session.split("/")[depth:]))


def stored_key(key: str) -> str:
    if not isinstance(key, str):
        raise InvalidInputError(f"key is {validation.shown(key)}. Pass a string.")
    return validation.label(_escaped(_UNFIT_IN_KEYS, key), "key")


def given_key(stored: str) -> str:
    return _unescaped(_UNFIT_IN_KEYS, stored)


def meets(namespace: Namespace, condition: MatchCondition) -> bool:
    """`*` stands for one label."""
    size = len(condition.path)
    is_prefix = (
        validation.choice(condition.match_type, "match_type", ("prefix", "suffix")) == "prefix"
    )
    part = namespace[:size] if is_prefix else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True)
    )


def _segment(label: str) -> str:
    return _escaped(_UNFIT_IN_SEGMENTS, _unescaped(_UNFIT_IN_LABELS, label))


def _label(segment: str) -> str:
    return _escaped(_UNFIT_IN_LABELS, _unescaped(_UNFIT_IN_SEGMENTS, segment))


def _escaped(unfit: re.Pattern[str], text: str) -> str:
    return _encoded(unfit, text) if _is_unfit(unfit, text) or _is_escaped(unfit, text) else text


def _unescaped(unfit: re.Pattern[str], text: str) -> str:
    return _decoded(text) if _is_escaped(unfit, text) else text


def _is_unfit(unfit: re.Pattern[str], text: str) -> bool:
    return not text or bool(unfit.search(text))


def _is_escaped(unfit: re.Pattern[str], text: str) -> bool:
    """Whether it stands for another name. A URL's `%20` does not, and is left as it is."""
    if len(text) > _LONGEST:  # It will be refused, and the loop's time grows with the square.
        return False
    while (plain := _decoded(text)) != text and _encoded(unfit, plain) == text:
        if _is_unfit(unfit, text := plain):
            return True
    return False


def _encoded(unfit: re.Pattern[str], text: str) -> str:
    def encode(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))

    return unfit.sub(encode, re.sub("%(?=[0-9A-F]{2})", "%25", text)) or _EMPTY


def _decoded(text: str) -> str:
    def decode(match: re.Match[str]) -> str:
        try:
            return unquote(match[0], errors="surrogatepass")
        except UnicodeDecodeError:  # A name that was written in another way.
            return match[0]

    return "" if text == _EMPTY else _ESCAPES.sub(decode, text)
