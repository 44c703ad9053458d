import asyncio
import io
import itertools
import json
import time
from datetime import timedelta
from typing import TypedDict

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from harkback import InvalidInputError, Store
from harkback.interfaces.langgraph import HarkbackStore
from harkback.interfaces.langgraph.names import Names, given_key, stored_key
from tests.support import WordEmbedder, snapshot, texts, wait_until

pytestmark = pytest.mark.sqlite_only

LABELS = st.sampled_from(["a", "a", "b", "a/b", "a%2Fb", "A", " ", "\n", "/", "%", "é", "a0"])
NAMESPACES = st.lists(LABELS, min_size=1, max_size=3).map(tuple)
PREFIXES = st.lists(LABELS, max_size=1).map(tuple)
PATTERNS = st.none() | st.lists(LABELS | st.just("*"), max_size=2).map(tuple)
KEYS = st.sampled_from(["k", "k", "", " ", "%FF", "x/y.z", "\t"])
LEAVES = st.sampled_from([None, True, 0, 1, 1.0, "", "red", "red tea", "1"])
JSON = LEAVES | st.lists(LEAVES, max_size=2) | st.dictionaries(st.sampled_from("xy"), LEAVES)
FIELDS = st.sampled_from(["text", "content", "topic", "role", "langgraph"])
# InMemoryStore raises if it must order a field that is missing, so `n` is always there.
VALUES = st.builds(lambda v, n: {**v, "n": n}, st.dictionaries(FIELDS, JSON), st.integers(0, 3))
EQUALITY = st.dictionaries(st.sampled_from(["$eq", "$ne"]), JSON, min_size=1, max_size=1)
ORDER = st.dictionaries(
    st.sampled_from(["$gt", "$gte", "$lt", "$lte"]), st.integers(0, 3), min_size=1, max_size=2
)
FILTERS = (
    st.none()
    | st.dictionaries(FIELDS, JSON | EQUALITY, max_size=2)
    | st.fixed_dictionaries({"n": ORDER})
)
INDEXES = st.sampled_from([None, None, False, ["text"], ["topic.x", "content[*]"]])
PUTS = st.builds(PutOp, NAMESPACES, KEYS, VALUES, INDEXES)
_runs = itertools.count()


def plain(item):
    """Return a result as text, since Python holds that 1, 1.0 and True are equal."""
    return item and (item.namespace, item.key, json.dumps(item.value, sort_keys=True))


def keys(items):
    return [item.key for item in items]


@settings(suppress_health_check=list(HealthCheck), max_examples=40)
@given(data=st.data(), first=st.lists(PUTS, min_size=3, max_size=8))
@pytest.mark.both_databases
def test_each_operation_gives_what_the_in_memory_store_gives(store, data, first):
    ours, theirs = HarkbackStore(store, prefix=f"run/{next(_runs)}"), InMemoryStore()
    written = []

    def both(method, *arguments, **options):
        return [getattr(each, method)(*arguments, **options) for each in (ours, theirs)]

    def put(op):
        both("put", op.namespace, op.key, op.value, op.index)
        written.append((op.namespace, op.key))

    for op in first:
        put(op)
    for _ in range(12):
        place = data.draw(st.sampled_from(written) | st.tuples(NAMESPACES, KEYS))
        page = {"limit": data.draw(st.integers(0, 6)), "offset": data.draw(st.integers(0, 2))}
        match data.draw(st.sampled_from(["search", "put", "delete", "batch", "query", "list"])):
            case "put":
                put(PutOp(*place, data.draw(VALUES), data.draw(INDEXES)))
            case "delete":
                both("delete", *place)
            case "batch":
                puts = [PutOp(*place, data.draw(st.none() | VALUES)) for _ in range(2)]
                got, wanted = both("batch", [puts[0], GetOp(*place), puts[1]])
                assert list(map(plain, got)) == list(map(plain, wanted))
            case "search":
                prefix, filter = data.draw(PREFIXES), data.draw(FILTERS)
                every = theirs.search(prefix, filter=filter, limit=99)
                newest = sorted(every, key=lambda item: item.updated_at, reverse=True)
                got = ours.search(prefix, filter=filter, **page)
                wanted = newest[page["offset"] :][: page["limit"]]
                assert list(map(plain, got)) == list(map(plain, wanted))
            case "query":
                options = {"query": "tea", "filter": data.draw(FILTERS), "limit": 99}
                got, wanted = both("search", data.draw(PREFIXES), **options)
                assert sorted(map(plain, got)) == sorted(map(plain, wanted))
            case "list":
                # InMemoryStore also lists namespaces that are empty, or were only looked in.
                held = InMemoryStore()
                held.batch([PutOp(i.namespace, i.key, {}) for i in theirs.search((), limit=99)])
                options = {"prefix": data.draw(PATTERNS), "suffix": data.draw(PATTERNS), **page}
                options["max_depth"] = data.draw(st.none() | st.integers(1, 2))
                assert ours.list_namespaces(**options) == held.list_namespaces(**options)
        got, wanted = both("get", *place)
        assert plain(got) == plain(wanted)


