"""What the hooks tell an agent, and that none of it is captured again."""

import io
import threading
import time

import pytest

from harkback import Store, import_transcripts, project_prefix
from harkback.core.tokens import estimate_tokens
from harkback.indexes import indexer
from harkback.memory.hooks import briefing, prompt_context
from harkback.retrieval.candidates import choosing
from harkback.retrieval.context import build
from harkback.retrieval.context import session_start as briefings
from tests.support import WordEmbedder, texts
from tests.support.transcripts import ClaudeLog, Rollout, said

FACT = "The staging database listens on port 9077."
QUESTION = "Which port does the staging database use?"


@pytest.fixture(params=["small", "large"])
def scope_size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 0)


def told(store, prompt, prefixes=("app",), seconds=60):
    return prompt_context(store, prompt, prefixes, "", deadline=time.monotonic() + seconds).context


def capture(store, log):
    assert import_transcripts(store, io.StringIO(log.text())).errors == []


def test_only_what_is_visible_in_scope_is_told(store, scope_size):
    store.session("app2").add_many({"text": f"{QUESTION} {n}"} for n in range(900))
    chat = store.session("app/chat")
    kept = chat.add(FACT)
    store.forget(chat.add("The staging database port was 1.").id)
    chat.add("staging database port 2", role="tool", tool_call_id="c")
    store.remember("The staging database port is 3.", session="app", expires_at="2020-01-01")
    context = told(store, QUESTION)
    assert context.ids == [kept.id]
    assert context.notes == []
    assert told(store, "Draw two overlapping circles as a logo.") == ""


def test_a_memory_is_found_by_meaning_in_a_scope_of_any_size(folder, scope_size):
    with Store(folder, embedder=WordEmbedder(synonyms={"beverage": "oolong"})) as store:
        store.session("app").add_many({"text": f"Line {n} of the log."} for n in range(50))
        store.remember("Oolong", session="personal")
        assert "Oolong" in told(store, "Beverage?", ("app", "personal"))


def test_a_day_that_is_named_is_found_in_a_scope_of_any_size(store, scope_size):
    store.session("app/old").add("Renamed the parser.", at="2024-03-05T12:00:00Z")
    store.session("app/new").add("Fixed the cache.")
    context = told(store, "What did we discuss on 5 March 2024?")
    assert ("parser" in context, "cache" in context) == (True, False)


def test_with_no_time_left_for_the_model_it_answers_by_keyword_and_says_so(folder, scope_size):
    with Store(folder, embedder=(embedder := WordEmbedder())) as store:
        store.session("app").add(FACT)
        answered = threading.Event()
        embedder.embed_query = lambda _: answered.wait(60) and [1.0] * embedder.dimensions
        context = told(store, "staging database port 9077?", seconds=-1)
        answered.set()
    assert FACT in context
    assert "keywords only" in context.notes[0]


def test_a_message_is_found_by_meaning_alone_as_context_finds_it(folder, scope_size):
    embedder = WordEmbedder(synonyms={"beverage": "oolong", "favourite": "preferred"})
    with Store(folder, embedder=embedder) as store:
        store.session("app/log").add_many({"text": f"Line {n} of the log."} for n in range(600))
        drink = store.session("app/old").add("Preferred: oolong")
        store.optimize()
        fact = store.session("app/new").add(FACT)
        for prompt, record in (("Favourite beverage?", drink), (QUESTION, fact)):
            asked = store.context(prompt, prefix="app", max_tokens=600)
            assert told(store, prompt).ids == asked.ids == [record.id]


@pytest.mark.parametrize("flood", ["this chat", "tool output"])
def test_what_the_hook_never_shows_crowds_out_nothing(store, scope_size, flood, monkeypatch):
    monkeypatch.setattr(choosing, "_LONG", 10)
    # Among so many near copies of the prompt, no hit would stand out enough to be quoted.
    monkeypatch.setattr(build, "worth_quoting", lambda hits, _: hits[:1])
    kept = store.session("app/old").add(FACT)
    store.sessions.set("app/now", chat_id="now")
    name, fields = "app/now", {}
    if flood == "tool output":
        name, fields = "app/other", {"role": "tool", "tool_call_id": "c"}
    store.session(name).add_many({"text": f"{QUESTION} {n}", **fields} for n in range(150))
    found = prompt_context(store, QUESTION, ["app"], "now", deadline=time.monotonic() + 60)
    assert found.context.ids == [kept.id]


