"""VS Code shows a turn's tools in one list, and Copilot records them in another."""

import json

import pytest

from tests.support.transcripts import request, vscode

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

READ, FETCH, INNER = "copilot_readFile", "copilot_fetchWebPage", "vscode_fetchWebPage_internal"
RUN = "copilot_runInTerminal"


def chat(shown, recorded):
    """The call at position N has the arguments `{"n": N}`, and the result `out N`."""
    response = [
        {"kind": "toolInvocationSerialized", "toolCallId": f"shown{n}", "invocationMessage": "Ran"}
        | (tool if isinstance(tool, dict) else {"toolId": tool})
        for n, tool in enumerate(shown)
    ]
    calls = [
        {"id": f"call{n}__vscode-17{n}", "name": name, "arguments": json.dumps({"n": n})}
        for n, name in enumerate(recorded)
    ]
    results = {call["id"]: {"content": [{"value": f"out {n}"}]} for n, call in enumerate(calls)}
    metadata = {"toolCallRounds": [{"toolCalls": calls}], "toolCallResults": results}
    return vscode(request("Look", [*response, "Done."], 0, result={"metadata": metadata}))


@pytest.mark.parametrize(
    ("shown", "recorded", "expected"),
    [
        (
            [FETCH, INNER, READ, FETCH, INNER],
            ["fetch_webpage", "read_file", "fetch_webpage"],
            [(FETCH, 0), (INNER, None), (READ, 1), (FETCH, 2), (INNER, None)],
        ),
        ([FETCH, INNER], ["think", "fetch_webpage"], [(FETCH, 1), (INNER, None), ("think", 0)]),
        (
            [{"toolId": READ, "fromSubAgent": True}, READ],
            ["read_file"],
            [(READ, None), (READ, 0)],
        ),
        (
            [{"toolId": READ, "toolCallId": f"call{n}"} for n in (1, 7, 0)],
            ["read_file", "read_file"],
            [(READ, 1), (READ, None), (READ, 0)],
        ),
        (
            ["copilot_listDirectory", READ, "cancelled"],
            ["read_file", "list_dir"],
            [("copilot_listDirectory", 1), (READ, 0), ("cancelled", None)],
        ),
        (["copilot_new", INNER], ["spelled_otherwise"], [("copilot_new", 0), (INNER, None)]),
        ([READ], ["read_file", "read_file"], [(READ, None), ("read_file", 0), ("read_file", 1)]),
        ([RUN], ["manage_todo_list"], [(RUN, None), ("manage_todo_list", 0)]),
        ([RUN], ["unheard_of"], [(RUN, None), ("unheard_of", 0)]),
    ],
    ids=["fetch", "as many", "sub-agent", "by id", "by name", "by order", "unclear", "two", "new"],
)
def test_every_recorded_call_is_kept_and_under_its_own_tool(store, load, shown, recorded, expected):
    load(chat(shown, recorded))
    calls = store.session("vscode/v1").tools.list()
    assert [(call.name, call.arguments, call.output) for call in calls] == [
        (name, "Ran", "Ran") if n is None else (name, {"n": n}, f"out {n}") for name, n in expected
    ]


def test_a_turn_that_was_stored_without_its_results_gains_them_in_place(store, load):
    load(chat([FETCH, INNER], []))
    ids = [record.id for record in store.session("vscode/v1").messages()]
    report = load(chat([FETCH, INNER], ["fetch_webpage"]))
    assert (report.added, report.updated) == (0, 2)
    assert [record.id for record in store.session("vscode/v1").messages()] == ids
