"""One script, run against mem0 itself and against the adapter, in the spelling of the mem0 that is
installed. Every result must be equal, except those in DIFFERENCES."""

import json
import os
import re
import sys
from importlib.metadata import version

import pytest

from harkback import import_transcripts
from harkback.interfaces.mem0 import Memory
from tests.support import WordEmbedder
from tests.support.mem0 import keep, texts

pytestmark = [
    pytest.mark.mem0,
    pytest.mark.sqlite_only,
    pytest.mark.local,
    pytest.mark.filterwarnings("ignore"),  # Those of mem0's dependencies.
]

UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[45][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00")
TEA, CELLO, PORTO, BOB = "Likes green tea", "Plays the cello", "Moving to Porto", "Bob likes tea"
FILTERS = {
    "equal": {"topic": "Drinks"},
    "element": {"tags": "hot"},
    "list": {"topic": ["Drinks", "music"]},
    "eq": {"price": {"eq": 5}},
    "ne": {"topic": {"ne": "music"}},
    "range": {"price": {"gt": 5, "lte": 900}},
    "lt": {"price": {"lt": 900}},
    "in": {"topic": {"in": ["music", "sport"]}},
    "nin": {"topic": {"nin": ["music"]}},
    "contains": {"topic": {"contains": "Drinks"}},
    "nested": {"geo.country": "PT"},
    "role": {"role": "assistant"},
    "created_at": {"created_at": {"lt": "2021-01-01T00:00:00Z"}},
    "AND": {"AND": [{"price": {"gte": 5}}, {"topic": "music"}]},
    "OR": {"OR": [{"topic": "music"}, {"price": 5}]},
    "NOT": {"NOT": [{"topic": "music"}, {"price": 5}]},
    "OR with another user": {"OR": [{"user_id": "bob"}, {"topic": "music"}]},
    "AND with another user": {"AND": [{"user_id": "bob"}]},
    "wildcard": {"topic": "*"},
    "icontains": {"topic": {"icontains": "RINK"}},
    "unknown operator": {"price": {"near": 5}},
}

# For each step: what mem0 gives, and what the adapter gives.
DIFFERENCES = {
    # A scope id is never overridden, and is never a wildcard.
    "filter AND with another user": ([BOB], []),
    "user *": (sorted([TEA, CELLO, PORTO, BOB]), []),
    # The adapter does what mem0 documents. Its default vector store does not.
    "filter wildcard": (sorted([TEA, CELLO, PORTO]), sorted([TEA, CELLO])),
    "filter icontains": ([], [TEA]),
    "blank message": ([" "], []),
    "history after reset": ([], ["ADD", "DELETE"]),
}
DIFFERENCES_FROM_2 = {
    # The adapter also takes what only mem0 1, or mem0's hosted service, does.
    "id with a space": ("ValueError", ["Spaced"]),
    "id as a keyword": ("ValueError", [BOB]),
    "timestamp": ("ValueError", "2020-09-13T12:26:40+00:00"),
}
DIFFERENCES_FROM_1 = {
    # Where the two versions disagree, the adapter follows mem0 2.
    "metadata after update": (
        {"cups": 2},
        {"topic": "Drinks", "price": 5, "tags": ["hot"], "cups": 2},
    ),
    "owner after update": ("bob", "alice"),
    "owner from metadata": ("intruder", None),
    "padded id": ([], [BOB]),
    "no id to search": ("VALIDATION_001", "ValueError"),
    "no id to list": ("VALIDATION_001", "ValueError"),
    "blank query": ("no error", "ValueError"),
    "bad threshold": ("no error", "ValueError"),
    "timestamp": ("TypeError", "2020-09-13T12:26:40+00:00"),
}


@pytest.fixture(scope="module")
def mem0(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEM0_TELEMETRY", "False")
        patch.setenv("MEM0_DIR", os.fspath(tmp_path_factory.mktemp("mem0")))
        for optional in ("spacy", "fastembed"):  # With these, it would download their models.
            patch.setitem(sys.modules, optional, None)
        yield pytest.importorskip("mem0")


@pytest.fixture
def is_first_version(mem0):
    return version("mem0ai").startswith("1.")


class Embedding:
    def embed(self, text, memory_action=None):
        return (WordEmbedder().embed_query(text) + 0.5).tolist()


@pytest.fixture
def real(mem0, tmp_path):
    # Its OpenAI clients want a key to be made. Both are replaced before any call.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    qdrant = {"path": str(tmp_path / "qdrant"), "embedding_model_dims": 128}
    memory = mem0.Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "history_db_path": str(tmp_path / "history.db"),
            "embedder": unused,
            "llm": unused,
        }
    )
    memory.embedding_model, memory.llm = Embedding(), None
    yield memory
    memory.vector_store.client.close()
    memory.db.close()


