"""What is particular to a RemoteStore: tokens, redaction, processes, and what it cannot do."""

import asyncio
import inspect
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harkback import (
    AccessDeniedError,
    AsyncRemoteStore,
    InvalidInputError,
    MemoryTools,
    NotFoundError,
    RemoteStore,
    Store,
    import_transcripts,
)
from harkback.interfaces.anthropic_memory import HarkbackMemoryTool
from harkback.interfaces.http.routes import OPERATIONS
from harkback.interfaces.langgraph import HarkbackStore
from harkback.interfaces.mem0 import Memory
from harkback.interfaces.remote.routing import call
from tests.support import output_of, python, texts
from tests.support.learning import held, learn
from tests.support.stores import exported
from tests.support.transcripts import ClaudeLog

KEY = "sk-ant-api03-" + "aB3dE6" * 12


@pytest.fixture
def ann(service, space, library):
    """A store whose token reaches only `ann`, in a space that Bob uses too."""
    library.session("bob/chat").add("I live in Oslo")
    with RemoteStore(service.server.url, token=service.token(space, prefix="ann")) as store:
        yield store


def test_every_method_has_the_stores_signature(remote, library):
    def signatures(handle):
        methods = inspect.getmembers(type(handle), inspect.isfunction)
        return {n: inspect.signature(m).parameters for n, m in methods if not n.startswith("_")}

    def handles(store):
        parts = (store.session("chat").files.as_of("2025-01-01"), store.sessions, store.memories)
        own = [part for name, part in vars(store.session("chat")).items() if name[0] != "_"]
        return [store, store.session("chat"), *parts, *own]

    for far, near in zip(handles(remote), handles(library), strict=True):
        assert signatures(far) == signatures(near) != {}


def test_every_method_that_is_forwarded_has_a_route(remote):
    chat = remote.session("chat")
    handles = [remote, remote.sessions, remote.memories, chat, chat.files.as_of("2025-01-01")]
    handles += [part for name, part in vars(chat).items() if name[0] != "_"]
    methods = [method for handle in handles for method in vars(type(handle)).values()]
    forwarded = [method for method in methods if hasattr(method, "__wrapped__")]
    sends = [inspect.getclosurevars(method).nonlocals["send"] for method in forwarded]
    paths = {inspect.getclosurevars(send).nonlocals["path"] for send in sends}
    assert len(paths) > 60
    assert paths <= OPERATIONS.keys()


def test_results_equal_the_stores_own(remote, library):
    remote.session("ann/trip").add_many(
        [{"role": "user", "content": "I live in Porto"}, {"role": "assistant", "content": "Nice"}]
    )
    saved = remote.remember("Likes rye bread", session="ann", metadata={"n": 2**70, "x": 0.1})
    now = {"now": "2030-01-01"}
    for read in (
        lambda store: store.get(saved.id),
        lambda store: store.recall("bread in Porto", explain=True, **now),
        lambda store: store.context("rye bread", **now).to_dict(),
        lambda store: store.profile(prefix="ann").to_dict(),
        lambda store: store.why("bread", saved.id, **now),
        lambda store: store.sessions.search("Porto"),
        lambda store: store.records(where={}),
        lambda store: store.records(where={"n": {"$in": {2**70}}}),
        lambda store: store.session("ann/trip").window().to_openai(),
    ):
        assert read(remote) == read(library)
        assert type(read(remote)) is type(read(library))


def test_a_bound_token_sees_and_writes_only_under_its_prefix(ann, library):
    assert (ann.prefix, ann.rights) == ("ann", ["read", "write"])
    assert ann.remember("I live in Porto").session == "ann"
    assert texts(ann.recall("Where do I live?")) == ["I live in Porto"]
    with pytest.raises(NotFoundError):
        ann.get(library.session("bob/chat").messages()[0].id)
    for refused in (
        lambda: ann.session("bob/chat").add("Hello"),
        lambda: ann.recall("live", prefix="bob"),
        lambda: ann.plan_erase(prefix="ann"),
        lambda: ann.tokens.create(),
        lambda: learn(ann, "bob"),
        lambda: Memory(ann).add("Hello", user_id="bob", infer=False),
    ):
        with pytest.raises(AccessDeniedError):
            refused()


