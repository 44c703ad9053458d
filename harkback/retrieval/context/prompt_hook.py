"""What to add to a prompt for an agent that has not asked, if anything."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harkback.core.state import Core
from harkback.errors import ModelError
from harkback.indexes.text.analysis import identifiers, query_terms
from harkback.retrieval.context.build import Context, build_context
from harkback.retrieval.context.hurried import HurriedRecaller
from harkback.retrieval.request import RecallOptions
from harkback.retrieval.results import RankedRecord
from harkback.storage.database import Transaction
from harkback.storage.selection import Scope, Sql, all_of, in_session
from harkback.storage.tables.imported import sessions_of_chat
from harkback.storage.tables.records import first_record
from harkback.storage.tables.sessions import find_session
from harkback.storage.tables.spaces import Space

# A memory was kept on purpose, but some past message resembles most prompts (eval/hook_silence.py).
MESSAGE_BAR = 1.25
_PROMPT_TOKENS = 600
_PROMPT_END = 400
# Up to this many terms, such as "run the tests", it is an order that was given many times before.
_TERMS_OF_AN_ORDER = 3
_QUESTION = re.compile(r"[?？]|\b(?:wh(?:at|ich|ere|en|o|y)|how|remind|remember)\b", re.IGNORECASE)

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
    keywords_only: bool = False,
    message_bar: float = MESSAGE_BAR,
) -> Reminder:
    """What bears on a prompt in this chat, found by `until` on the clock `time.monotonic`."""
    prompt = _gist(prompt)
    with core.reading() as (tx, space):
        only = all_of(WORTH_TELLING, *_out_of_sight(tx, space, chat_id))
    options: RecallOptions = {"prefix": prefixes, "mode": "keyword" if keywords_only else "hybrid"}
    if _is_brief_order(prompt):
        options["kind"] = "memory"

    def discount(hit: RankedRecord) -> float:
        is_exact = hit.explanation is not None and "exact" in hit.explanation.adjustments
        return 1.0 if hit.record.kind != "message" or (is_exact and names_code) else message_bar

    names_code = bool(identifiers(prompt))
    recaller = HurriedRecaller(core, only, until)
    context = build_context(
        recaller,
        prompt,
        options,
        max_tokens=_PROMPT_TOKENS,
        count_tokens=None,
        min_relevance=1.0,
        rerank=False,
        discount=discount,
    )
    return Reminder(context, recaller.model_failure)


def _gist(prompt: str) -> str:
    """Of a long prompt, which is mostly pasted, what the person wrote is at one end or both."""
    if len(prompt) <= 2 * _PROMPT_END:
        return prompt
    lines = prompt.strip().splitlines() or [""]
    whole = [line for line in dict.fromkeys((lines[0], lines[-1])) if len(line) <= _PROMPT_END]
    if len(query_terms(ends := "\n".join(whole))) > _TERMS_OF_AN_ORDER:
        return ends
    return f"{prompt[:_PROMPT_END]}\n{prompt[-_PROMPT_END:]}"


def _is_brief_order(prompt: str) -> bool:
    is_brief = len(query_terms(prompt)) <= _TERMS_OF_AN_ORDER
    return is_brief and not (_QUESTION.search(prompt) or identifiers(prompt))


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
