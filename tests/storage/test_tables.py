"""Records and sessions read back as they were written, on both databases."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from harkback import NotFoundError, Store
from tests.support import WordEmbedder, texts


def test_a_record_reads_back_whole_after_reopening(location):
    when = datetime(2024, 5, 1, 9, 30, 0, 123456, timezone(timedelta(hours=5, minutes=30)))
    text = " \ufeffline one\r\nNUL \0 and 🎉\u2028\t"
    with Store(location, embedder=WordEmbedder()) as store:
        written = store.session("a/b").add(
            text,
            role="assistant",
            author="Åsa",
            at=when,
            tags=["x", "x", "y"],
            metadata={"k": (1,)},
        )
        memory = store.remember("likes tea", session="a/b", type="preference")
    with Store(location) as store:
        (read,) = store.session("a/b").messages()
        assert read == written == store.get(written.id)
        assert (read.text, read.role, read.author, read.at) == (text, "assistant", "Åsa", when)
        assert (read.kind, read.tags, read.metadata) == ("message", ["x", "y"], {"k": [1]})
        assert (store.get(memory.id).kind, store.get(memory.id).type) == ("memory", "preference")
        with pytest.raises(NotFoundError):
            store.get("0" * 16)


def test_messages_keep_the_order_written_whatever_their_times(store):
    chat = store.session("s")
    chat.add("first", at="2030-01-01")
    chat.add_many([{"text": "second", "at": "2020-01-01"}, {"text": "second"}])
    assert texts(chat.messages()) == ["first", "second", "second"]


def test_a_naive_time_is_utc(store):
    assert store.session("s").add("x", at=datetime(2024, 5, 1, 9)).at == datetime(
        2024, 5, 1, 9, tzinfo=UTC
    )


def test_a_session_exists_from_its_first_write(store):
    chat = store.session("s")
    assert (chat.messages(), chat.add_many([]), store.stats().sessions) == ([], [], 0)
    chat.add("hello")
    assert store.stats().sessions == 1
