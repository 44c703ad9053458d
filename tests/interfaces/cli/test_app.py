"""The `harkback` command from its entry point, with the real default model."""

import contextlib
import json
import logging
import os
import subprocess
import sys
from unittest import mock

import pytest
from click.testing import CliRunner

from harkback import Store
from harkback.interfaces.cli import main
from harkback.interfaces.cli.commands import recall
from harkback.models.spec import DEFAULT_RERANKER
from tests.support import snapshot
from tests.support.homes import data_home


def harkback(*arguments, status=0, stdin=b"", cwd=".", **environment):
    """Run the command in this process. Return its output, or its errors if it must fail."""
    with (
        CliRunner().isolation(stdin, environment) as (stdout, stderr, _),
        contextlib.chdir(cwd),
        mock.patch.object(sys, "argv", ["harkback", *map(str, arguments)]),
        mock.patch.object(logging.getLogger("harkback"), "handlers", []),
    ):
        with pytest.raises(SystemExit) as ended:
            main()
        output, errors = stdout.getvalue().decode(), stderr.getvalue().decode()
    assert ended.value.code == status, errors
    assert "Traceback" not in errors
    return errors if status else output


def harkback_process(*arguments, status=0, stdin=b"", cwd=None, **environment):
    """Like `harkback`, for tests of real streams and of settings that are read at start-up."""
    command = [sys.executable, "-m", "harkback", *map(str, arguments)]
    done = subprocess.run(
        command, input=stdin, capture_output=True, cwd=cwd, env=os.environ | environment
    )
    output, errors = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, errors
    assert "Traceback" not in errors
    return errors if status else output


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "store"
    with Store(folder) as store:
        store.session("alice/trip").add("I'm allergic to peanuts.", author="Alice", at="2024-03-02")
        store.session("alice/log").add(
            "red \x1b[31malert\x07\nsecond\tline 北京", metadata={"n": 1}
        )
        store.session("bob").add("I love peanuts.")
    return folder