ODD = st.text(
    st.sampled_from("%2F5a/ \n\x00\u2028\xa0\ud800é") | st.characters(exclude_characters=".")
)


@settings(max_examples=150)
@given(namespace=st.lists(ODD.filter(bool), max_size=3).map(tuple), key=ODD)
def test_any_label_or_key_comes_back_and_stays_under_the_prefix(namespace, key):
    names = Names(("app/alice",))
    session = names.scope(namespace)
    assert session.split("/")[:2] == ["app", "alice"]
    assert (names.namespace(session), given_key(stored_key(key))) == (namespace, key)


PIECES = st.sampled_from(["%", "25", "%25", "%2E", "%2F", "%20", "%FF", "2E", "a", " ", "."])


@settings(max_examples=400)
@given(name=st.lists(PIECES, min_size=1, max_size=4).map("".join))
def test_names_that_look_like_escapes_come_back_on_both_sides(name):
    names = Names(())
    assert given_key(stored_key(name)) == name
    if "." not in name:
        assert names.namespace(names.scope((name,))) == (name,)
    if name.strip() not in ("", ".", ".."):
        assert (names.scope(names.namespace(name)), stored_key(given_key(name))) == (name, name)


class State(TypedDict):
    text: str


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_graph_remembers_between_runs(store, asynchronous):
    def node(state: State, runtime: Runtime):
        known = runtime.store.search(("alice",), query=state["text"], limit=1)
        runtime.store.put(("alice", "facts"), state["text"], {"data": state["text"]})
        return {"text": known[0].value["data"] if known else "nothing"}

    async def async_node(state: State, runtime: Runtime):
        known = await runtime.store.asearch(("alice",), query=state["text"], limit=1)
        await runtime.store.aput(("alice", "facts"), state["text"], {"data": state["text"]})
        return {"text": known[0].value["data"] if known else "nothing"}

    builder = StateGraph(State).add_node("node", async_node if asynchronous else node)
    graph = builder.add_edge(START, "node").compile(store=HarkbackStore(store, prefix="app"))
    invoke = (lambda state: asyncio.run(graph.ainvoke(state))) if asynchronous else graph.invoke
    answers = [invoke({"text": text})["text"] for text in ("I like tea", "I hate trains", "tea?")]
    assert answers == ["nothing", "I like tea", "I like tea"]
    assert texts(store.recall("trains", session="app/alice/facts", k=1)) == ["I hate trains"]