def test_tools_and_learning_work_within_a_bound_token(ann, library):
    ann.session("ann/chat").add("I live in Porto")
    learn(ann, "ann")
    assert held(library, "ann") == ["Lives in Porto"]
    tools = MemoryTools(ann, prefix=None)
    assert not tools.call("remember", {"text": "Likes rye bread"}).is_error
    found = tools.call("recall", {"query": "rye bread, or live in Oslo"}).text
    assert "rye" in found
    assert "Oslo" not in found


def test_an_administrator_makes_and_revokes_tokens(service, remote):
    made = remote.tokens.create(name="Ann's phone", prefix="ann", rights="read")
    with RemoteStore(service.server.url, token=made.token) as phone:
        assert (phone.space, phone.prefix, phone.rights) == (remote.space, "ann", ["read"])
        assert [each.name for each in remote.tokens.list(prefix="ann")] == ["Ann's phone"]
        assert remote.tokens.revoke(made.id).revoked_at
        with pytest.raises(AccessDeniedError, match="revoked"):
            phone.recall("anything")
    assert made.token not in repr(made)
    assert remote.tokens.revoke(f"Bearer {made.token}").id == made.id


def test_a_read_token_reads_an_item_that_it_cannot_refresh(service, space, remote):
    HarkbackStore(remote).put(("ann",), "seat", {"text": "Window"}, ttl=60)
    remote.memories.update(remote.records()[0].id, expires_at="10m")
    with RemoteStore(service.server.url, token=service.token(space, rights="read")) as reader:
        assert HarkbackStore(reader).get(("ann",), "seat", refresh_ttl=True).value["text"]


def test_a_turn_that_is_too_large_to_send_costs_only_itself(remote, tmp_path):
    for name, reply in (("a", "Hi"), ("big", "x" * 17_000_000), ("c", "Hi")):
        log = ClaudeLog(name)
        log.exchange(f"Hello, {name}", reply)
        log.exchange(f"Bye, {name}", "Bye")
        (tmp_path / f"{name}.jsonl").write_text(log.text())
    report = import_transcripts(remote, tmp_path, redact=False)
    assert (report.added, len(report.sessions)) == (11, 3)
    assert [(Path(error.file).name, error.line) for error in report.errors] == [("big.jsonl", 2)]


def test_what_json_cannot_carry_is_bad_input(remote):
    turn = {"id": "1", "role": "user", "text": "\ud800"}
    part = {"source": "acme", "id": "chat", "file": "chat.json", "turns": [turn]}
    for refused in (
        lambda: remote.remember("Big", metadata={"n": 10**5000}),
        lambda: call(remote, "transcripts/sync", parts=[part], dry_run=True),
    ):
        with pytest.raises(InvalidInputError):
            refused()


def test_redaction_is_each_clients_own_choice(service, token, remote, library):
    with RemoteStore(service.server.url, token=token, redact=True) as careful:
        careful.remember(f"The key is {KEY}", session="careful")
        careful.session("careful").add(f"Use {KEY}")
        HarkbackMemoryTool(careful, session="careful").call(
            {"command": "create", "path": "/memories/key.md", "file_text": KEY}
        )
    remote.remember(f"The key is {KEY}", session="plain")
    kept = {record.session for record in library.records() if KEY in record.text}
    assert (len(library.records()), kept) == (4, {"plain"})


