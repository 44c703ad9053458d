"""The core of a `Store(redact=True)`. Every record passes its writer, so none is missed."""

from collections.abc import Iterator
from typing import Any

from harkback.memory import checks
from harkback.memory.core import Core
from harkback.memory.redaction import Redactor
from harkback.memory.writing import Writer
from harkback.storage.interrupts import interruptible


class RedactingCore(Core):
    @interruptible
    def writing(self, *, defer: bool = False) -> Iterator[Writer]:
        with super().writing(defer=defer) as writer:
            writer.redactor = Redactor()
            yield writer


def redacted_details(details: dict[str, Any]) -> dict[str, Any]:
    """A session's. Its `chat_id` is a name to look it up by, and stays."""
    redactor = Redactor()
    cleaned = {name: redactor.value(value) for name, value in details.items() if name != "chat_id"}
    # A marker can be longer than the secret that it replaces.
    return details | {
        name: value[: checks.MAX_NAME_LENGTH] if isinstance(value, str) else value
        for name, value in cleaned.items()
    }
