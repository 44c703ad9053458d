"""Namespaces as session names, and keys as keys. Most read the same on both sides."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from langgraph.store.base import InvalidNamespaceError, MatchCondition

from harkback.errors import InvalidInputError
from harkback.memory import checks

Namespace = tuple[str, ...]

# A percent sign is escaped only where it would be read as an escape.
_UNFIT = r"%(?=[0-9A-F]{2})|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|\A\s(?=\s*\Z)"
_UNFIT_IN_KEYS = re.compile(_UNFIT)
_UNFIT_IN_LABELS = re.compile(f"{_UNFIT}|/")
_ESCAPES = re.compile(r"(?:%[0-9A-F]{2})+")
_EMPTY_KEY = "%FF"  # Not UTF-8, so no character is escaped as this.


class RefusedNamespaceError(InvalidInputError, InvalidNamespaceError):
    """Either library's users can catch it."""


@dataclass(frozen=True)
class Names:
    """Every namespace lies under `prefix`, whatever its labels hold."""

    above: tuple[str, ...]

    def scope(self, namespace: Namespace) -> str | None:
        """The session of a namespace, or None for the whole space."""
        for label in checks.items(namespace, "namespace"):
            if not isinstance(label, str) or not label or "." in label:
                raise RefusedNamespaceError(
                    f"The namespace label {checks.shown(label)} is not allowed. "
                    "Use strings that are not empty and have no dot."
                )
        segments = [*self.above, *(_escaped(_UNFIT_IN_LABELS, label) for label in namespace)]
        return checks.session_name("/".join(segments), "namespace") if segments else None

    def namespace(self, session: str) -> Namespace:
        depth = sum(name.count("/") + 1 for name in self.above)
        return tuple(map(_unescaped, session.split("/")[depth:]))


def stored_key(key: str) -> str:
    if not isinstance(key, str):
        raise InvalidInputError(f"key is {checks.shown(key)}. Pass a string.")
    return checks.label(_escaped(_UNFIT_IN_KEYS, key) or _EMPTY_KEY, "key")


def given_key(stored: str) -> str:
    return "" if stored == _EMPTY_KEY else _unescaped(stored)


def meets(namespace: Namespace, condition: MatchCondition) -> bool:
    """`*` stands for one label."""
    size = len(condition.path)
    is_prefix = checks.choice(condition.match_type, "match_type", ("prefix", "suffix")) == "prefix"
    part = namespace[:size] if is_prefix else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True)
    )


def _escaped(unfit: re.Pattern[str], text: str) -> str:
    return unfit.sub(lambda match: quote(match[0], safe="", errors="surrogatepass"), text)


def _unescaped(text: str) -> str:
    def decode(match: re.Match[str]) -> str:
        try:
            return unquote(match[0], errors="surrogatepass")
        except UnicodeDecodeError:  # A name that was written in another way.
            return match[0]

    return _ESCAPES.sub(decode, text)
