import harkback
from tests.support import output_of, python

EXPORTS = """
    Answer AuditEntry CheckReport ConflictError Context Counts Delegation Diagnosis Embedder
    EmbedderMismatchError ErasePlan Explanation HarkbackError Hit Hits Imported
    InvalidInputError LegScore Message ModelError NotFoundError Problem QAHistory Ranking
    Receipt Record Remembered Reranker Session SessionHit SessionHits SessionInfo Snapshot Stats
    Store StoreBusyError StoreError ToolCall TraceStep Version Window
    ImportReport Remark import_transcripts project_prefix
    AsyncSession AsyncStore MemoryTools OpenAIEmbedder ToolResult
    Learned Memory Profile ProfileLine Refusal
    AccessDeniedError AsyncRemoteStore NewToken RemoteStore Token
    Evaluation evaluate
"""


def test_the_export_list_is_pinned():
    assert sorted(harkback.__all__) == sorted(EXPORTS.split())
    assert all(hasattr(harkback, name) for name in harkback.__all__)


def test_every_exported_error_has_the_one_base():
    errors = [getattr(harkback, name) for name in harkback.__all__ if name.endswith("Error")]
    assert errors
    assert all(issubclass(error, harkback.HarkbackError) for error in errors)


def test_starting_the_command_imports_nothing_heavy():
    loaded = output_of(python("import sys, harkback.interfaces.cli; print(*sys.modules)")).split()
    heavy = {"lancedb", "pyarrow", "torch", "onnx", "onnxruntime", "huggingface_hub", "tokenizers"}
    heavy.add("rapidfuzz")
    assert "harkback.memory.store" in loaded
    assert heavy.isdisjoint(loaded)


def test_importing_the_package_imports_no_framework_and_not_asyncio():
    loaded = output_of(python("import sys, harkback; print(*sys.modules)")).split()
    assert {"asyncio", "openai", "anthropic", "agents", "langgraph", "mcp"}.isdisjoint(loaded)
