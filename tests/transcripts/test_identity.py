"""Which reader a file gets, and which chat it is taken for."""

import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harkback import import_transcripts
from harkback.textio import json_stream
from harkback.transcripts import sources
from tests.support.agent_transcripts import (
    CLINE_DETAILS,
    blocks,
    continue_session,
    in_every_agents_format,
    write,
)
from tests.support.transcripts import iso, jsonl, said

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

PLAIN = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "An index."}]
TASK = "<task>\nTranslate\n</task>"
TIMES = {"startTime": iso(0), "lastUpdated": iso(0)}
TYPED = {"id": "1", "timestamp": iso(0), "type": "user", "sender": "user", "content": "Why?"}
LOOKALIKES = [
    [[{"role": "user", "content": TASK}, PLAIN[1]]],
    [[blocks("user", TASK), PLAIN[1]]],
    [[blocks("user", CLINE_DETAILS), PLAIN[1]]],
    [{"sessionId": "s", **TIMES, "messages": PLAIN}],
    [{"sessionId": "s", **TIMES}, *PLAIN],
    [TYPED, TYPED | {"id": "2", "type": "assistant", "sender": "assistant"}],
    [{"sessionId": "s", "agent": "support", "updated_at": iso(0), "messages": PLAIN}],
]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("values", LOOKALIKES)
def test_a_list_with_one_of_an_agents_signs_stays_a_list(load, monkeypatch, values, is_large):
    if is_large:
        monkeypatch.setattr(json_stream, "_UNWRAP_THRESHOLD", 100)
        monkeypatch.setattr(sources, "_BLOCK", 61)
    report = load(jsonl(values), "support.messages.json")
    assert (report.added, report.sessions[0].partition("/")[0]) == (2, "messages")


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("cursor", "chat.jsonl"),
        ("antigravity", "transcript.jsonl"),
        ("goose", "chat.jsonl"),
        ("cline-task", "backup/api_conversation_history.json"),
    ],
)
def test_files_that_share_only_a_name_are_different_chats(store, load, agent, name):
    def saved(folder, question, answer):
        values = jsonl(in_every_agents_format(question, answer)[agent])
        return load(values.replace('"id": "s1"', '"id": null'), f"{folder}/{name}")

    one, other = saved("a", "One?", "One."), saved("b", "Two?", "Two.")
    assert said(store, other.sessions[0]) == [("user", "Two?"), ("assistant", "Two.")]
    assert "id is unknown" in one.skipped[-1].message
    assert saved("c", "One?", "Another.").rewound == 0


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tasks/#/api_conversation_history.json", [[blocks("user", TASK)]]),
        ("sessions/#.json", [continue_session(*PLAIN, sessionId="#")]),
        ("brain/#/.system_generated/logs/t.jsonl", in_every_agents_format("a", "b")["antigravity"]),
        ("chats/session-1-#.json", [{"sessionId": "#", **TIMES, "messages": []}]),
    ],
)
def test_an_index_is_read_once_for_all_chats(store, tmp_path, monkeypatch, name, values):
    for index in ("state/taskHistory", "sessions/sessions", "cache/last_conversations"):
        write(tmp_path / f"{index}.json", [])
    paths = [write(tmp_path / name.replace("#", n), jsonl(values).replace("#", n)) for n in "123"]
    calls = []

    def spy(method):
        return lambda path, *given: calls.append((path, given)) or method(path, *given)

    for method in ("read_bytes", "glob"):
        monkeypatch.setattr(Path, method, spy(getattr(Path, method)))
    import_transcripts(store, paths, dry_run=True)
    own = [call for call in calls if call[0].is_relative_to(tmp_path) and call[0].exists()]
    assert 0 < len(own) == len(set(own))


def test_a_file_from_before_1970(store, tmp_path):
    os.utime(path := write(tmp_path / "note.md", "# Old"), (-86400, -86400))
    (source,) = sources.Sources(print, print).under(path)
    assert source.modified == datetime(1969, 12, 31, tzinfo=UTC)
    assert import_transcripts(store, path).added == 1
