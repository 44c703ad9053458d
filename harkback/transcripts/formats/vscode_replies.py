"""Convert the reply to one request of a VS Code chat: its text, and the tools that it ran."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace

from harkback.memory.transfer.conversations import Turn, digest
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import turns, vscode_calls
from harkback.transcripts.formats.fields import first_of, label, safe_id, string

_TOOL = "toolInvocationSerialized"
_REFUSALS = {0: "denied", 5: "cancelled"}
# How many unmatched invocations, on either side of a call, may be the one that shows it.
_REACH = 25


def reply_turns(base: Turn, request: Json) -> Iterator[Turn]:
    response = request.get("response")
    parts = response if isinstance(response, list) else [response]
    # VS Code saves a call again whenever it changes. Use the last copy, at the first's position.
    shown = {string(p.get("toolCallId")) or id(p): p for p in objects(parts) if _is_tool(p)}
    rounds = objects(_metadata(request).get("toolCallRounds"))
    results = obj(_metadata(request).get("toolCallResults"))
    calls = [call for one in rounds for call in objects(one.get("toolCalls"))]
    outputs = [_rendered(obj(results.get(string(c.get("id")))).get("content")) for c in calls]
    pairs = vscode_calls.matched(list(shown.values()), calls)
    sent = {position: (calls[number], outputs[number]) for position, number in pairs.items()}
    # Earlier releases matched lists of one length by order, so another part may have held a call.
    in_order = range(len(calls) if len(calls) == len(shown) else 0)
    moved = {position: n for position, n in pairs.items() if n != position and n in in_order}
    texts: list[str] = []
    count = 0
    for part in parts:
        if not _is_tool(obj(part)):
            texts.append(_prose(part))
        elif tool := shown.pop(string(obj(part).get("toolCallId")) or id(part), None):
            call, output = _call_and_output(tool, *sent.get(count, ({}, "")))
            tied = replace(base, tied_to=_keys(base, [moved[count]] if count in moved else []))
            reply = replace(tied, part=f"reply-{count}")
            yield from turns.message(reply, "assistant", _joined(texts), [call])
            outcome = replace(tied, part=f"result-{count}")
            yield turns.result(outcome, call["id"], output, _status(tool))
            yield from _delegated(replace(base, part=f"agent-{count}"), tool)
            texts, count = [], count + 1
    unmatched = [position for position in range(count) if position not in pairs]
    for number in sorted(set(range(len(calls))).difference(pairs.values())):
        middle = bisect(unmatched, number)
        holders = unmatched[max(middle - _REACH, 0) : middle + _REACH]
        holders += [number] if number in in_order else []
        # The prompt and the reply's end stand for a request that was deleted whole.
        ties = (base.key, *_keys(base, [*holders, count]))
        tied = replace(base, tied_to=ties, was_skipped=True)
        yield from _unshown(tied, number, calls[number], outputs[number])
    text = _joined(texts) or ("" if count else turns.text_of([r.get("response") for r in rounds]))
    yield from turns.message(replace(base, part=f"reply-{count}"), "assistant", text)


def _keys(base: Turn, positions: list[int]) -> tuple[str, ...]:
    return tuple(f"{base.id}#{part}-{n}" for n in positions for part in ("reply", "result"))


def _is_tool(part: Json) -> bool:
    return part.get("kind") == _TOOL


def _metadata(request: Json) -> Json:
    return obj(obj(request.get("result")).get("metadata"))


def _unshown(base: Turn, number: int, sent: Json, output: str) -> Iterator[Turn]:
    """Yield a call that Copilot recorded, and that no invocation is known to stand for."""
    call = turns.call(sent.get("id"), sent.get("name"), sent.get("arguments"))
    yield from turns.message(replace(base, part=f"call-{number}"), "assistant", "", [call])
    if output:
        yield turns.result(replace(base, part=f"output-{number}"), call["id"], output)


def _call_and_output(tool: Json, sent: Json, returned: str) -> tuple[Json, str]:
    data, details = obj(tool.get("toolSpecificData")), obj(tool.get("resultDetails"))
    command = obj(data.get("commandLine")).get("original") or data.get("command")
    arguments = (
        ({"command": command} if command else None)
        or first_of(data, "rawInput", "prompt")
        or details.get("input")
        or sent.get("arguments")
        or _markdown(tool.get("invocationMessage"))
    )
    embedded = [one for one in objects(details.get("output")) if one.get("isText", True)]
    output = (
        turns.text_of([one.get("value") for one in embedded if one.get("type") != "data"])
        or string(obj(data.get("terminalCommandOutput")).get("text") or data.get("result"))
        or returned
        or _markdown(first_of(tool, "pastTenseMessage", "invocationMessage"))
    )
    return turns.call(tool.get("toolCallId"), tool.get("toolId"), arguments), output


def _delegated(base: Turn, tool: Json) -> Iterator[Turn]:
    agent = obj(tool.get("toolSpecificData"))
    if agent.get("kind") == "subagent":
        name = f"agent-{safe_id(tool.get('toolCallId')) or digest(base.id, base.part)}"
        task, summary = string(agent.get("prompt")), string(agent.get("result")) or None
        status, tier = "completed" if summary else "running", label(agent.get("agentName"))
        yield turns.delegation(base, name, task, status, summary=summary, to_tier=tier)


def _status(tool: Json) -> str:
    confirmed = tool.get("isConfirmed")
    choice = 0 if confirmed is False else obj(confirmed).get("type")
    if isinstance(choice, int) and choice in _REFUSALS:
        return _REFUSALS[choice]
    return "error" if obj(tool.get("resultDetails")).get("isError") else "success"


def _rendered(content: object) -> str:
    """Return the text of a result, which is strings or the prompt tree rendered from them."""
    texts, pending = [], [content]
    while pending:
        if isinstance(item := pending.pop(), list):
            pending += reversed(item)
        elif isinstance(item, dict):
            texts.append("\n" if item.get("lineBreakBefore") else "")
            pending.append(first_of(item, "text", "value", "node", "children"))
        else:
            texts.append(string(item))
    return "".join(texts).strip()


def _prose(part: object) -> str:
    kind = obj(part).get("kind")
    if kind is None:
        return _markdown(part)
    if kind in ("markdownContent", "markdownVuln"):
        return _markdown(obj(part).get("content"))
    if kind != "inlineReference":
        return ""
    target = obj(obj(part).get("inlineReference"))
    path = string(obj(target.get("uri")).get("path") or target.get("path"))
    return string(obj(part).get("name") or target.get("name")) or path.rpartition("/")[2]


def _markdown(value: object) -> str:
    return string(value.get("value") if isinstance(value, dict) else value)


def _joined(texts: list[str]) -> str:
    """Join the texts, dropping the empty code fences that an edit leaves behind."""
    return "".join(texts).replace("\n```\n\n```\n", "\n").replace("\n````\n\n````\n", "\n").strip()
