"""Questions with their answers and feedback, and a session's knowledge-graph context."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

from harkback.core import validation
from harkback.core.kinds import Answer, as_kind, checked_details
from harkback.core.results import Result
from harkback.core.validation import Moment
from harkback.core.writer import Writer
from harkback.memory.kinds.session_records import SessionRecords

# Recall's weight for low-rated answers. At 0.5, the top hit falls to about twelfth place.
_WEIGHT_OF_SCORE = {1: 0.5, 2: 0.75}
_FEEDBACK_APPLIED = "feedback_weights_applied"
_GRAPH_CONTEXT_KEY = "graph_context"


class AnswerFields(TypedDict, total=False):
    context: str | None
    feedback: str | None
    score: int | None
    node_ids: Sequence[str] | None
    edge_ids: Sequence[str] | None
    flags: Mapping[str, bool] | None


class AnswerChanges(AnswerFields, total=False):
    question: str
    answer: str


@dataclass(frozen=True, kw_only=True)
class QAHistory(Result):
    """Earlier questions and answers, after any graph context, as messages and as text."""

    graph_context: str | None
    messages: list[dict[str, str]]
    """The turns as chat messages, after a system message with any graph context."""
    text: str
    """The same content as one block of text."""


class QA:
    """A session's questions and answers: `session.qa`. Remove one with `Store.forget`."""

    def __init__(self, records: SessionRecords) -> None:
        self._records = records
        self._graph = replace(records, kind="graph_context")

    def add(
        self,
        question: str,
        answer: str,
        *,
        at: Moment | None = None,
        tags: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        defer: bool = False,
        **fields: Unpack[AnswerFields],
    ) -> Answer:
        """Store a question and its answer, optionally with what the answer was based on.

        `context` is the text that it drew on; `node_ids` and `edge_ids` refer to your own graph.
        """
        content = _content({"question": question, "answer": answer, **fields})
        common = {"at": at, "tags": tags, "metadata": metadata}
        row = self._records.new_row(common=common, **content)
        self._records.core.append([row], defer=defer)
        return as_kind(Answer, row)

    def get(self, id: str, *, as_of: Moment | None = None) -> Answer:
        """Return the question and answer with this id."""
        return as_kind(Answer, self._records.at(as_of).get(id))

    def update(self, id: str, **changes: Unpack[AnswerChanges]) -> Answer:
        """Write a new version of an answer. Omitted fields are kept, and None clears a field."""
        return self._revise(id, changes, {})

    def rate(self, id: str, score: int | None, feedback: str | None = None) -> Answer:
        """Set an answer's `score` (1 to 5) and `feedback`. At 1 or 2 it ranks lower in recall.

        None for both clears them. The flag `feedback_weights_applied` is reset to false, so that
        your own pipeline can find the ratings that it has yet to process.
        """
        return self._revise(id, {"score": score, "feedback": feedback}, {_FEEDBACK_APPLIED: False})

    def set_graph_context(self, text: str | None) -> None:
        """Set the knowledge-graph text that `history` puts first. None clears it."""
        text = "" if text is None else validation.text(text, blank=True)
        row = self._graph.new_row(text, {}, key=_GRAPH_CONTEXT_KEY)

        def change(writer: Writer) -> None:
            if (old := writer.claim_key(row)) is None:
                writer.append([writer.draft(row)] if row.text else [])
            elif old.text != row.text:
                writer.revise(old, writer.draft(row))

        self._graph.core.write(change)

    def graph_context(self, *, as_of: Moment | None = None) -> str | None:
        """Return the text given to `set_graph_context`, or None."""
        return self.history(last=0, as_of=as_of).graph_context

    def history(
        self, *, last: int | None = 10, with_context: bool = False, as_of: Moment | None = None
    ) -> QAHistory:
        """Return the `last` pairs for a prompt. `with_context` adds their `context` to the text."""
        last = validation.optional_count(last, "last")
        with self._records.core.reading() as (tx, space):
            rows = self._records.at(as_of).rows(tx, space, last)
            graph = self._graph.at(as_of).with_key(tx, space, _GRAPH_CONTEXT_KEY)
        graph_context = graph.text if graph and graph.text.strip() else None
        return _history(graph_context, [as_kind(Answer, row) for row in rows], with_context)

    def list(
        self, *, last: int | None = None, as_of: Moment | None = None
    ) -> builtins.list[Answer]:
        """Return the questions and answers, or only the `last` few, oldest first."""
        return [as_kind(Answer, row) for row in self._records.at(as_of).list(last)]

    def _revise(self, id: str, changes: Mapping[str, Any], flags: dict[str, bool]) -> Answer:
        # Only what is kept may be over the limit.
        validation.json_object(changes.get("flags"), "flags")

        def change(writer: Writer) -> Answer:
            old = self._records.require(writer.tx, writer.space, id)
            details = {**old.details, "flags": old.details["flags"] | flags, **changes}
            with validation.already_stored():
                new = replace(old, **_content(details))
            return as_kind(Answer, writer.revise(old, writer.draft(new)))

        return self._records.core.write(change)


def _content(given: Mapping[str, Any]) -> dict[str, Any]:
    """Build a row's fields. Only the question and the answer go into the searchable text."""
    details = checked_details("qa", given)
    text = validation.text(f"Q: {details['question']}\nA: {details['answer']}", "The pair")
    return {"text": text, "details": details, "weight": _WEIGHT_OF_SCORE.get(details["score"], 1.0)}


def _history(graph_context: str | None, answers: list[Answer], with_context: bool) -> QAHistory:
    messages = [{"role": "system", "content": graph_context}] if graph_context else []
    paragraphs = [graph_context] if graph_context else []
    if answers:
        paragraphs.append("Previous conversation:")
    for entry in answers:
        messages.append({"role": "user", "content": entry.question})
        messages.append({"role": "assistant", "content": entry.answer})
        lines = [f"[{entry.at.isoformat(timespec='seconds')}]", f"QUESTION: {entry.question}"]
        if with_context and entry.context:
            lines.append(f"CONTEXT: {entry.context}")
        paragraphs.append("\n".join([*lines, f"ANSWER: {entry.answer}"]))
    return QAHistory(graph_context=graph_context, messages=messages, text="\n\n".join(paragraphs))