def test_concurrent_edits_of_one_file_are_all_kept(remote):
    tool = HarkbackMemoryTool(remote, session="agent")
    tool.call({"command": "create", "path": "/memories/log.md", "file_text": ""})
    insert = {"command": "insert", "path": "/memories/log.md", "insert_line": 0}
    lines = [f"line {n}" for n in range(24)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda line: tool.call(insert | {"insert_text": f"{line}\n"}), lines))
    assert sorted(remote.session("agent").files.read("log.md").splitlines()) == sorted(lines)


def test_a_callers_token_count_is_honoured(remote, library):
    library.session("chat").add_many([{"text": f"Rye bread number {n}"} for n in range(250)])
    for store in (remote, library):
        assert 0 < len(store.context("rye bread", max_tokens=300, count_tokens=len)) <= 300
    for budget in (100, 4500):
        far, near = (
            store.session("chat").window(max_tokens=budget, count_tokens=len)
            for store in (remote, library)
        )
        assert far == near


def test_what_needs_the_store_itself_says_so(remote, tmp_path):
    for refused in (lambda: remote.backup(tmp_path / "copy"), remote.check, remote.reindex):
        with pytest.raises(InvalidInputError, match="needs the store itself"):
            refused()
    with pytest.raises(InvalidInputError, match="RemoteStore"):
        Store(remote.location)
    assert not any(tmp_path.iterdir())


def test_a_client_loads_no_model_and_none_of_the_servers_packages(service, token):
    code = """
        import sys
        from harkback import RemoteStore
        from harkback.memory import hooks

        with RemoteStore(sys.argv[1], token=sys.argv[2]) as store:
            hooks.prompt_context(store, "Where is the office?", ["app"], "chat", deadline=0)
            assert "pydantic" not in sys.modules, "A hook has no time to load the route table."
            store.remember("The office is in Porto")
            assert store.recall("office") and store.context("office in Porto")
            from harkback import MemoryTools

            tools = MemoryTools(store, prefix=None)
            assert "Porto" in tools.call("recall", {"query": "office"}).text
        print(*sys.modules)
    """
    loaded = output_of(python(code, service.server.url, token)).split()
    heavy = {"onnxruntime", "tokenizers", "huggingface_hub", "torch", "lancedb"}
    assert heavy.union({"fastapi", "uvicorn", "prometheus_client"}).isdisjoint(loaded)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_processes_each_get_their_own_answers(service, token):
    code = """
        import os, sys
        from harkback import RemoteStore

        store = RemoteStore(sys.argv[1], token=sys.argv[2], retries=0, timeout=20)
        child = os.fork()
        for n in range(30):
            text = f"{child} {n}"
            assert store.session("chat").add(text).text == text
        if child:
            assert os.waitpid(child, 0)[1] == 0
            print(len(store.session("chat").messages()))
        else:
            store.close()
    """
    assert output_of(python(code, service.server.url, token)) == "60\n"


def test_the_async_twin_gives_the_same_results_and_errors(service, token, library):
    async def use():
        async with AsyncRemoteStore(service.server.url, token=token) as store:
            chat = store.session("ann/chat")
            await asyncio.gather(*(chat.add(f"Message {n}") for n in range(20)))
            assert await chat.messages() == library.session("ann/chat").messages()
            assert len(await store.recall("message", k=20)) == 20
            assert (await store.tokens.create(prefix="ann")).prefix == "ann"
            assert (store.space, store.location) == (library.space, service.server.url)
            with pytest.raises(NotFoundError):
                await store.get("0123")
        with pytest.raises(AccessDeniedError):
            await AsyncRemoteStore(service.server.url, token="hb_wrong").stats()

    asyncio.run(use())


def test_an_export_is_the_stores_own_whatever_its_lines_hold(remote, library):
    remote.remember("a\u2028b\x85c\rd é" * 3, metadata={"bulk": "é" * 900_000})
    remote.remember("Long", metadata={"bulk": "x" * 999_000}, title="t" * 100, tags="a")
    remote.session("chat").add("word " * 12_000, metadata={"bulk": "x" * 999_000})
    assert exported(remote) == exported(library)
