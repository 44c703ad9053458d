"""Bad input gets one clear error, and nothing is half written."""

from datetime import datetime, timedelta, timezone

import pytest

from harkback import InvalidInputError, Ranking, Store
from harkback.core import validation


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def circular():
    value = {}
    value["self"] = value["again"] = value
    return value


BAD_MESSAGES = [
    ({"text": ""}, "blank"),
    ({"text": " \n\t"}, "blank"),
    ({"text": None}, "string"),
    ({"text": b"bytes"}, "string"),
    ({"text": "half a pair \ud83d"}, "character 12 is a lone surrogate"),
    ({"text": "x" * (validation.MAX_TEXT_LENGTH + 1)}, "10,000,000"),
    ({"role": "robot"}, "user, assistant, system, tool"),
    ({"author": "two\nlines"}, "control character"),
    ({"at": "last Tuesday"}, "ISO 8601"),
    ({"at": 1_700_000_000}, "ISO 8601"),
    ({"at": datetime.min.replace(tzinfo=timezone(timedelta(hours=5)))}, "not a time"),
    ({"tags": [1]}, "string"),
    ({"metadata": ["list"]}, "dictionary"),
    ({"metadata": {1: "x"}}, "key"),
    ({"metadata": {"x": float("nan")}}, "finite"),
    ({"metadata": {"x": 10**5000}}, "finite"),
    ({"metadata": {"x": {1, 2}}}, "set"),
    ({"metadata": {"x": "\udc00"}}, "surrogate"),
    ({"metadata": nested(validation.MAX_JSON_DEPTH + 1)}, "nested"),
    ({"metadata": circular()}, "nested"),
    ({"metadata": {"x": "x" * 1_000_001}}, "1,000,000"),
]


@pytest.mark.parametrize(("fields", "says"), BAD_MESSAGES, ids=range(len(BAD_MESSAGES)))
def test_a_bad_message_is_refused_with_its_whole_batch(store, fields, says):
    chat, bad = store.session("s"), {"text": "fine"} | fields
    with pytest.raises(InvalidInputError, match=says) as refusal:
        chat.add(**bad)
    assert len(str(refusal.value)) < 300
    with pytest.raises(InvalidInputError, match=rf"messages\[1\].*{says}"):
        chat.add_many([{"text": "good"}, bad])
    assert (store.stats().sessions, store.stats().chunks) == (0, 0)


@pytest.mark.parametrize("messages", ["text", {"text": "x"}, None, ["text"], [{"contnet": "x"}]])
def test_add_many_takes_a_list_of_messages(store, messages):
    with pytest.raises(InvalidInputError, match="text"):
        store.session("s").add_many(messages)


@pytest.mark.parametrize("name", ["prefix", "kind", "role", "author", "type", "tags"])
def test_an_empty_list_never_widens_a_recall(store, name):
    with pytest.raises(InvalidInputError, match=f"{name} is an empty list"):
        store.recall("kettle", **{name: []})


def test_values_at_the_limits_are_kept(store):
    metadata = nested(validation.MAX_JSON_DEPTH)
    written = store.session("s" * 1000).add("x", metadata=metadata, at="0001-01-01")
    assert (store.get(written.id).metadata, store.get(written.id).at.year) == (metadata, 1)
    query = " ".join(f"w{n}" for n in range(3500)) + " x"
    prefixes = ["s" * 1000, *map(str, range(validation.MAX_LIST_LENGTH - 1))]
    assert store.recall(query, k=validation.MAX_K, prefix=prefixes) == [written]


@pytest.mark.parametrize(
    "name", ["", " ", "/", "/a", "a//b", "a/../b", ".", "a\0b", "a\nb", "x" * 1001, 7]
)
def test_odd_session_names_are_refused_everywhere(store, name):
    for call in (
        lambda: store.session(name),
        lambda: store.remember("x", session=name),
        lambda: store.recall("x", session=name),
        lambda: store.recall("x", prefix=name),
        lambda: store.recall("x", prefix=["fine", name]),
    ):
        with pytest.raises(InvalidInputError, match=r"session|prefix"):
            call()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"query": "  "}, "blank"),
        ({"query": "x" * 20_001}, "20,000"),
        ({"k": 0}, "1 to 1,000"),
        ({"k": 1001}, "1 to 1,000"),
        ({"k": 2.5}, "whole number"),
        ({"k": True}, "whole number"),
        ({"mode": "fuzzy"}, "hybrid, keyword, vector"),
        ({"prefix": []}, "empty"),
        ({"kind": "messages"}, "message, memory"),
        ({"since": "2025-01-02", "until": "2025-01-01"}, "after"),
        ({"now": "soon"}, "ISO 8601"),
        ({"ranking": "plain"}, "Ranking"),
        ({"prefx": "alice"}, "no argument 'prefx'"),
    ],
)
def test_bad_recall_arguments_are_refused(store, arguments, says):
    with pytest.raises(InvalidInputError, match=says):
        store.recall(**{"query": "x"} | arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"space": ""},
        {"index": "faiss"},
        {"embedder": "no such model"},
        {"embedder": object()},
        {"reranker": 3},
        {"location": ""},
        {"location": None},
        {"location": "mysql://user:secret@host.invalid/db"},
    ],
)
def test_bad_store_arguments_create_nothing(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError) as refusal:
        Store(**{"location": "store"} | arguments)
    assert "secret" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("settings", [{"fusion": "sum"}, {"dates": "off"}])
def test_bad_ranking_settings_are_refused(settings):
    with pytest.raises(InvalidInputError, match=next(iter(settings))):
        Ranking(**settings)
