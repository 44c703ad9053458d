import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harkback import ConflictError, InvalidInputError, NotFoundError, Store
from tests.support import WordEmbedder


@pytest.fixture
def files(store):
    return store.session("s").files


def test_any_text_reads_back_exactly_and_checks_clean(store, files):
    @given(st.text())
    @example("")
    @example("\ufeff \r\n\x00e\u0301 C++ a#b ©\u2028")
    def check(text):
        files.write("f", text, defer=True)
        assert files.read("f") == text

    check()
    assert store.check().problems == []


def test_writes_return_rising_change_numbers_and_keep_a_given_date(files):
    changes = [files.write("a", "one", at="2020-02-02"), files.write("b", "one")]
    undated = files.get("b").at
    changes += [files.edit(path, "one", "two") for path in "ab"]
    assert changes == sorted(set(changes))
    assert files.get("a").at == datetime(2020, 2, 2, tzinfo=UTC)
    assert files.get("b").at > undated


@pytest.mark.parametrize(
    ("old", "error", "complaint"),
    [
        ("missing", ConflictError, "There is no 'missing'"),
        ("x", ConflictError, "lines 1 and 3"),
        ("aa", ConflictError, "more than one"),
        ("", InvalidInputError, "old is empty"),
    ],
)
def test_an_edit_needs_exactly_one_occurrence(store, files, old, error, complaint):
    files.write("f", "x\naaa\nx")
    with pytest.raises(error, match=complaint):
        files.edit("f", old, "new")
    assert [v.record.text for v in store.history(files.get("f").id)] == ["x\naaa\nx"]


def test_concurrent_edits_are_all_kept(files):
    files.write("f", " ".join(f"<{n}>" for n in range(12)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: files.edit("f", f"<{n}>", f"[{n}]"), range(12)))
    assert files.read("f") == " ".join(f"[{n}]" for n in range(12))


def test_an_edit_embeds_only_the_chunks_that_it_changed(location):
    embedder = WordEmbedder()
    with Store(location, embedder=embedder) as store:
        files = store.session("s").files
        files.write("f", "\n\n".join(f"Part {n}. " + "word " * 60 for n in range(20)) + "cat")
        chunks = len(embedder.embedded)
        files.edit("f", "cat", "dog")
        assert (chunks > 5, len(embedder.embedded) - chunks) == (True, 1)
        assert (store.stats().vectors, store.stats().pending_vectors) == (2 * chunks, 0)


def test_ls_and_forget_take_whole_segments(store, files):
    for path in ("/a/x", "a/y/z", "a2", "a_", "%"):
        files.write(path, "text")
    store.session("s").add("a message")
    assert files.ls() == files.ls("/") == ["%", "a/x", "a/y/z", "a2", "a_"]
    assert files.ls("a/") == ["a/x", "a/y/z"]
    assert files.forget("a").records == 2
    assert files.forget(dry_run=True).records == 3
    assert files.forget("%").records == 1
    assert files.ls() == ["a2", "a_"]
    assert files.forget().kinds == {"file": 2}
    assert len(store.session("s").messages()) == 1


def test_no_path_or_session_name_reaches_another_sessions_files(any_store):
    places = [("a", "b/c"), ("a/b", "c"), ("a_b", "c"), ("%", "c"), ("A", "b/c"), ("a'--", "c")]
    for session, path in places:
        any_store.session(session).files.write(path, f"secret of {session}")
    any_store.session("a").add("a secret message")
    for session, path in places:
        files = any_store.session(session).files
        assert (files.ls(), files.read(path)) == ([path], f"secret of {session}")
        assert [(hit.session, hit.key) for hit in files.grep("secret")] == [(session, path)]
    for path in ("../a/b/c", "b/../c", "", "/", "b//c", "c\0", None):
        with pytest.raises(InvalidInputError):
            any_store.session("a").files.read(path)
    with pytest.raises(InvalidInputError):
        any_store.session("a").files.forget("")
    any_store.session("a").files.forget()
    assert any_store.session("a/b").files.ls() == ["c"]


def test_the_past_is_right_under_a_clock_that_steps_back(any_store):
    files, marks = any_store.session("s").files, [any_store.mark()]
    for hours, text in enumerate(["red kite", "green kite", "blue kite"]):
        stepped_back = time.time_ns() - hours * 3600 * 10**9
        with mock.patch(
            "harkback.storage.tables.spaces.time", time_ns=lambda now=stepped_back: now
        ):
            files.write("f", text)
            marks.append(any_store.mark())
    assert files.as_of(marks[0]).ls() == []
    with pytest.raises(NotFoundError):
        files.as_of(marks[0]).read("f")
    for mark, text in zip(marks[1:], ["red kite", "green kite", "blue kite"], strict=True):
        assert files.as_of(mark).read("f") == text
        assert [hit.text for hit in files.as_of(mark).grep("kite")] == [text]
    assert not hasattr(files.as_of(marks[1]), "write")


def test_restoring_a_path_that_was_written_again_gives_history(store, files):
    files.write("f", "first")
    then = store.mark()
    receipt = files.forget("f")
    files.write("f", "second")
    assert files.as_of(then).ls() == []
    assert "history only" in store.restore(receipt=receipt.id).notes[0]
    assert (files.ls(), files.read("f"), files.as_of(then).read("f")) == (["f"], "second", "first")
