"""Harkback: memory for LLM agents. The names exported here are its whole public interface."""

import importlib
from typing import TYPE_CHECKING

from harkback.core.kinds import Answer, Delegation, Memory, Message, Remembered, Snapshot, TraceStep
from harkback.core.results import Imported, Record, Stats, Version
from harkback.errors import (
    AccessDeniedError,
    ConflictError,
    EmbedderMismatchError,
    HarkbackError,
    InvalidInputError,
    ModelError,
    NotFoundError,
    StoreBusyError,
    StoreError,
)
from harkback.memory.deleting.receipts import AuditEntry, ErasePlan, Receipt
from harkback.memory.kinds.qa import QAHistory
from harkback.memory.kinds.tools import ToolCall
from harkback.memory.kinds.window import Window
from harkback.memory.learning.report import Learned, Refusal
from harkback.memory.maintenance.check import CheckReport, Problem
from harkback.memory.session import Session
from harkback.memory.sessions.info import Counts, SessionInfo
from harkback.memory.sessions.search import SessionHit, SessionHits
from harkback.memory.store import Store
from harkback.models.openai_embedder import OpenAIEmbedder
from harkback.models.protocols import Embedder, Reranker
from harkback.retrieval.context.block import Context
from harkback.retrieval.context.profile import Profile, ProfileLine
from harkback.retrieval.diagnosis import Diagnosis
from harkback.retrieval.request import Ranking
from harkback.retrieval.results import Explanation, Hit, Hits, LegScore
from harkback.transcripts.api import ImportReport, Remark, import_transcripts
from harkback.transcripts.projects import project_prefix

# Imported when first asked for, so that they do not slow the start of every command.
_LATER = {
    "AsyncRemoteStore": "harkback.interfaces.remote.asynchronous",
    "AsyncSession": "harkback.memory.asynchronous.handles",
    "AsyncStore": "harkback.memory.asynchronous.store",
    "Evaluation": "harkback.evaluation.results",
    "MemoryTools": "harkback.interfaces.tools",
    "NewToken": "harkback.memory.access_tokens",
    "RemoteStore": "harkback.interfaces.remote.store",
    "Token": "harkback.memory.access_tokens",
    "ToolResult": "harkback.interfaces.tools",
    "evaluate": "harkback.evaluation.api",
}

if TYPE_CHECKING:
    from harkback.evaluation.api import evaluate
    from harkback.evaluation.results import Evaluation
    from harkback.interfaces.remote.asynchronous import AsyncRemoteStore
    from harkback.interfaces.remote.store import RemoteStore
    from harkback.interfaces.tools import MemoryTools, ToolResult
    from harkback.memory.access_tokens import NewToken, Token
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
    "AccessDeniedError",
    "Answer",
    "AsyncRemoteStore",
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
    "Evaluation",
    "Explanation",
    "HarkbackError",
    "Hit",
    "Hits",
    "ImportReport",
    "Imported",
    "InvalidInputError",
    "Learned",
    "LegScore",
    "Memory",
    "MemoryTools",
    "Message",
    "ModelError",
    "NewToken",
    "NotFoundError",
    "OpenAIEmbedder",
    "Problem",
    "Profile",
    "ProfileLine",
    "QAHistory",
    "Ranking",
    "Receipt",
    "Record",
    "Refusal",
    "Remark",
    "Remembered",
    "RemoteStore",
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
    "Token",
    "ToolCall",
    "ToolResult",
    "TraceStep",
    "Version",
    "Window",
    "evaluate",
    "import_transcripts",
    "project_prefix",
]
