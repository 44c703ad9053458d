"""Choose what a hook adds to a prompt, if anything."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from harkback.core.state import Core
from harkback.errors import ModelError
from harkback.indexes.text.analysis import identifiers, query_terms
from harkback.retrieval.candidates.deadline import open_with_deadline
from harkback.retrieval.context.build import Context, build_context
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query.embedder import DeadlineEmbedder
from harkback.retrieval.ranking.rerank import lazy_reranker
from harkback.retrieval.request import RecallOptions, recall_request
from harkback.retrieval.results import RankedRecord
from harkback.storage import Scope, Space, Sql, Transaction, all_of, in_session
from harkback.storage.tables.imported import sessions_of_chat
from harkback.storage.tables.records import first_record
from harkback.storage.tables.sessions import find_session

# Messages need more relevance than memories, since some past message resembles most prompts.
# Measured by eval/hook_silence.py.
MESSAGE_THRESHOLD = 1.25
_MAX_TOKENS = 600
_END_LENGTH = 400
# A prompt this short, such as "run the tests", matches many past messages that add nothing.
_MAX_TERMS_OF_A_COMMAND = 3
_QUESTION = re.compile(r"[?？]|\b(?:wh(?:at|ich|ere|en|o|y)|how|remind|remember)\b", re.IGNORECASE)

# Tool output and the text beside tool calls are left for an agent's explicit searches.
WORTH_SHOWING = Sql(
    "r.kind IN ('memory', 'qa') OR r.role = 'user' "
    "OR (r.role = 'assistant' AND r.details NOT LIKE ?)",
    ('%"tool_calls"%',),
)


class PromptContext(NamedTuple):
    context: Context
    model_failure: ModelError | None
    """Why only keywords were used, if they were."""


def prompt_context(
    core: Core,
    prompt: str,
    prefixes: Sequence[str],
    chat_id: str,
    *,
    deadline: float,
    keywords_only: bool = False,
    message_threshold: float = MESSAGE_THRESHOLD,
) -> PromptContext:
    """Recall what is relevant to a prompt, by `deadline` on the clock `time.monotonic`."""
    prompt = _gist(prompt)
    options: RecallOptions = {"prefix": prefixes, "mode": "keyword" if keywords_only else "hybrid"}
    if _is_short_command(prompt):
        options["kind"] = "memory"
    with core.reading() as (tx, space):
        conditions = (WORTH_SHOWING, *_outside_context_window(tx, space, chat_id))
    request = replace(recall_request(prompt, options), extra_conditions=conditions)
    has_identifier = bool(identifiers(prompt))

    def discount(hit: RankedRecord) -> float:
        is_trusted = hit.record.kind != "message" or (hit.is_exact_match and has_identifier)
        return 1.0 if is_trusted else message_threshold

    embedder = DeadlineEmbedder(core.embedding, deadline)
    open_source = partial(open_with_deadline, core, deadline)
    pipeline = Pipeline(core, open_source, embedder, lazy_reranker(None))
    context = build_context(pipeline, request, max_tokens=_MAX_TOKENS, discount=discount)
    return PromptContext(context, embedder.failure)


def _gist(prompt: str) -> str:
    """Shorten a long prompt. Most of one is pasted, with the person's own words at its ends."""
    if len(prompt) <= 2 * _END_LENGTH:
        return prompt
    lines = prompt.strip().splitlines() or [""]
    whole = [line for line in dict.fromkeys((lines[0], lines[-1])) if len(line) <= _END_LENGTH]
    if len(query_terms(ends := "\n".join(whole))) > _MAX_TERMS_OF_A_COMMAND:
        return ends
    return f"{prompt[:_END_LENGTH]}\n{prompt[-_END_LENGTH:]}"


def _is_short_command(prompt: str) -> bool:
    is_brief = len(query_terms(prompt)) <= _MAX_TERMS_OF_A_COMMAND
    return is_brief and not (_QUESTION.search(prompt) or identifiers(prompt))


def _outside_context_window(tx: Transaction, space: Space, chat_id: str) -> Iterator[Sql]:
    """Exclude this chat's messages since its last compaction, which the agent can still see."""
    for name in sessions_of_chat(tx, space, chat_id):
        if session := find_session(tx, space, name):
            snapshots = all_of(in_session(space, name, "snapshot"), Scope().current())
            last = first_record(tx, snapshots, "r.position DESC")
            yield Sql(
                "r.session != ? OR r.kind != 'message' OR r.valid_from < ?",
                (session.key, last.valid_from if last else 0),
            )
