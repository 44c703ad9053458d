"""Match the tool invocations that VS Code shows with the calls that Copilot records.

Only the record has most tools' arguments and results. Either list may have what the other lacks,
and in older versions they share no ids.
"""

import re
from collections import defaultdict

from harkback.textio.json_values import Json
from harkback.transcripts.formats.fields import string

# What a tool runs in its turn, which the model did not call.
_INNER = re.compile(r"vscode_\w*(?:_internal|_confirmation)")
# The model's names for the tools that VS Code does not just spell in another case.
_SHOWN_AS = {
    "semantic_search": "searchCodebase",
    "file_search": "findFiles",
    "grep_search": "findTextInFiles",
    "test_search": "findTestFiles",
    "list_dir": "listDirectory",
    "insert_edit_into_file": "insertEdit",
    "replace_string_in_file": "replaceString",
    "multi_replace_string_in_file": "multiReplaceString",
    "edit_notebook_file": "editNotebook",
}
# With those above and MCP's, the tools of which both names are known.
_SPELLED_ALIKE = (
    *("read_file", "create_file", "create_directory", "apply_patch", "get_errors", "think"),
    *("run_in_terminal", "get_terminal_output", "get_changed_files", "list_code_usages"),
    *("fetch_webpage", "manage_todo_list", "runSubagent"),
)


def matched(shown: list[Json], calls: list[Json]) -> dict[int, int]:
    """Return, by position, the call of each invocation for which it is certain."""
    by_id = {_id(call.get("id")): number for number, call in enumerate(calls)}
    pairs: dict[int, int] = {}
    tools: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for position, tool in enumerate(shown):
        if (id := _id(tool.get("toolCallId"))) and id in by_id:
            pairs[position] = by_id.pop(id)
        elif not _is_inner(tool):
            tools[_name(tool.get("toolId"))][0].append(position)
    taken = set(pairs.values())
    for number, call in enumerate(calls):
        if number not in taken:
            tools[_name(call.get("name"))][1].append(number)
    # An unknown name that only one side has may be another spelling.
    unknown = [sides for name, sides in tools.items() if not _is_known(name)]
    renamed = (
        sorted(one for positions, numbers in unknown if not numbers for one in positions),
        sorted(one for positions, numbers in unknown if not positions for one in numbers),
    )
    for positions, numbers in (*tools.values(), renamed):
        if len(positions) == len(numbers):
            pairs.update(zip(positions, numbers, strict=True))
    return pairs


def _is_known(name: str) -> bool:
    return name.startswith("mcp") or name in map(_name, (*_SHOWN_AS, *_SPELLED_ALIKE))


def _is_inner(tool: Json) -> bool:
    is_delegated = tool.get("fromSubAgent") or tool.get("subAgentInvocationId")
    return bool(is_delegated or _INNER.fullmatch(string(tool.get("toolId"))))


def _id(given: object) -> str:
    return string(given).partition("__vscode-")[0]


def _name(given: object) -> str:
    name = _SHOWN_AS.get(string(given), string(given))
    return name.removeprefix("copilot_").replace("_", "").lower()
