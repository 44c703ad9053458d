"""The logs of Claude Code and Codex."""

import json

import pytest

from harkback import Store, import_transcripts, project_prefix
from tests.support import WordEmbedder, texts
from tests.support.transcripts import ClaudeLog, Rollout, iso, jsonl, moment, said, uid

pytestmark = pytest.mark.sqlite_only


def test_only_what_a_person_typed_is_the_users(store, load):
    log = ClaudeLog()
    log.user("<system-reminder>Be brief.</system-reminder>\nRename the module")
    log.user("Caveat", isMeta=True)
    log.user("<command-name>/cost</command-name>")
    log.user("<local-command-stdout>$0.12</local-command-stdout>")
    log.user([{"type": "text", "text": "[Request interrupted by user]"}])
    log.user("<task-notification>done</task-notification>")
    log.user("Stop hook feedback:\nRun the tests")
    log.user("From another session", origin={"kind": "peer"})
    log.reply("No response requested.", model="<synthetic>")
    log.reply({"type": "thinking", "thinking": "Hmm"})
    log.add("attachment", attachment={"type": "queued_command", "prompt": "And its tests"})
    log.add("attachment", attachment={"type": "hook_additional_context", "content": ["recalled"]})
    log.user([{"type": "text", "text": "<ide_selection>x</ide_selection>"}, "What is <tick>?"])
    log.user("Why is <system-reminder>x</system-reminder> in my log?")
    load(log)
    assert said(store) == [
        ("user", "Rename the module"),
        ("user", "And its tests"),
        ("user", "What is <tick>?"),
        ("user", "Why is <system-reminder>x</system-reminder> in my log?"),
    ]


def test_times_title_model_and_project_are_kept(store, load, tmp_path):
    log = ClaudeLog(cwd=str(tmp_path))
    leaf = log.exchange("Why is it slow?", "The index is cold.")
    log.records.append({"type": "summary", "summary": "Cold index", "leafUuid": leaf})
    log.records.append({"type": "summary", "summary": "Another session", "leafUuid": uid(0)})
    (name,) = load(log).sessions
    info = store.sessions.get(name)
    assert name == f"{project_prefix(tmp_path)}/claude-code/s1"
    assert (info.title, info.model, info.source) == ("Cold index", "claude-test", "claude-code")
    assert info.project == str(tmp_path)
    assert [m.at for m in store.session(name).messages()] == [moment(0), moment(1)]


def test_the_live_branch_crosses_noise_compaction_and_missing_parents(store, load):
    log = ClaudeLog()
    first = log.exchange("one", "1")
    log.exchange("abandoned", "never mind")
    log.add("progress", after=first)
    log.exchange("two", "2")
    log.add("system", subtype="compact_boundary", after=None, logicalParentUuid=log.last)
    log.user("What came before", isCompactSummary=True)
    log.exchange("three", "3")
    log.exchange("four", "4", after=uid("not in this file"))
    log.user("<command-name>/exit</command-name>", after=None)
    load(log)
    assert " ".join(text for _, text in said(store)) == "one 1 two 2 three 3 four 4"


def test_parallel_calls_are_one_reply_and_no_rewind(store, load):
    log = ClaudeLog()
    log.user("Check both")
    log.reply("Checking.", id="m")
    first = log.call("a", id="m", command="make\nlint_everything")
    second = log.call("b", id="m", command="ls")
    log.result("b", "no such folder\n<system-reminder>x</system-reminder>", is_error=True)
    log.result("a", "all clean", after=first)
    log.reply("One failed.")
    assert log.records[4]["parentUuid"] == second
    chat = store.session(load(log).sessions[0])
    assert [role for role, _ in said(store)] == ["user", "assistant", "tool", "tool", "assistant"]
    assert [(c.id, c.status, c.output) for c in chat.tools.list()] == [
        ("a", "success", "all clean"),
        ("b", "error", "no such folder"),
    ]
    assert texts(store.recall("lint_everything", mode="keyword")) == ["Checking."]


def test_tool_traffic_is_found_by_keyword_and_never_embedded(location, tmp_path):
    log = ClaudeLog()
    log.user("We deploy the billing service on Fridays")
    for number in range(30):
        log.call(f"c{number}", command=f"grep flag_{number}x")
        log.result(f"c{number}", "deploy billing service log line\n" * 100 + f"ERR-77{number}")
    (tmp_path / "log").write_text(log.text())
    with Store(location, embedder=(embedder := WordEmbedder())) as store:
        import_transcripts(store, tmp_path / "log")
        assert embedder.embedded == ["We deploy the billing service on Fridays"]
        assert store.recall("when do we deploy the billing service")[0].role == "user"
        assert store.recall("ERR-7712")[0].details["tool_call_id"] == "c12"
        assert store.recall("flag_7x")[0].details["tool_calls"][0]["id"] == "c7"
        assert store.check().ok


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_sub_agent_becomes_a_delegation_whichever_file_comes_first(store, load, order):
    parent, child = ClaudeLog(), ClaudeLog(isSidechain=True, agentId="a7")
    parent.user("Find the leak")
    parent.call("t", "Task", subagent_type="Explore", prompt="Look for leaks")
    outcome = {"agentId": "a7", "status": "completed", "content": "It is in pool.py"}
    parent.result("t", "It is in pool.py", toolUseResult=outcome)
    child.exchange("Look for leaks", "Found it in pool.py")
    for log in [parent, child][order]:
        load(log)
    assert [load(log).updated for log in (parent, child)] == [0, 0]
    (job,) = store.session("claude-code/s1").delegations.list()
    assert (job.task, job.to_tier, job.status) == ("Look for leaks", "Explore", "completed")
    assert job.summary == "It is in pool.py"
    assert said(store, job.child) == [("assistant", "Found it in pool.py")]
    assert texts(store.records(role="user")) == ["Find the leak"]


