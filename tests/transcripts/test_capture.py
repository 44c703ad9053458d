"""A capture reads only what a log has gained, and stores what an import of all of it would."""

import os
import random

import pytest

from harkback import Store, project_prefix
from harkback.transcripts import document
from harkback.transcripts.capture.chat import Capture
from tests.support import WordEmbedder
from tests.support.agent_transcripts import (
    cursor_prompt,
    cursor_reply,
    gemini_header,
    gemini_message,
    write,
)
from tests.support.growing_logs import GROWING, OWN_TOOL, ClaudeCode, Codex, Copilot, Gemini
from tests.support.projects import home
from tests.support.stores import erase
from tests.support.transcripts import ClaudeLog, Rollout, jsonl, said

__all__ = ["home"]

pytestmark = pytest.mark.sqlite_only
every_agent = pytest.mark.parametrize("growing", GROWING)
only_here = pytest.mark.local


@pytest.fixture
def capturing(store, tmp_path):
    def capturing(agent, into=store):
        where = {"project": str(tmp_path), "bookmark_file": tmp_path / "bookmarks" / "chat"}
        return Capture(store=into, agent=agent, redact=True, **where)

    return capturing


@pytest.fixture
def capture(capturing, store, tmp_path):
    def capture(log, into=store, *, errors=0):
        (path := tmp_path / "chat.jsonl").write_bytes(log.text().encode())
        report = capturing(log.agent, into).chat(path)
        assert not any(rest.added for rest in capturing(log.agent, into).the_rest(path, "chat"))
        assert len(report.errors) == errors, report.errors
        return report

    return capture


@pytest.fixture
def characters_read(monkeypatch):
    lengths, decode = [], document.decode_blocks

    def counted(blocks):
        for text in decode(blocks):
            lengths.append(len(text))
            yield text

    monkeypatch.setattr(document, "decode_blocks", counted)
    return lengths


def chat_of(growing, exchanges=3):
    log = growing()
    for number in range(exchanges):
        log.exchange(f"Question {number}", f"Answer {number}")
    return log


def contents(store):
    return {
        info.name: (
            (info.title, info.model, info.project),
            [(m.role, m.text, m.at, m.tool_calls) for m in store.session(info.name).messages()],
        )
        for info in store.sessions.list(limit=None)
    }


@every_agent
def test_one_more_exchange_costs_the_same_in_a_long_chat(growing, capture, store, characters_read):
    log = growing()
    log.entitle("Ports")
    for number in range(20):
        log.exchange(f"Question {number}", "Answer. " * (300 if number < 18 else 1))
    capture(log)
    characters_read.clear()
    for number in range(3):
        log.entitle("Ports")
        log.exchange(f"Another {number}", "Done")
        assert capture(log).added == 2
    assert max(characters_read) < len(log.text()) / 20
    assert said(store)[-2:] == [("user", "Another 2"), ("assistant", "Done")]


def go_on(log, chance, prompts):
    """Add a random step to a log, and return how many prompts it then has."""
    step = chance.choices(["ask", "use", "answer", "rewind", "entitle"], [5, 4, 5, 1, 1])[0]
    if step == "rewind" and prompts:
        log.rewind(undone := chance.randint(1, min(prompts, 3)))
        prompts -= undone
    if step in ("ask", "rewind") or not prompts:
        log.ask(chance.choices(["go on", "why?", "it is <private>9077</private>"], [9, 9, 1])[0])
        return prompts + 1
    if step == "use":
        log.use(chance.choice(["Bash", OWN_TOOL]), "output")
    elif step == "answer":
        log.answer(chance.choice(["Done.", "No."]))
    else:
        log.entitle(chance.choice(["Ports", "Hosts"]))
    return prompts


@only_here
@every_agent
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_captures_at_any_moment_equal_whole_imports(growing, seed, capturing, store, tmp_path):
    chance, log, prompts, path = random.Random(seed), growing(), 0, tmp_path / "chat.jsonl"
    with Store(tmp_path / "whole", embedder=WordEmbedder()) as whole:
        for _ in range(20):
            size = len(log.text())
            for _ in range(chance.randint(1, 3)):
                prompts = go_on(log, chance, prompts)
            data = log.text().encode()
            is_cut = chance.random() < 0.3 and size < len(data)
            path.write_bytes(data[: chance.randrange(size, len(data))] if is_cut else data)
            capturing(log.agent).chat(path)
            assert not any(rest.added for rest in capturing(log.agent).the_rest(path, "chat"))
            capturing(log.agent, whole).importer().run(path)
            assert contents(store) == contents(whole)


