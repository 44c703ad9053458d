"""The last messages of a chat, as the prompt hook reads them."""

import os
import sys
import tracemalloc

import pytest

from harkback.retrieval.context.render import render_block
from harkback.transcripts.recent import last_messages
from tests.support.agent_transcripts import copilot_event, gemini_message, in_every_agents_format
from tests.support.transcripts import ClaudeLog, Rollout, jsonl, uid


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.jsonl"


def read(path):
    return [(message["role"], message["text"]) for message in last_messages(path)]


def test_only_prompts_and_final_replies_are_read(path):
    log, block = ClaudeLog(), render_block([("2025-01-01 user:", "An old secret")])
    log.exchange("Too old", "Also too old")
    log.exchange("Why is it slow?", "A missing index.")
    log.user(f"<system-reminder>Be brief.</system-reminder>{block}\nAdd it.")
    log.add("attachment", attachment={"type": "hook_additional_context", "content": [block]})
    log.reply("Let me look.")
    log.call("a", command="ls")
    log.result("a", "schema.sql")
    log.reply("I added it.")
    log.reply({"type": "thinking", "thinking": "Hmm."})
    log.user("Search the tests.", isSidechain=True)
    log.user("A skill's instructions", isMeta=True)
    log.user("<local-command-stdout>Done</local-command-stdout>")
    log.user(block)
    path.write_text(log.text())
    assert read(path) == [
        ("user", "Why is it slow?"),
        ("assistant", "A missing index."),
        ("user", "Add it."),
        ("assistant", "I added it."),
    ]


@pytest.mark.parametrize("agent", ["codex", "gemini", "copilot", "cursor"])
def test_other_agents_logs_are_told_by_their_ends(path, agent):
    codex = Rollout()
    codex.exchange("Why?", "An index.")
    codex.exchange("Undone", "Undone too")
    codex.add("event_msg", type="thread_rolled_back", num_turns=1)
    logs = in_every_agents_format("Why?", "An index.") | {"codex": codex.records}
    logs["gemini"] += [gemini_message("x", "user", "Undone", 2), {"$rewindTo": uid("x")}]
    logs["copilot"].append(copilot_event("assistant.message", 2, "child", content="An aside"))
    path.write_text('of a line"}\n' + jsonl(logs[agent][agent != "cursor" :]))
    assert read(path) == [("user", "Why?"), ("assistant", "An index.")]


def test_damage_is_passed_over_and_a_paste_is_shortened(path):
    log = ClaudeLog()
    log.exchange(f"Start {'x' * 50_000} end", "half \ud83d pair")
    damage = b'\xff\n7\n{"type": "user", "message": 3}\n' + b"[" * 100_000 + b'\n{"type": "us'
    path.write_bytes(log.text().encode() + damage)
    (_, paste), reply = read(path)
    assert (paste[:5], paste[-3:], len(paste)) == ("Start", "end", 2001)
    assert reply == ("assistant", "half \ufffd pair")


def test_only_the_end_of_a_large_file_is_read(path):
    early, late = ClaudeLog(), ClaudeLog()
    early.user("Out of reach")
    late.user("The last word")
    with path.open("wb") as file:
        file.write(early.text().encode())
        file.seek(50_000_000)
        file.write(b"\n" + late.text().encode())
    tracemalloc.start()
    try:
        assert read(path) == [("user", "The last word")]
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a named pipe.")
def test_what_is_no_readable_file_has_no_messages(path):
    os.mkfifo(path)
    others = [path.with_name(name) for name in ("missing", "a\0b", "x" * 5000)]
    assert [read(each) for each in (path, path.parent, *others)] == [[]] * 5
