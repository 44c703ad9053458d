"""A session's questions and answers."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from harkback import QAHistory, Record
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group

qa = Group("qa")


class AnswerFields(args.Arguments):
    context: str | None = None
    feedback: str | None = None
    score: int | None = None
    node_ids: args.ListOf[str] | None = None
    edge_ids: args.ListOf[str] | None = None
    flags: Annotated[dict[str, bool], Field(fail_fast=True)] | None = None


class AddAnswer(AnswerFields, args.InSession, args.Tagged):
    question: str
    answer: str


class UpdateAnswer(AnswerFields, args.InSessionById):
    """A field that is left out is kept, and null clears one."""

    question: str | None = None
    answer: str | None = None


class RateAnswer(args.InSessionById):
    score: int | None
    """From 1 to 5. At 1 or 2 the answer ranks lower in recall."""
    feedback: str | None = None


class ReadHistory(args.InSession, args.Past):
    last: int | None = 10
    with_context: bool = False


class SetGraphContext(args.InSession):
    text: str | None
    """Null clears it."""


@dataclass
class AnswerPage:
    answers: list[Record]
    offset: int
    total: int
    next_offset: int | None


@dataclass
class GraphContext:
    graph_context: str | None


@qa.operation("write")
def add(call: Call, arguments: AddAnswer) -> Record:
    """Keep a question with its answer."""
    return call.session(arguments).qa.add(**arguments.given("session"))


@qa.operation("read")
def get(call: Call, arguments: args.InSessionByIdAsOf) -> Record:
    """A question with its answer."""
    return call.session(arguments).qa.get(**arguments.given("session"))


@qa.operation("read", name="list")
def list_answers(call: Call, arguments: args.ListInOrder) -> AnswerPage:
    """A page of a session's answers, oldest first."""
    return AnswerPage(*call.page(arguments, "qa"))


@qa.operation("write")
def update(call: Call, arguments: UpdateAnswer) -> Record:
    """Write an answer's next version."""
    return call.session(arguments).qa.update(**arguments.given("session"))


@qa.operation("write")
def rate(call: Call, arguments: RateAnswer) -> Record:
    """Replace an answer's score and feedback."""
    return call.session(arguments).qa.rate(**arguments.given("session"))


@qa.operation("read")
def history(call: Call, arguments: ReadHistory) -> QAHistory:
    """The last questions and answers, after any graph context, for a prompt."""
    return call.session(arguments).qa.history(**arguments.given("session"))


@qa.operation("write")
def set_graph_context(call: Call, arguments: SetGraphContext) -> GraphContext:
    """Set the knowledge-graph text that the history starts with."""
    answers = call.session(arguments).qa
    answers.set_graph_context(arguments.text)
    return GraphContext(answers.graph_context())
