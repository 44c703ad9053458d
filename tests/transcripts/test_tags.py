"""No reader's handling of its agent's tags may part a secret from its `<private>` tags."""

import io

import pytest

from harkback import import_transcripts
from harkback.memory.transfer.conversations import Turn
from harkback.transcripts.formats import cursor_records, tags
from harkback.transcripts.private import masked
from tests.support.agent_transcripts import (
    CLINE_DETAILS,
    antigravity_step,
    blocks,
    continue_session,
    cursor_rows,
    database,
    in_every_agents_format,
)
from tests.support.stores import exported
from tests.support.transcripts import in_every_format, jsonl

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

WRAPPERS = ("user_query", "USER_REQUEST", "user_input", "task", "feedback")
INJECTED = (
    *("system-reminder", "system_reminder", "hook_context", "info-msg", "ADDITIONAL_METADATA"),
    *("environment_details", "thinking", "recalled-memory"),
)


def prompts():
    yield "# Debug <private>\n## My request:\nDana</private>"
    for name in WRAPPERS:
        yield f"Debug: <private><{name}>Dana</{name}></private>"
        yield f"<private><{name}>Dana</{name}></private>"
        yield f"[NOTE] <private><{name}>Dana</{name}>"
    for name in INJECTED:
        yield f"<{name}><private></{name}> Dana</private>"


@pytest.mark.parametrize("prompt", list(prompts()))
def test_private_text_stays_private(store, tmp_path, prompt):
    answer = prompt if "</private>" in prompt else "Yes."
    files = [
        *in_every_format(prompt, answer).values(),
        *in_every_agents_format(prompt, answer).values(),
        [{"role": "user", "message": {"content": prompt}}],
        [antigravity_step(0, "USER_INPUT", "") | {"content": prompt}],
        [[blocks("user", "<task>\nHi\n</task>", CLINE_DETAILS), blocks("user", prompt)]],
        [continue_session(blocks("user", prompt))],
    ]
    rows = cursor_rows("c1", [{"type": 1, "text": prompt}])
    given = [io.StringIO(jsonl(values)) for values in files]
    given.append(database(tmp_path / "state.vscdb", cursorDiskKV=rows))
    assert import_transcripts(store, given, defer=True).files == len(given)
    assert "Dana" not in exported(store)


def test_a_mention_of_the_tag_in_injected_text_hides_nothing():
    typed = "a <private>b</private> </q>"
    assert tags.unwrapped(f"<rules>Use <private></rules><q>{typed}</q>", "q") == typed


def test_masking_covers_each_outermost_pair():
    text = "</private><private>a<private>b</private></private>c<private>"
    assert masked(text) == f"</private>{'*' * 40}c<private>"


@pytest.mark.parametrize(
    "typed", ["Fix it", "Is </task> a tag?", "See\n<task>\n<a>b</a></task>\n<c>d</c>"]
)
def test_a_wrapper_ends_before_an_attached_file_that_holds_its_tag(typed):
    text = f'<task>\n{typed}\n</task>\n\n<file_content path="a">\n<task>b</task>\n</file_content>'
    assert tags.unwrapped(text, "task") == tags.inside(text, "task") == typed


@pytest.mark.parametrize(
    "before", ["<mode>plan</mode>\nIt is plan mode.", "<rules>Close with </rules>.</rules>"]
)
def test_cursors_prompt_is_found_behind_loose_text(before):
    record = {"role": "user", "message": {"content": f"{before}\n<user_query>\nHi\n</user_query>"}}
    assert [turn.text for turn in cursor_records.record_turns(Turn(id=""), record)] == ["Hi"]