def test_only_the_indexed_fields_are_text(store):
    graph = HarkbackStore(store, fields=["title"])
    value = {"title": "Tides", "parts": [{"body": "ebb\nflow"}, {"body": "moon"}], "by": {"a": 1}}
    for key, index in enumerate([None, ["parts[*].body", "by"], ["$"], False, ["absent"]]):
        graph.put(("docs",), key, value, index)
        assert graph.get(("docs",), key).value == value
    assert texts(store.memories.list())[::-1] == [
        "Tides",
        "ebb\nflow\nmoon\na: 1",
        "title: Tides\nparts body: ebb\nflow\nparts body: moon\nby a: 1",
        *["(not indexed)"] * 2,
    ]
    found = graph.search(("docs",), query="moon")
    assert [item.score is None for item in found] == [False] * 3 + [True] * 2
    assert keys(found)[2:] == ["0", "4", "3"]
    pages = [graph.search(("docs",), query="moon", limit=2, offset=n) for n in (0, 2, 4)]
    assert keys(itertools.chain(*pages)) == keys(found)


@pytest.mark.parametrize("filter", [{"topic": "rare"}, {"day": {"$gt": "2025-01-01"}}])
def test_a_filter_finds_weak_matches_among_many_strong_ones(store, filter):
    graph = HarkbackStore(store, fields=["text"])
    rare = {"topic": "rare", "day": "2025-06-01"}
    graph.put(("a",), "weak", {"text": "tea is one of many drinks sold here", **rare})
    graph.put(("a",), "none", {"text": "trains", **rare})
    graph.batch([PutOp(("a",), str(n), {"text": f"tea tea {n}"}) for n in range(60)])
    (item,) = graph.search(("a",), query="tea", filter=filter, limit=1)
    assert (item.key, item.score > 0) == ("weak", True)


def test_an_item_keeps_its_history_and_deleting_only_forgets(store, tmp_path):
    graph = HarkbackStore(store)
    graph.put(("a",), "employer", {"text": "Initech"})
    first = graph.get(("a",), "employer")
    for name in ("Hooli", "Acme"):
        graph.put(("a",), "employer", {"text": name, "since": 2020})
    last = graph.get(("a",), "employer")
    assert first.updated_at == first.created_at == last.created_at < last.updated_at
    (memory,) = store.records(metadata={"since": 2020})
    assert len(store.history(memory.id)) == 3
    store.memories.update(memory.id, text="Globex")
    graph.delete(("a",), "employer")
    assert (graph.get(("a",), "employer"), graph.list_namespaces()) == (None, [])
    store.restore(memory.id)
    store.export(exported := io.StringIO())
    with Store(tmp_path / "copy", embedder=WordEmbedder()) as copy:
        copy.import_(io.StringIO(exported.getvalue()))
        assert HarkbackStore(copy).get(("a",), "employer").value == {
            "text": "Globex",
            "since": 2020,
        }


def test_an_item_expires_unless_it_is_put_again(store):
    graph = HarkbackStore(store, ttl={"default_ttl": 0.001, "refresh_on_read": False})
    graph.put(("a",), "brief", {"text": "tea"})
    graph.put(("b",), "lasting", {"text": "tea"})
    graph.put(("b",), "lasting", {"text": "tea"}, ttl=None)
    wait_until(lambda: graph.get(("a",), "brief") is None)
    assert keys(graph.search(())) == keys(graph.search((), query="tea")) == ["lasting"]
    assert graph.list_namespaces() == [("b",)]
    graph.put(("a",), "brief", {"text": "again"}, ttl=5)
    item = graph.get(("a",), "brief")
    assert item.created_at == item.updated_at


@pytest.mark.parametrize("read", [GetOp(("a",), "k"), SearchOp(("a",)), SearchOp((), query="tea")])
def test_reading_puts_off_expiry_without_a_version_for_each_read(store, read):
    graph = HarkbackStore(store)
    graph.put(("a",), "k", {"text": "tea"}, ttl=60)
    (put,) = store.memories.list()
    assert put.expires_at == put.at + timedelta(hours=1)
    time.sleep(0.002)
    graph.batch([read._replace(refresh_ttl=False)])
    assert store.memories.list() == [put]
    now = store.mark()
    for _ in range(5):
        graph.batch([read])
    (refreshed,) = store.memories.list()
    assert timedelta(minutes=60) <= refreshed.expires_at - now < timedelta(minutes=67)
    assert (refreshed.at, len(store.history(put.id))) == (put.at, 2)


