"""Harkback: memory for LLM agents. The names exported here are its whole public interface."""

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
from harkback.models.protocols import Embedder, Reranker
from harkback.retrieval.explanation import Explanation, LegScore
from harkback.retrieval.request import Ranking
from harkback.transcripts.importing import import_transcripts
from harkback.transcripts.projects import project_prefix
from harkback.transcripts.report import ImportReport, Remark

__all__ = [
    "Answer",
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
    "Message",
    "ModelError",
    "NotFoundError",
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
    "TraceStep",
    "Version",
    "Window",
    "import_transcripts",
    "project_prefix",
]
