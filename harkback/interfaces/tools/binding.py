"""The part of a store that a set of tools may access. Every name from a model is checked here."""

from dataclasses import dataclass
from typing import Self

from harkback import Store
from harkback.core import validation
from harkback.core.validation import covers
from harkback.errors import InvalidInputError, shown

# With fewer tokens, one heading and the lines around it might not fit.
_MIN_TOKENS, _MAX_TOKENS = 500, 1_000_000


@dataclass(frozen=True)
class Binding:
    store: Store
    prefixes: tuple[str, ...] | None
    """The prefixes in the order given, or None for the whole space."""
    default_session: str
    """The session that holds the scratchpad, and new memories unless another is named."""
    max_tokens: int

    @classmethod
    def checked(cls, store: object, prefix: object, session: object, max_tokens: object) -> Self:
        if not isinstance(store, Store):
            raise InvalidInputError(f"store is {shown(store)}. Pass an open Store.")
        validation.prefixes(prefix)
        names = tuple(dict.fromkeys(_prefix(name) for name in validation.labels(prefix, "prefix")))
        budget = validation.whole_number(max_tokens, "max_tokens", _MIN_TOKENS, _MAX_TOKENS)
        # A server's token may reach less than the whole space.
        names = names or tuple(filter(None, [getattr(store, "prefix", None)]))
        binding = cls(store, names or None, names[0] if names else "default", budget)
        return cls(store, binding.prefixes, binding.session(session), budget)

    def session(self, given: object) -> str:
        """Return the session to write to. Raises InvalidInputError if it is not allowed."""
        if given is None:
            return self.default_session
        name = validation.session_name(given)
        if not self._covers(name):
            raise self._outside("session", name)
        return name

    def narrowed(self, given: object) -> tuple[str, ...] | None:
        """Return the intersection of the prefix `given` with the allowed prefixes."""
        if given is None:
            return self.prefixes
        name = _prefix(validation.label(given, "prefix"))
        if self._covers(name):
            return (name,)
        if inside := tuple(ours for ours in self.prefixes or () if covers(name, ours)):
            return inside
        raise self._outside("prefix", name)

    def _covers(self, name: str) -> bool:
        return self.prefixes is None or any(covers(ours, name) for ours in self.prefixes)

    def _outside(self, field: str, name: str) -> InvalidInputError:
        return InvalidInputError(
            f"{field} {shown(name)} is outside this memory. Leave it out, or use one of "
            f"these, or a name under one: {', '.join(self.prefixes or ())}."
        )


def _prefix(prefix: str) -> str:
    return validation.prefixes(prefix)[0]
