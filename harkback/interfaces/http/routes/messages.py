"""A session's messages and tool calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from harkback import Record, ToolCall
from harkback.core.providers.messages import ROLES
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.routes.memories import Expiry

messages, tools = Group("messages"), Group("tools")


class MessageFields(args.Arguments):
    text: str | None = None
    """Only a tool call or its result may have none."""
    role: args.Role = "user"
    author: str | None = None
    at: args.Moment | None = None
    expires_at: Expiry | None = None
    tags: args.OneOrMore = None
    metadata: args.Object | None = None
    key: str | None = None
    """A second write with the same key adds nothing, which makes a retry safe."""
    tokens: int | None = None
    tool_calls: args.ListOf[args.Object] | None = None
    """Each has an `id`, a `name` and `arguments`, or is as OpenAI or Anthropic give it."""
    tool_call_id: str | None = None
    status: str | None = None
    duration_ms: int | None = None


class NewMessage(MessageFields):
    """Give `text`, or else `content` and the other fields of an OpenAI or Anthropic message."""

    # Providers keep adding fields. The Store knows them, and refuses any other.
    model_config = ConfigDict(extra="allow")

    role: Annotated[str, Field(json_schema_extra={"enum": [*ROLES]})] = "user"
    content: str | args.ListOf[Any] | None = None
    """Text, or a list of parts. An image leaves `[image]` in the text. Thinking is not stored."""
    name: str | None = None
    """It becomes the `author`."""

    def given(self, *leave_out: str) -> dict[str, Any]:
        extra = self.model_extra or {}  # Not by attribute, where `copy` would be a method.
        return super().given(*leave_out, *extra) | extra


NewMessages = Annotated[args.ListOf[NewMessage], Field(max_length=args.MAX_BATCH)]


class AddMessage(MessageFields, args.InSession, args.Deferrable):
    pass


class AddMessages(args.InSession, args.Deferrable):
    messages: NewMessages


class FitWindow(args.InSession, args.Past):
    last: int | None = None
    max_tokens: int | None = None
    format: Literal["records", "openai", "anthropic"] = "records"
    """The form of `messages`: Harkback's own, or ready for that provider's API."""


class ListToolCalls(args.SessionPaged):
    status: str | None = None


class FinishToolCall(args.InSessionById, args.Deferrable):
    output: str
    status: str = "success"
    """It may also be `error` or `timeout`."""
    duration_ms: int | None = None


class SetToolStatus(args.InSessionById):
    status: str
    """`awaiting_confirmation`, `running`, `cancelled` or `denied`."""


@dataclass
class Messages:
    messages: list[Record]


@dataclass
class MessagePage(Messages):
    offset: int
    total: int
    next_offset: int | None


@dataclass
class RecordWindow:
    summary: str | None
    messages: list[Record]
    tokens: int


@dataclass
class ProviderWindow:
    """`system` is for Anthropic, whose `messages` leave it out."""

    messages: list[dict[str, Any]]
    system: str | None
    tokens: int


@dataclass
class ToolCallPage:
    tool_calls: list[ToolCall]
    next_offset: int | None


def _has_key(message: Mapping[str, Any]) -> bool:
    return message.get("key") is not None


@messages.operation("write", idempotent=_has_key)
def add(call: Call, arguments: AddMessage) -> Record:
    """Append a message. It is on disk when the answer comes."""
    return call.session(arguments).add(**arguments.given("session"))


@messages.operation("write", idempotent=lambda body: all(map(_has_key, body["messages"])))
def add_many(call: Call, arguments: AddMessages) -> Messages:
    """Append all of these messages, or none."""
    given = [message.given() for message in arguments.messages]
    return Messages([*call.session(arguments).add_many(given, defer=arguments.defer)])


@messages.operation("read", name="list")
def list_messages(call: Call, arguments: args.ListInOrder) -> MessagePage:
    """A page of a session's messages, in the order written."""
    return MessagePage(*call.page(arguments, "message"))


@messages.operation("read")
def window(call: Call, arguments: FitWindow) -> RecordWindow | ProviderWindow:
    """The newest messages that fit a budget, in whole tool exchanges, to send to a model."""
    fitted = call.session(arguments).window(**arguments.given("session", "format"))
    match arguments.format:
        case "openai":
            return ProviderWindow(fitted.to_openai(), None, fitted.tokens)
        case "anthropic":
            return ProviderWindow(fitted.to_anthropic(), fitted.system, fitted.tokens)
        case "records":
            return RecordWindow(fitted.summary, [*fitted.messages], fitted.tokens)


@tools.operation("read", name="list")
def list_tool_calls(call: Call, arguments: ListToolCalls) -> ToolCallPage:
    """A page of a session's tool calls, in the order made."""
    made = call.session(arguments).tools.list(status=arguments.status, as_of=arguments.as_of)
    return ToolCallPage(*arguments.cut(made))


@tools.operation("read")
def get(call: Call, arguments: args.InSessionByIdAsOf) -> ToolCall:
    """A tool call, joined to its result."""
    return call.session(arguments).tools.get(**arguments.given("session"))


@tools.operation("write")
def finish(call: Call, arguments: FinishToolCall) -> ToolCall:
    """Fill in a tool call's result, or replace it."""
    return call.session(arguments).tools.finish(**arguments.given("session"))


@tools.operation("write")
def set_status(call: Call, arguments: SetToolStatus) -> ToolCall:
    """Change a tool call's status, keeping any output."""
    return call.session(arguments).tools.set_status(**arguments.given("session"))
