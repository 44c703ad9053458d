"""What to add to a prompt for an agent that has not asked, if anything."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harkback.errors import ModelError
from harkback.indexes.analysis import identifiers, query_terms
from harkback.memory.context import Context, build_context
from harkback.memory.core import Core
from harkback.memory.hurried import HurriedRecaller
from harkback.memory.requests import RecallOptions
from harkback.storage.database import Transaction
from harkback.storage.imported import sessions_of_chat
from harkback.storage.records import first_record
from harkback.storage.selection import Scope, Sql, all_of, in_session
from harkback.storage.sessions import find_session
from harkback.storage.spaces import Space

MIN_RELEVANCE = 1.0
_PROMPT_TOKENS = 600
# Of a long prompt, which is mostly pasted, what the person wrote is at one end or the other.
_PROMPT_END = 400
# Up to this many terms, such as "run the tests", it is an order that was given many times before.
_TERMS_OF_AN_ORDER = 3

# Tools' output, and the remarks that go with calls, are for an agent that searches on purpose.
WORTH_TELLING = Sql(
    "r.kind IN ('memory', 'qa') OR r.role = 'user' "
    "OR (r.role = 'assistant' AND r.details NOT LIKE ?)",
    ('%"tool_calls"%',),
)


class Reminder(NamedTuple):
    context: Context
    model_failure: ModelError | None


def reminder(
    core: Core,
    prompt: str,
    prefixes: Sequence[str],
    chat_id: str,
    *,
    until: float,
    min_relevance: float = MIN_RELEVANCE,
) -> Reminder:
    """What bears on a prompt in this chat, found by `until` on the clock `time.monotonic`."""
    if len(prompt) > 2 * _PROMPT_END:
        prompt = f"{prompt[:_PROMPT_END]}\n{prompt[-_PROMPT_END:]}"
    with core.reading() as (tx, space):
        only = all_of(WORTH_TELLING, *_out_of_sight(tx, space, chat_id))
    options: RecallOptions = {"prefix": prefixes}
    if _is_brief_order(prompt):
        options["kind"] = "memory"
    recaller = HurriedRecaller(core, only, until)
    context = build_context(
        recaller,
        prompt,
        options,
        max_tokens=_PROMPT_TOKENS,
        count_tokens=None,
        min_relevance=min_relevance,
        rerank=False,
    )
    return Reminder(context, recaller.model_failure)


def _is_brief_order(prompt: str) -> bool:
    is_question = "?" in prompt or "？" in prompt
    is_brief = len(query_terms(prompt)) <= _TERMS_OF_AN_ORDER
    return is_brief and not (is_question or identifiers(prompt))


def _out_of_sight(tx: Transaction, space: Space, chat_id: str) -> Iterator[Sql]:
    """An agent still sees what was said in its chat since the last compaction's snapshot."""
    for name in sessions_of_chat(tx, space, chat_id):
        if session := find_session(tx, space, name):
            snapshots = all_of(in_session(space, name, "snapshot"), Scope().current())
            last = first_record(tx, snapshots, "r.position DESC")
            yield Sql(
                "r.session != ? OR r.kind != 'message' OR r.valid_from < ?",
                (session.key, last.valid_from if last else 0),
            )