@only_here
@every_agent
def test_a_store_that_was_replaced_gets_the_whole_chat(growing, capture, tmp_path):
    capture(log := chat_of(growing))
    with Store(tmp_path / "new", embedder=WordEmbedder()) as new:
        assert capture(log, new).added == 6


@pytest.mark.both_databases
def test_nothing_erased_comes_back_with_later_turns(capture, store):
    log = chat_of(ClaudeCode)
    log.records[0]["cwd"] = "/app"
    log.entitle("Ports")
    (session,) = capture(log).sessions
    erase(store, session=session)
    for number in range(2):
        log.entitle("Ports")
        log.exchange(f"Later {number}", "Yes")
        assert capture(log).added == 2
    assert [text for _, text in said(store)] == ["Later 0", "Yes", "Later 1", "Yes"]
    (info,) = store.sessions.list()
    assert (info.title, info.project) == (None, "/app")


@only_here
def test_a_new_title_holds_up_no_turn(capturing, capture, store, characters_read, tmp_path):
    capture(log := chat_of(ClaudeCode, 30))
    log.exchange("More", "Yes")
    log.entitle("Ports")
    (path := tmp_path / "chat.jsonl").write_bytes(log.text().encode())
    characters_read.clear()
    assert capturing(log.agent).chat(path).added == 2
    assert max(characters_read) < len(log.text()) / 10
    capture(log)
    assert store.sessions.list()[0].title == "Ports"


def ends_in_thought(log):
    log.ask("More")
    log.answer({"type": "thinking", "thinking": "Nothing to add"})


def ends_in_two_texts(log):
    log.ask("More")
    for words in ("One", "Two"):
        log.log.reply(words, id="last")
        log.records[-1]["message"]["stop_reason"] = "end_turn"


def ends_in_a_compaction(log):
    log.log.add("event_msg", type="task_started", turn_id="compaction")
    log.log.add("compacted", message="A summary")


@only_here
@pytest.mark.parametrize(
    ("growing", "end"),
    [(ClaudeCode, ends_in_thought), (ClaudeCode, ends_in_two_texts), (Codex, ends_in_a_compaction)],
)
def test_an_unusual_ending_keeps_the_bookmark(growing, end, capture, characters_read):
    end(log := chat_of(growing, 30))
    capture(log)
    characters_read.clear()
    log.exchange("Next", "Yes")
    assert capture(log).added == 2
    assert max(characters_read) < len(log.text()) / 5


@only_here
def test_an_earlier_message_that_is_written_again_keeps_its_place(capture, store):
    capture(log := chat_of(Gemini, 2))
    log.records.append(log.records[2] | {"tokens": {"input": 1}})
    capture(log)
    assert [text for _, text in said(store)] == ["Question 0", "Answer 0", "Question 1", "Answer 1"]


@only_here
def test_a_call_that_starts_after_the_next_prompt_is_stored_once(capture):
    log = chat_of(Copilot, 1)
    log.add("assistant.message", content="", toolRequests=[{"toolCallId": "c1", "name": "bash"}])
    log.ask("And hurry")
    capture(log)
    log.add("tool.execution_start", toolCallId="c1", toolName="bash")
    assert capture(log).added == 0


@only_here
def test_a_title_is_dropped_for_private_words_that_an_earlier_capture_saw(capture, store):
    log = ClaudeCode()
    log.exchange("Her pay is <private>91,000</private>", "Noted.")
    for _ in range(3):
        log.exchange("Go on", "Yes")
        capture(log)
        log.entitle("A pay of 91,000")
    assert store.sessions.list()[0].title is None


@only_here
def test_a_result_of_our_own_tool_is_left_out_though_its_call_came_before(capture, store):
    log = chat_of(ClaudeCode, 1)
    log.log.call("c1", OWN_TOOL)
    log.ask("And hurry")
    capture(log)
    log.log.result("c1", "A memory")
    assert capture(log).added == 0


@only_here
def test_a_reply_that_was_cut_from_the_log_is_rewound(capture):
    capture(log := chat_of(Copilot))
    log.records.pop()
    log.answer("A better answer")
    assert capture(log).rewound == 1