def test_records_written_in_other_ways_are_items_by_their_ids(store):
    graph = HarkbackStore(store, prefix="app")
    memory = store.remember("Likes tea", session="app/alice", metadata={"topic": "drink"})
    message = store.session("app/alice/chat").add("I took the train")
    assert [(i.key, i.value) for i in graph.search(("alice",))] == [
        (memory.id, {"topic": "drink", "text": "Likes tea"})
    ]
    (item,) = graph.search(("alice",), query="train", limit=1)
    assert (item.namespace, item.key) == (("alice", "chat"), message.id)
    assert graph.get(item.namespace, item.key).value == {"text": "I took the train", "role": "user"}
    graph.put(("alice",), memory.id, {"text": "Likes coffee"})
    assert store.get(memory.id).text == "Likes coffee"
    graph.delete(item.namespace, item.key)
    assert texts(store.records()) == ["Likes coffee"]


def test_nothing_outside_the_prefix_is_reached(store):
    outside = [store.remember("secret", session=name) for name in ("alice2/a", "bob", "a")]
    graph = HarkbackStore(store, prefix="alice")
    assert graph.search(()) == graph.search((), query="secret") == graph.list_namespaces() == []
    for namespace, record in itertools.product([(), ("a",), ("/bob",)], outside):
        assert graph.get(namespace, record.id) is None
        graph.delete(namespace, record.id)
        graph.batch([PutOp(namespace, record.id, {"text": "mine"})])
    assert [store.get(record.id) for record in outside] == outside
    with pytest.raises(InvalidNamespaceError):
        graph.batch([GetOp(("..", "bob"), outside[1].id)])
    with pytest.raises(InvalidInputError, match="prefix"):
        HarkbackStore(store, prefix="")


@pytest.mark.parametrize(
    "bad",
    [
        PutOp(("a",), "k", {"when": timedelta(1)}),
        PutOp(("a",), "k", {}, ttl=-1),
        PutOp((), "k", {}),
        PutOp(("a",), "k" * 2000, {}),
        SearchOp((), {"n": {"$regex": "a"}}),
        SearchOp((), limit=-1),
        "get",
    ],
)
def test_a_batch_with_a_bad_operation_writes_nothing(store, bad):
    with pytest.raises(InvalidInputError):
        HarkbackStore(store).batch([PutOp(("a",), "good", {"text": "tea"}), bad])
    assert store.records() == []


def test_an_item_has_one_key_even_if_another_is_its_id(store):
    ours = HarkbackStore(store)
    ours.put(("a",), "seat", {"text": "Window"})
    id = store.memories.list()[0].id
    assert ours.get(("a",), id) is None
    ours.delete(("a",), id)
    assert ours.get(("a",), "seat").value == {"text": "Window"}


@pytest.mark.parametrize("index", [None, ["password"], ["text", "password"]])
def test_a_field_that_is_redacted_leaves_no_copy_in_the_text(folder, index):
    with Store(folder, embedder=WordEmbedder(), redact=True) as store:
        graph = HarkbackStore(store)
        graph.put(("a",), "db", {"text": "Staging", "password": "correcthorse"}, index)
        assert graph.get(("a",), "db").value == {"text": "Staging", "password": "[redacted secret]"}
    assert not any(b"correcthorse" in content for content in snapshot(folder).values())


@pytest.mark.parametrize("session", ["projects/next.js-5d41402a", "al@example.com", "a%20b"])
def test_a_namespace_and_key_written_in_another_way_can_be_passed_back(store, session):
    graph = HarkbackStore(store)
    store.remember("Uses pnpm", session=session, key="/wiki/caf%C3%A9")
    (namespace,) = graph.list_namespaces()
    (item,) = graph.search(namespace)
    assert graph.get(item.namespace, item.key).value == {"text": "Uses pnpm"}
    graph.put(item.namespace, item.key, {"text": "Uses bun"})
    assert [(each.session, each.text) for each in store.records()] == [(session, "Uses bun")]
    graph.delete(item.namespace, item.key)
    assert store.records() == []
