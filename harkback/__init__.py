"""Harkback: memory for LLM agents. The names exported here are its whole public interface."""

import importlib
from typing import TYPE_CHECKING

from harkback.errors import (
    ConflictError,
    EmbedderMismatchError,
    HarkbackError,
    InvalidInputError,
    ModelError,
    NotFoundError,
    StoreBusyError,
    StoreError,
)
from harkback.memory.context import Context
from harkback.memory.conversation.qa import QAHistory
from harkback.memory.conversation.tools import ToolCall
from harkback.memory.conversation.window import Window
from harkback.memory.deleting.receipts import AuditEntry, ErasePlan, Receipt
from harkback.memory.diagnosis import Diagnosis
from harkback.memory.hits import Hit, Hits
from harkback.memory.integrity import CheckReport, Problem
from harkback.memory.kinds import Answer, Delegation, Message, Remembered, Snapshot, TraceStep
from harkback.memory.results import Imported, Record, Stats, Version
from harkback.memory.session import Session
from harkback.memory.session_info import Counts, SessionInfo
from harkback.memory.session_search import SessionHit, SessionHits
from harkback.memory.store import Store
from harkback.models.openai_embedder import OpenAIEmbedder
from harkback.models.protocols import Embedder, Reranker
from harkback.retrieval.explanation import Explanation, LegScore
from harkback.retrieval.request import Ranking
from harkback.transcripts.importing import import_transcripts
from harkback.transcripts.projects import project_prefix
from harkback.transcripts.report import ImportReport, Remark

# Imported when first asked for, so that they do not slow the start of every command.
_LATER = {
    "AsyncSession": "harkback.memory.asynchronous.handles",
    "AsyncStore": "harkback.memory.asynchronous.store",
    "MemoryTools": "harkback.interfaces.tools",
    "ToolResult": "harkback.interfaces.tools",
}

if TYPE_CHECKING:
    from harkback.interfaces.tools import MemoryTools, ToolResult
    from harkback.memory.asynchronous.handles import AsyncSession
    from harkback.memory.asynchronous.store import AsyncStore
else:  # Hidden from type checkers, which would then accept any misspelt name.

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module 'harkback' has no attribute {name!r}")
        return getattr(importlib.import_module(_LATER[name]), name)

    def __dir__():
        return [*globals(), *_LATER]


__all__ = [
    "Answer",
    "AsyncSession",
    "AsyncStore",
    "AuditEntry",
    "CheckReport",
    "ConflictError",
    "Context",
    "Counts",
    "Delegation",
    "Diagnosis",
    "Embedder",
    "EmbedderMismatchError",
    "ErasePlan",
    "Explanation",
    "HarkbackError",
    "Hit",
    "Hits",
    "ImportReport",
    "Imported",
    "InvalidInputError",
    "LegScore",
    "MemoryTools",
    "Message",
    "ModelError",
    "NotFoundError",
    "OpenAIEmbedder",
    "Problem",
    "QAHistory",
    "Ranking",
    "Receipt",
    "Record",
    "Remark",
    "Remembered",
    "Reranker",
    "Session",
    "SessionHit",
    "SessionHits",
    "SessionInfo",
    "Snapshot",
    "Stats",
    "Store",
    "StoreBusyError",
    "StoreError",
    "ToolCall",
    "ToolResult",
    "TraceStep",
    "Version",
    "Window",
    "import_transcripts",
    "project_prefix",
]