@only_here
def test_a_task_of_codex_without_a_prompt_goes_on_with_the_exchange_before(capture, store):
    log = chat_of(Codex, 1)
    log.log.add("event_msg", type="task_started", turn_id="unprompted")
    for words in ("Still working", "Finished"):
        log.answer(words)
        assert capture(log).added
    assert [text for _, text in said(store)][1:] == ["Answer 0", "Still working", "Finished"]


@only_here
def test_a_sub_agent_of_copilot_may_outlast_the_next_prompt(capture, store):
    log = chat_of(Copilot, 1)
    log.add("subagent.started", "a1", toolCallId="c1")
    log.add("user.message", "a1", content="Find the port", source="agent-chat")
    log.ask("Meanwhile")
    capture(log)
    log.add("assistant.message", "a1", content="It is 9077")
    capture(log)
    assert [record.task for record in store.records(kind="delegation")] == ["Find the port"]


@only_here
@pytest.mark.parametrize("growing", [ClaudeCode, Codex])
def test_a_problem_is_reported_with_its_line_in_the_whole_log(
    growing, capturing, capture, tmp_path
):
    capture(log := chat_of(growing))
    (path := tmp_path / "chat.jsonl").write_bytes((log.text() + "{damaged}\n{}\n").encode())
    (error,) = capturing(log.agent).chat(path).errors
    assert error.line == len(log.records) + 1


@only_here
@pytest.mark.parametrize("damage", ["", "[]", '{"place": 1}'])
def test_a_damaged_bookmark_costs_only_time(damage, capture, tmp_path):
    capture(log := chat_of(Gemini))
    (tmp_path / "bookmarks" / "chat").write_bytes(damage.encode())
    log.exchange("More", "Yes")
    assert capture(log).added == 2


@only_here
def test_old_bookmarks_are_deleted(capture, tmp_path):
    (folder := tmp_path / "bookmarks").mkdir()
    for name in ("old", "recent"):
        (folder / name).touch()
    os.utime(folder / "old", (0, 0))
    capture(chat_of(Codex))
    assert sorted(os.listdir(folder)) == ["chat", "recent"]


def claude_code_files(folder):
    sub = ClaudeLog("chat", isSidechain=True, agentId="a1", cwd="/elsewhere")
    sub.exchange("Find it", "Found")
    write(folder / "chat/subagents/agent-a1.jsonl", sub.text())
    return write(folder / "chat.jsonl", chat_of(ClaudeCode).text())


def codex_files(folder):
    for id, day, parent in (("a1", "2026/01/01", "chat"), ("other", "2025/12/31", "another")):
        sub = Rollout(id, parent_thread_id=parent)
        sub.exchange("Find it", "Found")
        write(folder / day / f"rollout-{id}.jsonl", sub.text())
    return write(folder / "2025/12/31/rollout-chat.jsonl", chat_of(Codex).text())


def gemini_files(folder):
    sub = [gemini_message("q", "user", "Find it", 0), gemini_message("a", "gemini", "Found", 1)]
    write(folder / "chats/chat/a1.jsonl", jsonl([gemini_header("a1", kind="subagent"), *sub]))
    return write(folder / "chats/session-chat.jsonl", chat_of(Gemini).text())


def cursor_files(folder):
    folder = folder / "agent-transcripts" / "chat"
    write(folder / "subagents/a1.jsonl", jsonl([cursor_prompt("Find it"), cursor_reply("Found")]))
    return write(folder / "chat.jsonl", jsonl([cursor_prompt("Question")]))


@only_here
@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("claude-code", claude_code_files),
        ("codex", codex_files),
        ("gemini", gemini_files),
        ("cursor", cursor_files),
    ],
)
def test_sub_agents_are_found_and_read_once(agent, files, capturing, store, tmp_path):
    path, capture = files(tmp_path / "logs"), capturing(agent)
    for expected in ([2], []):
        capture.chat(path)
        assert [report.added for report in capture.the_rest(path, "chat")] == expected
    chat = f"{project_prefix(tmp_path)}/{agent}/chat"
    assert set(contents(store)) == {chat, f"{chat}/agent-a1"}
    assert said(store, f"{chat}/agent-a1") == [("assistant", "Found")]
