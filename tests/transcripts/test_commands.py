"""What a person typed after a slash command."""

import pytest

from tests.support import agent_transcripts as agents
from tests.support.transcripts import ClaudeLog, in_every_format, jsonl, said

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

WORDS = "never touch the ledger table"


def echo(words, name="/plan"):
    return (
        f"<command-name>{name}</command-name>\n  <command-message>plan</command-message>\n"
        f"  <command-args>{words}</command-args>"
    )


def test_the_words_after_a_claude_code_command_are_the_users(store, load):
    log = ClaudeLog()
    log.user(echo(WORDS))
    log.user("The command's own text, and its arguments again", isMeta=True)
    log.user(echo(" ", "/clear"))
    log.user(f"<command-message>go</command-message>\n{echo('one', 'db:go')}")
    log.user(["<system-reminder>Be brief.</system-reminder>", echo("two\nlines")])
    log.user(echo("what is </command-args> or <command-name>x</command-name>?"))
    log.user(echo("ask <private>Ana</command-args></private> first"))
    log.user(echo("the model's"), sourceToolUseID="c")
    log.user(f"<local-command-stdout>{echo('printed')}</local-command-stdout>")
    log.add("system", subtype="local_command", content=echo("the API", "/compact"))
    log.user("<user-memory-input>Use tabs</user-memory-input>")
    log.reply("Done.")
    load(log)
    assert said(store) == [
        ("user", f"/plan {WORDS}"),
        ("user", "/db:go one"),
        ("user", "/plan two\nlines"),
        ("user", "/plan what is </command-args> or <command-name>x</command-name>?"),
        ("user", "/plan ask [private] first"),
        ("user", "/compact the API"),
        ("user", "Use tabs"),
        ("assistant", "Done."),
    ]


@pytest.mark.parametrize("parent", [..., None], ids=["linked", "a root"])
def test_an_unanswered_command_is_kept_and_rewinds_nothing(store, load, parent):
    log = ClaudeLog()
    answer = log.exchange("one", "1")
    log.user(echo(WORDS), after=parent)
    log.user("<local-command-stdout>Enabled plan mode</local-command-stdout>")
    load(log)
    assert [text for _, text in said(store)] == ["one", "1", f"/plan {WORDS}"]
    log.reply("Never.")
    log.exchange("two", "2", after=answer)
    assert load(log).rewound == 1
    assert [text for _, text in said(store)] == ["one", "1", "two", "2"]


def test_every_agent_keeps_the_words_of_a_command_that_got_no_answer(store, load):
    typed = f"/plan {WORDS}"
    formats = in_every_format(typed, "") | agents.in_every_agents_format(typed, "")
    for name, values in formats.items():
        (session,) = load(jsonl(values), prefix=name, defer=True).sessions
        assert said(store, session) == [("user", typed)], name


def test_an_opencode_command_that_runs_in_a_sub_agent_keeps_its_words(store, load):
    task = {"type": "subtask", "command": "review", "prompt": WORDS}
    load(agents.opencode_export(agents.opencode_message("q", "user", 0, task)))
    assert said(store) == [("user", WORDS)]


def test_aider_keeps_the_words_of_a_command_once(store, load):
    lines = ["#### /add a.py  ", f"#### /ask {WORDS}  ", f"#### {WORDS}  ", "Never."]
    load("\n\n".join(["# aider chat started at 2025-03-14 09:00:00", *lines]))
    assert said(store) == [("user", WORDS), ("assistant", "Never.")]