def spelling(is_first_version):
    def scoped(filters=None, count=None, **ids):
        if is_first_version:
            return {**ids, "filters": filters} | ({"limit": count} if count else {})
        return {"filters": {**ids, **(filters or {})}} | ({"top_k": count} if count else {})

    return scoped


def masked(value):
    """Replace what differs from run to run, if it has the right form."""
    if isinstance(value, dict):
        is_score = isinstance(value.get("score"), float) and 0 <= value["score"] <= 1
        return {k: masked(v) for k, v in value.items()} | ({"score": "SCORE"} if is_score else {})
    if isinstance(value, list):
        return [masked(each) for each in value]
    return TIME.sub("TIME", UUID.sub("UUID", value)) if isinstance(value, str) else value


def by_text(result):
    return sorted(result["results"], key=lambda item: item["memory"])


def script(m, is_first_version):
    seen, scoped = {}, spelling(is_first_version)

    def step(name, call):
        try:
            seen[name] = masked(call())
        except Exception as error:
            kind = type(error).__name__
            is_value_error = isinstance(error, ValueError) and kind != "ValidationError"
            seen[name] = "ValueError" if is_value_error else getattr(error, "error_code", kind)

    about_tea = {"topic": "Drinks", "price": 5, "tags": ["hot"]}
    tea = keep(m, TEA, user_id="alice", metadata=about_tea)
    about = {"topic": "music", "price": 900, "created_at": "2020-01-02T03:04:05+00:00"}
    cello = keep(m, CELLO, user_id="alice", agent_id="tutor", metadata=about)
    chat = [
        {"role": "system", "content": "Be brief"},
        {"role": "assistant", "content": PORTO, "name": "guide"},
    ]
    geo = {"geo": {"country": "PT"}}
    step("add", lambda: m.add(chat, user_id="alice", run_id="r1", metadata=geo, infer=False))
    bob = keep(m, BOB, user_id="bob", agent_id="tutor")

    step("get", lambda: [m.get(tea), m.get(cello), m.get(bob)])
    step("get unknown", lambda: m.get("00000000-0000-4000-8000-000000000001"))
    step("get_all", lambda: by_text(m.get_all(**scoped(user_id="alice"))))
    step("count", lambda: len(m.get_all(**scoped(user_id="alice", count=2))["results"]))
    step("by agent", lambda: texts(m.get_all(**scoped(agent_id="tutor"))))
    step("by run", lambda: texts(m.get_all(**scoped(run_id="r1"))))
    step("by two", lambda: texts(m.get_all(**scoped(user_id="bob", agent_id="tutor"))))
    step("user as agent", lambda: m.get_all(**scoped(agent_id="alice")))
    step("user *", lambda: texts(m.get_all(**scoped(user_id="*"))))
    step("padded id", lambda: texts(m.get_all(**scoped(user_id=" bob "))))
    step("id as a keyword", lambda: texts(m.get_all(user_id="bob")))
    step("search", lambda: m.search("green tea", **scoped(user_id="alice", count=1)))
    for name, filters in FILTERS.items():
        given = scoped(filters, user_id="alice")
        step(f"filter {name}", lambda g=given: texts(m.search("tea cello Porto Bob", **g)))

    step("no id to add", lambda: m.add("x", infer=False))
    step("bad messages", lambda: m.add(5, user_id="alice", infer=False))
    step("bad memory_type", lambda: m.add("x", user_id="alice", memory_type="x", infer=False))
    step("no id to search", lambda: m.search("tea"))
    step("no id to list", lambda: m.get_all())
    step("no id to delete_all", lambda: m.delete_all())
    step("blank query", lambda: m.search(" ", **scoped(user_id="alice")) and "no error")
    step("bad threshold", lambda: m.search("a", threshold=2, **scoped(run_id="r")) and "no error")
    step("update unknown", lambda: m.update("00000000-0000-4000-8000-000000000001", "x"))
    step("delete unknown", lambda: m.delete("00000000-0000-4000-8000-000000000001"))

    step("twice", lambda: len({keep(m, "Again", user_id="carol") for _ in range(2)}))
    step("blank message", lambda: texts(m.add(" ", user_id="dan", infer=False)))
    step("id with a space", lambda: texts(m.add("Spaced", user_id="Mary Ann", infer=False)))
    step("timestamp", lambda: m.get(keep(m, "x", run_id="t", timestamp=16 * 10**8))["created_at"])
    sneaky = keep(m, "Sneaky", user_id="erin", metadata={"agent_id": "intruder"})
    step("owner from metadata", lambda: m.get(sneaky).get("agent_id"))

    step("update", lambda: m.update(tea, data="Likes black tea", metadata={"cups": 2}))
    step("metadata after update", lambda: m.get(tea)["metadata"])
    m.update(tea, "Likes white tea", metadata={"user_id": "bob"})
    step("owner after update", lambda: m.get(tea)["user_id"])
    step("delete", lambda: m.delete(tea))
    step("after delete", lambda: [m.get(tea), m.history(tea)])
    step("delete again", lambda: m.delete(tea))
    step("history unknown", lambda: m.history("00000000-0000-4000-8000-000000000001"))

    if not is_first_version:
        old = keep(m, "Old coupon", user_id="fay", expiration_date="2001-02-03")
        keep(m, "New coupon", user_id="fay", expiration_date="2999-01-01")
        fay = scoped(user_id="fay")
        step("expiry", lambda: [m.get_all(**fay), texts(m.search("coupon", **fay)), m.get(old)])
        step("expired listed", lambda: texts(m.get_all(show_expired=True, **fay)))
        step("expired found", lambda: texts(m.search("coupon", show_expired=True, **fay)))
        step("expiry cleared", lambda: [m.update(old, expiration_date=None), m.get(old)])
        step("bad expiry", lambda: keep(m, "x", user_id="fay", expiration_date="soon"))
        step("nothing to update", lambda: m.update(old))
        parts = [{"type": "text", "text": "One"}, {"type": "text", "text": "two"}]
        message = {"role": "user", "content": parts}
        step("parts", lambda: m.add(message, user_id="gil", infer=False))

    step("delete_all", lambda: m.delete_all(user_id="alice", agent_id="tutor"))
    step(
        "after delete_all", lambda: [m.history(cello), texts(m.get_all(**scoped(agent_id="tutor")))]
    )
    step("reset", lambda: m.reset())
    step("get after reset", lambda: m.get(bob))
    step("history after reset", lambda: [event["event"] for event in m.history(bob)])
    return seen


