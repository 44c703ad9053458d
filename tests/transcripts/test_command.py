import io
import json
from functools import partialmethod

import pytest
from click.testing import CliRunner

from harkback import InvalidInputError, MemoryTools, import_transcripts
from harkback.indexes import indexer
from harkback.interfaces.cli import options
from harkback.interfaces.cli.app import harkback
from harkback.memory.listing import branches
from tests.support import WordEmbedder
from tests.support.projects import command
from tests.support.stores import exported, fill, reopen
from tests.support.transcripts import ClaudeLog, in_every_format, jsonl, moment

FORMATS = in_every_format("Where is the key?", "It is sk-" + "Ab1" * 12)


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def run(folder, embedder, monkeypatch):
    opened = options.Target.open
    monkeypatch.setattr(options.Target, "open", partialmethod(opened, embedder=embedder))

    def run(*arguments, status=0, input=None):
        command = ["--store", str(folder), "import", *map(str, arguments)]
        result = CliRunner().invoke(harkback, command, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.mark.posix
def test_counts_go_to_standard_output_and_faults_to_standard_error(run, store, tmp_path):
    (path := tmp_path / "a\x1b.jsonl").write_text("oops\n" + jsonl(FORMATS["codex"]) + '{"ty')
    result = run(path, "-", "--no-embed", "-p", "me", input=jsonl(FORMATS["list"]), status=1)
    counts = dict(line.split("\t") for line in result.stdout.splitlines())
    assert [counts[name] for name in ("added", "redacted", "sessions", "errors")] == [*"4221"]
    error, note = result.stderr.splitlines()
    assert error.startswith(f"error: {tmp_path}/a\\x1b.jsonl, line 1: ")
    assert "line 9: The last line is half-written" in note
    assert (len(store.records(prefix="me")), store.stats().pending_vectors) == (4, 4)


def test_a_dry_run_makes_no_store_and_nothing_to_import_is_refused(run, folder):
    result = run("-", "--dry-run", "--no-redact", "--json", input=jsonl(FORMATS["chatgpt"]))
    report = json.loads(result.stdout)
    assert (report["added"], report["redacted"], report["sessions"]) == (2, 0, ["chatgpt/c1"])
    assert "--discover" in run(status=2).stderr
    assert not folder.exists()


def test_a_refused_or_wholly_failed_import_makes_no_store(run, folder, tmp_path):
    with reopen(tmp_path / "other") as other:
        fill(other)
        export = exported(other)
    run(tmp_path / "missing", status=1)
    for wrong in ("{]", export[:-9], export.rstrip().rpartition("\n")[0]):
        run("-", input=wrong, status=1)
    with pytest.raises(InvalidInputError):
        run("-", "--prefix", "a//b", input=jsonl(FORMATS["list"]))
    assert not folder.exists()
    assert json.loads(run("-", "--json", input=export).stdout)["added"] == 13


def test_an_import_that_leaves_a_large_store_feeds_its_index(run, store, monkeypatch):
    run("-", input=jsonl(FORMATS["list"]))
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 1)
    monkeypatch.setattr(indexer, "BACKLOG", 2)
    run("-", input=jsonl(FORMATS["list"]))  # As after a Ctrl-C with every vector made.
    assert store.stats().indexed_vectors == 2
    import_transcripts(store, io.StringIO(jsonl(FORMATS["codex"])))
    assert store.stats().indexed_vectors == 4


def test_vectors_follow_newest_first_and_resume_after_an_interruption(run, store, embedder):
    log = ClaudeLog()
    for number in range(100):
        log.user(f"turn {number}")
    embed = embedder.embed_documents

    def interrupted(texts):
        if embedder.embedded:
            raise KeyboardInterrupt
        return embed(texts)

    embedder.embed_documents = interrupted
    assert "goes on from there" in run("-", input=log.text(), status=130).stderr
    assert store.recall("0", mode="keyword")[0].text == "turn 0"
    assert {"turn 99", "turn 0"} & set(embedder.embedded) == {"turn 99"}
    embedder.embed_documents = embed
    run("-", input=log.text())
    assert (len(embedder.embedded), store.stats().pending_vectors) == (100, 0)


def test_an_imported_chat_is_listed_with_its_own_date_and_opening(run, folder, store):
    log = ClaudeLog()
    log.exchange("Why is\n<private>Ana's</private> build slow?", "The cache is cold.")
    run("-", input=log.text())
    opening = "Why is [private] build slow?"
    listed = command("--store", folder, "sessions", "list").stdout.rstrip("\n").split("\t")
    assert (listed[2], listed[-1]) == (moment(1).isoformat(), opening)
    told = MemoryTools(store, prefix=None).call("list_sessions", {}).text
    assert "updated 2025-03-14, 2 messages" in told
    assert f"\n> {opening}\n" in told
    (branch,), _ = branches(store, "claude-code", prefix=None, as_of=None, limit=9, offset=0)
    assert (branch.last_active_at, branch.opening) == (moment(1), opening)
