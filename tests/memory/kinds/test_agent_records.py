"""Questions and answers, traces and delegations."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harkback import ConflictError, InvalidInputError, NotFoundError


@pytest.fixture
def chat(store):
    return store.session("s")


def test_an_answer_keeps_clears_and_sets_its_fields(store, chat):
    added = chat.qa.add(
        "Q?", "A.", context="ctx", node_ids=["n"], edge_ids=("e",), flags={"x": True}
    )
    assert store.get(added.id).question == "Q?"
    changed = chat.qa.update(added.id, answer="B.", context=None)
    assert changed == chat.qa.get(added.id) == chat.qa.list(last=1)[0]
    assert (changed.text, changed.context) == ("Q: Q?\nA: B.", None)
    assert (changed.node_ids, changed.edge_ids, changed.flags) == (["n"], ["e"], {"x": True})
    assert chat.qa.get(added.id, as_of=added.stored_at).context == "ctx"
    with pytest.raises(NotFoundError):
        store.session("other").qa.update(added.id, answer="C.")


def test_feedback_replaces_the_last_and_resets_the_processing_flag(chat):
    id = chat.qa.add(
        "Q?", "A.", score=5, feedback="Good", flags={"feedback_weights_applied": True}
    ).id
    rated = chat.qa.rate(id, 2)
    assert (rated.score, rated.feedback, rated.flags) == (
        2,
        None,
        {"feedback_weights_applied": False},
    )
    assert chat.qa.rate(id, None).score is None


@pytest.mark.parametrize("score", [0, 6, 2.5, True, "3"])
@pytest.mark.local
def test_a_score_is_one_to_five_on_every_write(chat, score):
    kept = chat.qa.add("Q?", "A.")
    for write in (
        lambda: chat.qa.add("Q?", "A.", score=score),
        lambda: chat.qa.update(kept.id, score=score),
        lambda: chat.qa.rate(kept.id, score),
    ):
        with pytest.raises(InvalidInputError, match="from 1 to 5"):
            write()
    assert chat.qa.list() == [kept]


def test_a_badly_rated_answer_ranks_lower(any_store):
    qa = any_store.session("s").qa
    best = qa.add("How do I rotate the signing key?", "Rotate it by hand.")
    other = qa.add(
        "Where is the signing page?", "Under settings, beside billing and the team list."
    )

    def order():
        return [hit.id for hit in any_store.recall("rotate the signing key")]

    assert order() == [best.id, other.id]
    qa.rate(best.id, 1, "Wrong")
    assert order() == [other.id, best.id]
    qa.rate(best.id, None)
    assert order() == [best.id, other.id]


def test_history_puts_the_graph_context_first(store, chat):
    assert (chat.qa.history().text, chat.qa.history().messages) == ("", [])
    chat.qa.add("Dropped?", "Yes.")
    chat.qa.add("Who?", "Ada.", context="a letter", at="2024-01-02T03:04:05Z")
    chat.qa.set_graph_context("stale")
    chat.qa.set_graph_context("Ada -> engine")
    history = chat.qa.history(last=1, with_context=True)
    assert history.text == (
        "Ada -> engine\n\nPrevious conversation:\n\n"
        "[2024-01-02T03:04:05+00:00]\nQUESTION: Who?\nCONTEXT: a letter\nANSWER: Ada."
    )
    assert [(m["role"], m["content"]) for m in history.messages] == [
        ("system", "Ada -> engine"),
        ("user", "Who?"),
        ("assistant", "Ada."),
    ]
    assert "CONTEXT" not in chat.qa.history().text
    assert store.recall("engine", mode="keyword") == []
    then = store.mark()
    chat.qa.set_graph_context(None)
    assert (chat.qa.graph_context(), chat.qa.graph_context(as_of=then)) == (None, "Ada -> engine")


def test_trace_steps_keep_their_order_and_every_field(store, chat):
    fields = {
        "status": "partial",
        "memory_query": "q",
        "memory_context": "c",
        "parameters": {"paths": ["a", {"deep": None}]},
        "result": "first line\nwombat",
        "error": "ENOSPC",
        "feedback": "Half done.",
    }
    full = chat.traces.add("sync", at="2030-01-01", **fields)
    plain, failed = chat.traces.add("plan"), chat.traces.add("push", error="denied")
    assert chat.traces.list() == [full, plain, failed]
    assert chat.traces.list(last=2) == [plain, failed]
    assert {name: getattr(chat.traces.get(full.id), name) for name in fields} == fields
    assert (plain.feedback, plain.parameters, plain.result) == ("plan succeeded.", {}, None)
    assert (failed.status, failed.feedback) == ("error", "push failed.")
    for word in ("wombat", "ENOSPC", "sync"):
        assert [hit.id for hit in store.recall(word, mode="keyword")] == [full.id]
    with pytest.raises(InvalidInputError, match="JSON cannot"):
        chat.traces.add("f", result=object())


def test_a_delegation_has_a_child_under_its_parent(store, chat):
    job = chat.delegations.create(
        "Survey heron nests", from_tier="lead", to_tier="scout", max_turns=4
    )
    other = chat.delegations.create("Count eggs", max_turns=0, name="eggs")
    assert (job.status, job.from_tier, job.max_turns, job.finished_at) == (
        "running",
        "lead",
        4,
        None,
    )
    assert (other.child, other.max_turns) == ("s/eggs", None)
    assert store.sessions.get(job.child).title == "Delegated to scout"
    note = store.session(job.child).add("Saw a cormorant")
    assert store.recall("cormorant", prefix="s")[0].id == note.id
    done = chat.delegations.complete(job.id, "Eleven occupied")
    assert (done.status, done.summary, done.task) == ("completed", "Eleven occupied", job.task)
    assert done.finished_at > job.stored_at
    assert chat.delegations.list() == [done, other]
    assert chat.delegations.list(status="running") == [other]
    assert store.recall("occupied", kind="delegation")[0].id == job.id
    with pytest.raises(ConflictError, match="exists"):
        chat.delegations.create("Again", name="eggs")
    for name in ("../x", "a/b", ".."):
        with pytest.raises(InvalidInputError):
            chat.delegations.create("Escape", name=name)


def test_a_delegation_ends_once_whoever_races(chat):
    job = chat.delegations.create("Task")

    def end(number):
        try:
            return (chat.delegations.fail, chat.delegations.complete)[number % 2](
                job.id, str(number)
            )
        except ConflictError:
            return None

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(end, range(8)))
    assert chat.delegations.get(job.id) == winner


def test_a_status_of_none_is_the_default(store):
    traces = store.session("s").traces
    steps = [traces.add("f", status=None, error=error) for error in (None, "", "Refused")]
    assert [step.status for step in steps] == ["success", "success", "error"]
