"""What an import has learned from the files before the present one."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Copy(NamedTuple):
    """What is needed to compare a chat with a second copy of it."""

    updated: int | None = None
    turns: tuple[tuple[str, bool], ...] = ()
    """Each turn's id, and whether it is a prompt or a reply."""


@dataclass
class Earlier:
    copies: dict[str, Copy] = field(default_factory=dict)
    """By chat id, the preferred copies of the chats that an agent keeps twice.

    They are known only if their files came first, which `discover` sees to. In the other order
    both copies are synced in full, as they are in separate imports.
    """
    indexes: dict[object, Any] = field(default_factory=dict)
    """The results of `Document.once`."""