def test_the_same_script_gives_the_same_results(real, store, is_first_version):
    theirs, ours = script(real, is_first_version), script(Memory(store), is_first_version)
    listed = DIFFERENCES | (DIFFERENCES_FROM_1 if is_first_version else DIFFERENCES_FROM_2)
    results = {name: (theirs[name], ours[name]) for name in theirs}
    assert {name: results.pop(name) for name in listed} == listed
    differing = [f"{name}:\n{a}\n{b}" for name, (a, b) in results.items() if a != b]
    assert not differing, "\n".join(differing)


@pytest.mark.parametrize("runs", [[[0, 1]], [[0], [1]], [[1], [0]]], ids=str)
def test_what_mem0_wrote_reads_the_same_once_imported(
    real, store, tmp_path, runs, is_first_version
):
    expiry = {} if is_first_version else {"expiration_date": "2999-01-01"}
    tea = keep(real, TEA, user_id="alice", metadata={"geo": {"country": "PT"}}, **expiry)
    real.update(tea, "Likes black tea")
    real.update(tea, "Likes white tea", metadata={"cups": 2})
    named = {"role": "assistant", "content": CELLO, "name": "guide"}
    cello = keep(real, named, user_id="a/b", agent_id="tutor", run_id="..")
    gone = keep(real, PORTO, user_id="alice")
    real.delete(gone)
    everyone = spelling(is_first_version)(user_id="*", count=1000)
    (tmp_path / "all.json").write_text(json.dumps(real.get_all(**everyone)))

    files = [tmp_path / "all.json", tmp_path / "history.db"]
    for run in runs:
        assert not import_transcripts(store, [files[number] for number in run]).errors

    memory = Memory(store)
    for id in (tea, cello, gone):
        assert memory.get(id) == real.get(id)
        ours, theirs = ([e | {"id": None} for e in m.history(id)] for m in (memory, real))
        assert ours == theirs
    assert texts(memory.search("tea", user_id="alice")) == ["Likes white tea"]
