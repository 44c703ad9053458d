"""The steps of `learn`. The client asks the model, so no caller makes the server contact a URL."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from harkback.core import validation
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.memory.learning.protocol import Proposal
from harkback.memory.learning.reading_list import Entry, Filed, ReadingList, Unread
from harkback.memory.listing import reading_list

learning = Group("learn")

_MOST_PREVIEWED = 100_000


class Learning(args.DryRun):
    prefix: args.Name
    """Whose messages to read. The facts are saved in the session of this name."""
    reread: bool = False


class ReadMessages(Learning):
    references: Annotated[args.ListOf[str], Field(max_length=args.MAX_PAGE)]
    """From `learn/unread`."""


@args.with_fields(**{name: (type, ...) for name, type in Proposal.__annotations__.items()})
class ProposedFact(args.Arguments):
    """A fact as a model gave it. `message` counts in `references`, from 1."""


class FileFacts(Learning):
    references: Annotated[args.ListOf[str], Field(max_length=_MOST_PREVIEWED)]
    proposals: Annotated[args.ListOf[ProposedFact], Field(max_length=args.MAX_BATCH)]


@dataclass
class Readings:
    entries: dict[str, Entry]
    """What to show a model of each message that is still unread, by its reference."""
    known: list[Entry]
    """The facts that these messages are likeliest to change."""


@learning.operation("write")
def unread(call: Call, arguments: Learning) -> Unread:
    """The messages that no model has read. With `reread`, also those that gave no fact."""
    return _reading_list(call, arguments).unread()


@learning.operation("read")
def read(call: Call, arguments: ReadMessages) -> Readings:
    """What to show a model of these messages."""
    messages, references = _reading_list(call, arguments), _references(arguments)
    return Readings(messages.entries(references), messages.known(references))


@learning.operation("write")
def file(call: Call, arguments: FileFacts) -> Filed:
    """Mark the messages as read, and keep those of the facts that they bear out."""
    proposals = [Proposal(**fact.given()) for fact in arguments.proposals]
    return _reading_list(call, arguments).file(_references(arguments), proposals)


def _reading_list(call: Call, arguments: Learning) -> ReadingList:
    prefix = call.access.session(arguments.prefix, "prefix")
    return reading_list(call.store, prefix, arguments.reread, arguments.dry_run)


def _references(arguments: ReadMessages | FileFacts) -> list[str]:
    return [validation.label(each, "A reference") for each in arguments.references]
