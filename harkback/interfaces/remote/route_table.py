"""The server's route table, loaded at first need. That would take a third of a hook's deadline."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harkback.interfaces.http.operations import Operation


def operation_at(path: str) -> "Operation":
    from harkback.interfaces.http.routes import OPERATIONS

    return OPERATIONS[path]