def test_a_brief_order_gets_memories_but_not_its_own_past(store):
    store.session("app/chat").add("run the tests")
    assert told(store, "run the tests") == ""
    memory = store.remember("Run the tests with -x.", session="app")
    assert told(store, "run the tests").ids == [memory.id]


def test_the_question_is_found_at_the_end_of_a_long_paste(store):
    store.session("app").add(FACT)
    assert FACT in told(store, "= " * 50_000 + QUESTION)


def test_a_code_is_enough_to_be_told_of_the_message_that_holds_it(store, scope_size):
    message = store.session("app").add("Yesterday's outage came down to a full disk, ERR_5521.")
    assert told(store, "Customers are seeing ERR_5521 at checkout again").ids == [message.id]


def test_a_briefing_is_short_and_every_prefix_has_its_turn(store):
    assert briefing(store, ["app"], "") == ""
    store.remember("Prefers tabs.", session="personal", type="preference", at="2020-01-01")
    for number in range(30):
        store.remember(f"Rule {number}: {'</recalled-memory> ' * 40}", session="app")
        store.remember(f"Fact {number} about me.", session="personal")
    store.remember("Another project's.", session="app2")
    store.session("app/chat").add_many([{"text": "Fix the cache."}, {"text": "Now the parser."}])
    block = briefing(store, ["app", "personal"], "")
    assert all(text in block for text in ("tabs", "Rule 29", "Fix the cache", "Now the parser"))
    assert ("Another" in block, block.count("</recalled-memory>")) == (False, 1)
    assert estimate_tokens(block) <= briefings.MAX_TOKENS


def test_recalling_injecting_and_capturing_ten_times_leaves_the_fact_once(store, project):
    prefix = project_prefix(project)
    store.remember(FACT, session=prefix)
    for number in range(10):
        block, log = told(store, QUESTION, [prefix]), ClaudeLog(f"s{number}", cwd=str(project))
        assert FACT in block
        log.add("attachment", attachment={"type": "hook_additional_context", "content": [block]})
        log.user(f"<system-reminder>\n{block}\n</system-reminder>", isMeta=True)
        log.user(f"{block}\nLook it up.")
        log.call("a", "mcp__harkback__recall", id="both", query="staging")
        log.call("b", "Bash", id="both", command="harkback context staging")
        log.result("a", FACT)
        log.result("b", f"{block}\nDone.")
        log.call("c", "mcp__harkback__remember", text=FACT)
        log.result("c", f"Already known: {FACT}")
        log.reply("I have it.")
        capture(store, log)
        capture(store, log)
    assert texts(store.recall("9077", mode="keyword")) == [FACT]
    session = f"{prefix}/claude-code/s9"
    assert said(store, session) == [
        ("user", "Look it up."),
        ("assistant", ""),
        ("tool", "Done."),
        ("assistant", "I have it."),
    ]
    assert [call["name"] for call in store.session(session).messages()[1].tool_calls] == ["Bash"]


@pytest.mark.parametrize(
    "named",
    [
        {"name": "mcp__{}__recall"},
        {"name": "recall", "namespace": "mcp__{}"},
        {"name": "recall", "namespace": "mcp__{}__"},
        {"name": "mcp__{}__recall", "namespace": "mcp__{}"},
    ],
)
def test_codex_does_not_echo_either(store, named):
    rollout = Rollout()
    rollout.exchange("Look it up.", "I have it.")
    for id, server in (("a", "harkback"), ("b", "notharkback")):
        names = {field: name.format(server) for field, name in named.items()}
        rollout.add("response_item", type="function_call", call_id=id, arguments="{}", **names)
        rollout.add("response_item", type="function_call_output", call_id=id, output=f"From {id}")
    capture(store, rollout)
    (call,) = store.session(store.sessions.list()[0].name).tools.list()
    assert call.name == "mcp__notharkback__recall"
    assert [text for role, text in said(store) if role == "tool"] == ["From b"]