def test_demo_shows_a_paraphrase_an_identifier_and_a_prefix(tmp_path):
    results = json.loads(harkback_process("demo", "--json", cwd=tmp_path))
    paraphrase, identifier, scoped = (result["hits"][0] for result in results)
    assert "allergic" in paraphrase["text"]
    assert "PAY-4417" in identifier["text"]
    assert (scoped["session"], "lactose" in scoped["text"]) == ("bob/home", True)
    assert "lactose" in harkback("demo", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_projects_store_is_found_from_below_and_options_outrank_it(tmp_path):
    below = tmp_path / "project" / "src"
    below.mkdir(parents=True)
    assert json.loads(harkback("init", "--json", cwd=below.parent))["messages"] == 0
    id = harkback("add", "kettle", "--session", "a/b", "--defer", cwd=below).strip()
    with Store(below.parent / ".harkback", create=False) as store:
        assert store.get(id).session == "a/b"
    variable = {"HARKBACK_STORE": str(tmp_path / "variable")}
    harkback("remember", "one", "--defer", cwd=below, **variable)
    harkback("--store", tmp_path / "option", "remember", "two", "--defer", cwd=below, **variable)
    harkback("remember", "three", "--defer", cwd=tmp_path, **data_home(tmp_path / "data"))
    for folder, text in [("variable", "one"), ("option", "two"), ("data/harkback/store", "three")]:
        with Store(tmp_path / folder, create=False) as store:
            assert [memory.text for memory in store.memories.list()] == [text]


def test_write_optimize_reindex_and_stats(location):
    options = ["--store", location, "--json"]
    fields = ["--type", "preference", "--tag", "a", "--metadata", "k=3", "--metadata", '{"n": 3}']
    memory = json.loads(harkback("remember", "Prefers window seats", *fields, "--defer", *options))
    assert (memory["type"], memory["tags"]) == ("preference", ["a"])
    assert memory["metadata"] == {"k": "3", "n": 3}
    assert "pending_vectors\t1\n" in harkback("stats", "--store", location)
    assert json.loads(harkback("optimize", *options))["vectors"] == 1
    other = "sentence-transformers/all-MiniLM-L6-v2"
    assert "harkback reindex" in harkback("init", "--embedder", other, *options, status=1)
    assert json.loads(harkback("reindex", "--embedder", other, *options))["embedder"] == other
    found = json.loads(harkback("recall", "where to sit", "--mode", "vector", *options))
    assert ([hit["id"] for hit in found["hits"]], found["notes"]) == ([memory["id"]], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input_is_read_however_it_was_saved(folder, encoding):
    text = "crème\r\nbrûlée\0\n"
    added = harkback_process(
        "add", "-", "--defer", "--json", "--store", folder, stdin=text.encode(encoding)
    )
    assert json.loads(added)["text"] == text


def test_recall_as_json_has_the_librarys_fields(filled):
    query = "what can't she eat?"
    options = ["--prefix", "alice", "-k", 1, "--rerank", "--explain", "--json", "--store", filled]
    with Store(filled) as store:
        expected = store.recall(query, prefix="alice", k=1, rerank=True, explain=True).to_dict()
    assert json.loads(harkback_process("recall", query, *options)) == expected
    assert list(expected) == ["hits", "notes"]
    assert expected["hits"][0]["at"] == "2024-03-02T00:00:00+00:00"


def test_a_pipe_gets_one_plain_line_a_hit_in_any_locale(filled):
    options = ["--mode", "keyword", "--metadata", '{"n": 1}', "--store", filled]
    (line,) = harkback_process(
        "recall", "second", *options, PYTHONIOENCODING="latin-1"
    ).splitlines()
    assert line.split("\t")[3:] == [
        "alice/log",
        "user",
        r"red \x1b[31malert\x07 second line \u5317\u4eac",
    ]


@pytest.mark.linux  # macOS drops what a terminal's last writer leaves unread.
def test_a_terminal_gets_a_layout_that_stored_text_cannot_control(filled):
    pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")
    reader, writer = pty.openpty()
    arguments = ["recall", "second", "--mode", "keyword", "--explain", "--store", filled]
    subprocess.run([sys.executable, "-m", "harkback", *arguments], stdout=writer, check=True)
    os.close(writer)
    screen = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
        while more := os.read(reader, 4096):
            screen += more
    os.close(reader)
    assert b"\x1b[1m 1. user" in screen
    assert b"keyword rank 1" in screen
    assert b"  confidence 0." in screen.splitlines()[0]
    assert b"\x1b[31m" not in screen
    assert b"\x07" not in screen


def test_context_and_why(filled):
    block = json.loads(harkback("context", "allergies", "-p", "alice", "--json", "--store", filled))
    assert "> I'm allergic to peanuts." in block["text"]
    assert harkback("context", "who won the world cup?", "--store", filled) == ""
    said = harkback("why", "peanuts", block["ids"][0], "--prefix", "bob", "--store", filled)
    assert said == "scope: Its session is not under 'bob'.\n"


def test_explanations_begin_with_their_reasons(filled):
    with Store(filled) as store:
        (hit,) = store.recall("peanuts", prefix="bob", explain=True)
    options, reasons = ["-p", "bob", "--store", filled], hit.explanation.reasons
    recalled = harkback("recall", "peanuts", "--explain", *options)
    for output in (recalled, harkback("why", "peanuts", hit.id, *options)):
        lines = [line.strip() for line in output.splitlines()[1:]]
        assert lines[: len(reasons)] == reasons != []
    assert recalled.endswith(f"confidence {hit.confidence:.2f}\n")


@pytest.mark.parametrize("command", [["recall"], ["sessions", "search"]], ids=" ".join)
def test_a_follow_up_and_a_least_confidence(filled, command):
    alone = [*command, "and hers?", "--mode", "keyword", "-p", "alice", "--store", filled]
    recent = ["--recent", "Who has an allergy to peanuts?", "--recent", "Bob has none."]
    assert "allergic" not in harkback(*alone)
    assert "allergic" in harkback(*alone, *recent)
    assert "allergic" not in harkback(*alone, *recent, "--min-confidence", 1)


@pytest.mark.parametrize(
    ("arguments", "stdin", "says"),
    [
        (["add", " "], b"", "blank"),
        (["add", "x", "--session", "a//b"], b"", "single slashes"),
        (["add", "x", "--at", "noon"], b"", "ISO 8601"),
        (["add", "x", "--metadata", "{oops"], b"", "KEY=TEXT"),
        (["add", "-"], b"caf\xe9", "byte 3"),
        (["recall", "x", "-k", "0"], b"", "1 to 1,000"),
        (["recall", "x", "--min-confidence", "80"], b"", "0 to 1"),
        (["context", "x", "--recent", " "], b"", "recent[0]"),
        (["recall", "x", "--prefix", ""], b"", "blank"),
        (["reindex", "--embedder", "not a model"], b"", "does not name a model"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(filled, arguments, stdin, says):
    before = snapshot(filled)
    (line,) = harkback(*arguments, "--store", filled, stdin=stdin, status=1).splitlines()
    assert line.startswith("error: ")
    assert says in line
    assert snapshot(filled) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["add", " "],
        ["add", "x", "--session", "a//b"],
        ["add", "x", "--at", "noon"],
        ["remember", "x", "--expires-at", "soon"],
        ["remember", "x", "--session", ".."],
        ["init", "--embedder", "intfloat/e5-smal-v2"],
    ],
    ids=" ".join,
)
def test_a_refused_command_creates_no_store(folder, tmp_path, arguments):
    no_hub = {"HF_HUB_OFFLINE": "1", "HARKBACK_MODELS": str(tmp_path / "models")}
    run = harkback_process if "--embedder" in arguments else harkback
    (line,) = run(*arguments, "--store", folder, status=1, **no_hub).splitlines()
    assert line.startswith("error: ")
    assert not folder.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [("add - <&-", 1, "error: Standard input is closed"), ("stats >&-", 0, "")],
)
def test_a_closed_stream_gives_no_traceback(filled, arguments, status, says):
    command = ["sh", "-c", f'"$0" -m harkback --store "$1" {arguments}', sys.executable, filled]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(".")[0]) == (status, says)


def test_text_that_starts_with_a_dash_gets_a_hint_that_works(folder):
    for mistaken in (["add", "- buy milk"], ["remember", "-s is short"], ["recall", "-Wall"]):
        assert '-- "-text"' in harkback(*mistaken, "--store", folder, status=2)
    assert '-- "-text"' not in harkback("add", "x", "--sesion", "a", status=2)
    added = harkback("add", "--store", folder, "--defer", "--json", "--", "- buy milk")
    assert json.loads(added)["text"] == "- buy milk"


def test_naming_a_reranker_reranks(filled):
    options = ["peanuts", "--mode", "keyword", "--explain", "--json", "--store", filled]
    named = harkback("recall", *options, "--reranker", DEFAULT_RERANKER)
    assert named == harkback("recall", *options, "--rerank") != harkback("recall", *options)


def test_demo_with_no_model_says_so_once(tmp_path):
    nowhere = {"HARKBACK_MODELS": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "harkback", "demo"],
        env=os.environ | nowhere | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    (note,) = done.stderr.splitlines()
    assert "keywords only" in note
    assert "parseInvoiceHeader" in done.stdout


@pytest.mark.parametrize(
    "command", [recall.recall, recall.context, recall.why], ids=lambda command: command.name
)
def test_a_filter_that_is_not_given_is_none(command):
    arguments = ["query", "id"] if command.name == "why" else ["query"]
    given = command.make_context(command.name, arguments).params
    names = ["prefix", "kind", "role", "author", "type", "tags", "metadata"]
    assert [given[name] for name in names] == [None] * len(names)


def test_reading_a_missing_store_does_not_create_it(folder):
    assert "no store" in harkback_process("recall", "x", "--store", folder, status=1)
    assert not folder.exists()
