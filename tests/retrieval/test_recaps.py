"""The briefing, and "continue where we left off"."""

import time

import pytest

from harkback.memory.hooks import briefing, prompt_context
from tests.support.stores import call

HOLD = "Do not deploy until step 2 is finished."
OUTCOME = "Step 1 is in: orders now have a nullable currency column, and new rows fill it."


def chat(store, name, day, *turns):
    """Add turns that alternate between the user and the assistant."""
    said = [
        {"text": text, "role": ("user", "assistant")[number % 2], "at": f"2025-03-{day:02}"}
        for number, text in enumerate(turns)
    ]
    return store.session(f"app/{name}").add_many(said)


@pytest.fixture
def project(store):
    chat(
        store,
        "latest",
        9,
        "Add a currency column to orders, in two steps.",
        f"{OUTCOME}\n{'Some detail. ' * 60}\n\nStill to do:\n- Backfill the old rows\n\n{HOLD}",
        "ok, commit and push",
        "Pushed.",
        "thanks!",
        "You're welcome.",
    )
    chat(
        store,
        "older",
        2,
        "hi",
        "Hello! What shall we work on?",
        "The login page hangs on Safari. Never commit directly to main.",
        "The hang came from a blocked third-party cookie. I moved the session to our own domain.",
        "thanks, that's all for today",
        "You're welcome. Let me know whenever there is anything else that I can help with.",
    )
    return store


def test_a_briefing_has_the_rules_and_what_each_chat_came_to(project):
    block = briefing(project, ["app", "personal"], "")
    profile, latest, older = block.split("\nChat of ")
    assert "Never commit directly to main." in profile
    assert all(t in latest for t in ("Add a currency column", OUTCOME, "Backfill the old", HOLD))
    assert all(text in older for text in ("hangs on Safari", "blocked third-party cookie"))
    assert not any(text in block for text in ("welcome", "Pushed", "thanks", "Hello"))


def test_continuing_gets_the_last_chat_but_never_the_present_one(project):
    project.sessions.set("app/now", chat_id="now")
    chat(project, "now", 10, "Continue where we left off")
    block = project.context("Continue where we left off", prefix="app")
    assert (HOLD in block, OUTCOME in block, "Safari" in block) == (True, True, False)
    assert [project.get(id).session for id in block.ids] == ["app/latest"] * 2
    chat(project, "now", 10, "Rename the config loader", "Renamed it to settings in twelve files.")
    deadline = time.monotonic() + 60
    told = prompt_context(project, "where were we?", ["app"], "now", deadline=deadline).context
    assert (HOLD in told, "loader" in told) == (True, False)
    assert project.context("Continue where we left off", prefix="elsewhere") == ""


def test_what_was_finished_later_is_not_called_unfinished(store):
    chat(
        store,
        "a",
        1,
        "Add a currency column to orders.",
        f"{OUTCOME} The backfill is still to do.",
        "Go on with the backfill.",
        "The backfill ran over 40,000 rows. Both steps are now complete.",
    )
    block = store.context("where did we leave off?")
    assert ("40,000 rows" in block, "still to do" in block) == (True, False)


def test_an_open_plan_and_an_unanswered_request_are_unfinished(store):
    chat(store, "a", 1, "Add a currency column to orders.", OUTCOME)
    todos = [
        {"content": "Add it", "status": "completed"},
        {"content": "Backfill", "status": "pending"},
    ]
    store.session("app/a").add(role="assistant", tool_calls=[call("1", "TodoWrite", todos=todos)])
    chat(store, "a", 1, "Also index the new column")
    block = briefing(store, ["app"], "")
    assert "Unanswered:\n> Also index the new column" in block
    assert "Left on its plan:\n> Backfill\n</recalled-memory>" in block


def test_a_side_question_a_chore_and_a_farewell_do_not_bury_the_work(store):
    chat(
        store,
        "a",
        1,
        "Add a currency column to orders.",
        f"{OUTCOME} I haven't started on the backfill.",
        "what does CONCURRENTLY do?",
        "It builds an index beside the writers, instead of waiting for them to end their work.",
        "run the formatter",
        "All done.",
        "cool, I have to run, let's stop here",
        "Sounds good. Have a great evening, and ping me whenever you want to pick this back up!",
    )
    block = store.context("Continue where we left off. Run the tests first.")
    assert (f"Outcome:\n> {OUTCOME}" in block, "on the backfill" in block) == (True, True)
    assert not any(text in block for text in ("evening", "waiting", "have to run"))


def test_a_hold_stands_until_what_it_waits_for_is_done(store):
    chat(store, "a", 1, "Add a currency column.", HOLD, "Do step 1", OUTCOME + " Step 1 is done.")
    assert HOLD in store.context("where were we?")
    chat(store, "a", 1, "Do the next one", "Step 2 is finished, and all old rows have a currency.")
    assert HOLD not in store.context("where were we?")


def test_in_the_middle_of_a_chat_going_on_means_that_chat(project):
    recent = [{"role": "assistant", "text": "I renamed the config loader in six of twelve files."}]
    assert "Outcome" not in project.context("continue where you left off", recent=recent)
    assert "Outcome" in project.context("what did we do last time?", recent=recent)


def test_an_interrupted_chat_shows_its_last_step_and_its_open_tasks(store):
    chat(store, "a", 1, "Add a currency column to orders.")
    session = store.session("app/a")
    for number, subject in enumerate(["Add it", "Backfill"], 1):
        session.add(role="assistant", tool_calls=[call(subject, "TaskCreate", subject=subject)])
        session.tools.finish(subject, f"Task #{number} created successfully: {subject}")
    done = call("u", "TaskUpdate", taskId="1", status="completed")
    session.add(role="assistant", tool_calls=[done])
    session.add(
        "Now the old rows.", role="assistant", tool_calls=[call("b", "Bash", command="psql")]
    )
    block = briefing(store, ["app"], "")
    assert "Interrupted during:\n> Now the old rows.\n> Bash psql" in block
    assert "Left on its plan:\n> Backfill\n</recalled-memory>" in block