def test_an_inline_sub_agent_is_kept_apart(store, load):
    log = ClaudeLog()
    asked = log.user("Main question")
    log.user("Side task", after=None, isSidechain=True)
    log.reply("Side answer", isSidechain=True)
    log.reply("Main answer", after=asked)
    load(log)
    (job,) = store.session("claude-code/s1").delegations.list()
    assert said(store, job.session) == [("user", "Main question"), ("assistant", "Main answer")]
    assert (job.task, said(store, job.child)) == ("Side task", [("assistant", "Side answer")])


def test_a_resumed_session_repeats_nothing(store, load):
    log = ClaudeLog()
    log.exchange("one", "1")
    load(log)
    log.common["sessionId"] = "s2"
    log.records = [record | {"sessionId": "s2"} for record in log.records]
    log.exchange("two", "2")
    assert load(log).present == 2
    assert said(store, "claude-code/s2") == [("user", "two"), ("assistant", "2")]


def test_codex_says_each_thing_once_though_people_repeat_themselves(store, load):
    log = Rollout()
    log.item("developer", "Sandbox rules")
    log.item("user", "<environment_context>bash</environment_context>")
    log.exchange("# Context from my IDE setup:\n\n## My request for Codex:\nagain\n", "Done")
    log.add("response_item", type="function_call", name="sh", arguments='{"cmd": 1}', call_id="c")
    output = json.dumps({"output": "boom", "metadata": {"exit_code": 2}})
    log.add("response_item", type="function_call_output", call_id="c", output=output)
    log.item("assistant", "Summary")
    log.records[-1]["metadata"] = {"compaction_output": True}
    log.add("compacted", message="Summary", replacement_history=[log.records[4]["payload"]])
    log.exchange("again", "Done")
    load(log)
    again = [("user", "again"), ("assistant", "Done")]
    assert said(store) == [*again, ("assistant", ""), ("tool", "boom"), *again]
    (call,) = store.session("codex/t1").tools.list()
    assert (call.arguments, call.status) == ({"cmd": 1}, "error")


def test_codex_paginated_and_earliest_rollouts(store, load):
    log = Rollout()
    log.item("user", "A notice that no event shows")
    for kind, text in (("UserMessage", "Hello"), ("AgentMessage", "Hi")):
        item = {"type": kind, "content": [{"type": "text", "text": text}]}
        log.add("event_msg", type="item_completed", item=item)
    load(log)
    log = Rollout()
    for role, text in (("user", "<user_instructions>x"), ("user", "Hello"), ("assistant", "Hi")):
        log.item(role, text)
    bare = [record["payload"] for record in log.records[1:]]
    load(jsonl([{"id": "t0", "timestamp": iso(5)}, {"record_type": "state"}, *bare]))
    for name in ("codex/t1", "codex/t0"):
        assert said(store, name) == [("user", "Hello"), ("assistant", "Hi")]
    assert store.session("codex/t0").messages()[1].at == moment(5)


def test_codex_rollback_takes_back_whole_exchanges(store, load):
    log = Rollout()
    for word in ("one", "two", "three"):
        log.exchange(word, word.upper())
    load(log)
    log.add("event_msg", type="thread_rolled_back", num_turns=2)
    log.exchange("four", "FOUR")
    assert load(log).rewound == 4
    assert [text for _, text in said(store)] == ["one", "ONE", "four", "FOUR"]


def test_a_codex_fork_keeps_original_times_and_repeats_nothing(store, load):
    parent, fork = Rollout(), Rollout("t2", 500, forked_from_id="t1")
    parent.exchange("one", "1")
    fork.add("session_meta", id="t1")
    fork.exchange("one", "1", began=10)
    fork.exchange("two", "2")
    load(fork, prefix="alone")
    times = [message.at for message in store.session("alone/codex/t2").messages()]
    assert times == [moment(10), moment(10), moment(510), moment(510)]
    load(parent.text() + fork.text(), prefix="both")
    assert said(store, "both/codex/t1") == [("user", "one"), ("assistant", "1")]
    assert said(store, "both/codex/t2") == [("user", "two"), ("assistant", "2")]


def test_a_codex_sub_agent_leaves_out_the_history_that_it_was_given(store, load):
    child = Rollout("t2", 500, source={"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}})
    child.add("session_meta", id="t1")
    child.exchange("The person's question", "Delegating", began=10)
    child.exchange("Count the files", "Twelve")
    load(child)
    (job,) = store.session("codex/t1").delegations.list()
    assert (job.task, job.status) == ("Count the files", "completed")
    assert said(store, job.child) == said(store) == [("assistant", "Twelve")]


def test_a_hit_on_a_tool_call_shows_the_call(store, load):
    log = ClaudeLog()
    log.call("c", command="rsync --zebra")
    load(log)
    assert "Bash rsync --zebra" in store.recall("zebra")[0].snippet
    assert "> Bash rsync --zebra" in str(store.context("zebra", min_relevance=0))
