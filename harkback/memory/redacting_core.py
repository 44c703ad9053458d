"""The core of a `Store(redact=True)`. Every record passes its writer, so none is missed."""

from collections.abc import Iterator
from contextlib import contextmanager

from harkback.memory.core import Core
from harkback.memory.redaction import Redactor
from harkback.memory.writing import Writer


class RedactingCore(Core):
    @contextmanager
    def writing(self, *, defer: bool = False) -> Iterator[Writer]:
        with super().writing(defer=defer) as writer:
            writer.redactor = Redactor()
            yield writer
