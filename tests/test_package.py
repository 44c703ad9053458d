import ast
import builtins
import re

import harkback
from tests.support import ROOT, output_of, python

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
BUILTIN_METHOD = re.compile(rf" def ({'|'.join(n for n in dir(builtins) if n[0] != '_')})\(")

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


def shadowed_names(source):
    """Yield the names in methods' annotations that their class also gives to a method."""
    for node in ast.parse(source).body:
        body = node.body if isinstance(node, ast.ClassDef) else []
        methods = [each for each in body if isinstance(each, FUNCTIONS)]
        hints = [each.returns for each in methods]
        hints += [getattr(n, "annotation", None) for each in methods for n in ast.walk(each.args)]
        used = (
            n for hint in filter(None, hints) for n in ast.walk(hint) if isinstance(n, ast.Name)
        )
        yield from (name for name in used if name.id in {each.name for each in methods})


def test_annotations_mean_the_same_in_python_3_14():
    """It reads them lazily, so in a class with a method `list`, `list[int]` is that method's."""
    assert len(list(shadowed_names("class A:\n def list(self) -> list[int]: ..."))) == 1
    found = [
        f"{path.name}:{name.lineno}: write builtins.{name.id}"
        for path in (ROOT / "harkback").rglob("*.py")
        if BUILTIN_METHOD.search(source := path.read_text(encoding="utf-8"))
        for name in shadowed_names(source)
    ]
    assert found == []
