"""What a coding agent's hooks add to its conversation."""

from dataclasses import dataclass

from harkback.core import validation
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.routes.messages import NewMessages
from harkback.interfaces.http.routes.search import ContextBlock
from harkback.memory import hooks as store_hooks

hooks = Group("hooks")


class InChat(args.Arguments):
    prefixes: args.ListOf[args.Name]
    """The project's prefix first."""
    chat_id: str = ""
    """Any running conversation, whose own messages the agent has already."""


class BeforePrompt(InChat):
    prompt: str
    recent: NewMessages | None = None
    """The last few messages, oldest first."""


@dataclass
class Briefing:
    text: str


@hooks.operation("read")
def briefing(call: Call, arguments: InChat) -> Briefing:
    """The profile, recent chats and newest notes, for an agent as it starts."""
    return Briefing(store_hooks.briefing(call.store, *_checked(call, arguments)))


@hooks.operation("read")
def prompt(call: Call, arguments: BeforePrompt) -> ContextBlock:
    """What is relevant to a prompt and outside the agent's context window, if anything."""
    text = validation.text(arguments.prompt, "prompt")
    recent = [message.given() for message in arguments.recent or ()]
    found = store_hooks.warm_prompt_context(call.store, text, *_checked(call, arguments), recent)
    return ContextBlock(**found.to_dict())


def _checked(call: Call, arguments: InChat) -> tuple[list[str], str]:
    validation.prefixes(arguments.prefixes)
    prefixes = [call.access.session(each, "prefixes") for each in arguments.prefixes]
    return prefixes, arguments.chat_id and validation.label(arguments.chat_id, "chat_id")
