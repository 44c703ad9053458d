"""Convert the messages of a Cline or Roo task.

Most tools are called in XML within the reply, and answered in the next user message. The final
answer is a call too, and what the user says next comes back as its result.
"""

import re

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import tags, turns
from harkback.transcripts.formats.fields import label, string
from harkback.transcripts.private import masked

# The tools that speak to the user, each with the argument that holds the words.
_SPEAKING = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    **dict.fromkeys(("plan_mode_respond", "plan_mode_response", "act_mode_respond"), "response"),
}
_SUMMARISING = ("summarize_task", "condense")
_TOOLS = (
    *("read_file", "write_to_file", "replace_in_file", "apply_diff", "apply_patch", "edit_file"),
    *("insert_content", "search_and_replace", "search_files", "list_files", "codebase_search"),
    *("list_code_definition_names", "execute_command", "browser_action", "web_fetch", "web_search"),
    *("use_mcp_tool", "access_mcp_resource", "new_task", "switch_mode", "update_todo_list"),
    *("fetch_instructions", "use_skill", *_SPEAKING, *_SUMMARISING),
)
_TYPED = ("task", "feedback", "answer", "user_message")
_RESULT = re.compile(r"\[(\w++)[^\0]{0,2000}?\] Result:\s*")
_FEEDBACK = re.compile(r"(?:\A|\n)The user (?=.*(?:feedback|provided)).*\n(?=<feedback>)")
# What the extension writes in the user's name. Some of these quote the user, in a tag.
_NOTICE = re.compile(
    r"\[(?:ERROR|NOTE|SYSTEM|TASK RESUMPTION)\]|\[Response interrupted|Tool \[|Skipping tool \["
    r"|# (?:TODO LIST|task_progress)"
    r"|(?:The user|You seem|New instructions|New message)[^\n]*\n<(?:feedback|user_message)>"
)
_CONTEXT = (r"[a-z]+(?:_[a-z]+)+", "error", "notice")


class Converter:
    def __init__(self) -> None:
        self._calls: dict[str, str] = {}
        """The last reply's unanswered calls: each one's id and name."""
        self._ids: dict[str, list[str]] = {}
        """The ids of its calls of each tool, the first last."""

    def turns_of(self, base: Turn, message: Json) -> list[Turn]:
        convert = self._reply if message["role"] == "assistant" else self._prompt
        return convert(base, message.get("content"))

    def _reply(self, base: Turn, content: object) -> list[Turn]:
        text, elements = tags.split(turns.text_of(content), "thinking", *_TOOLS)
        calls = [
            turns.call(f"call-{number}", name, dict(tags.split(inner, r"\w+")[1]))
            for number, (name, inner) in enumerate(elements)
            if name != "thinking"
        ]
        native = (block for block in objects(content) if block.get("type") == "tool_use")
        calls += [turns.call(one.get("id"), one.get("name"), one.get("input")) for one in native]
        self._calls = {call["id"]: call["name"] for call in calls}
        self._ids = {}
        for id, name in reversed(self._calls.items()):
            self._ids.setdefault(name, []).append(id)
        spoken = [obj(call["arguments"]).get(_SPEAKING.get(call["name"], "")) for call in calls]
        text = "\n\n".join(filter(None, [text, *map(string, spoken)]))
        calls = [call for call in calls if call["name"] not in (*_SPEAKING, *_SUMMARISING)]
        return turns.message(base, "assistant", text, calls)

    def _prompt(self, base: Turn, content: object) -> list[Turn]:
        made, typed = list[Turn](), list[str | None]()
        blocks = list(reversed(content)) if isinstance(content, list) else [content]
        while blocks:
            given, text = obj(blocks[-1]), _text(blocks.pop())
            if given.get("type") == "tool_result":
                id, text = label(given.get("tool_use_id")) or "call", _text(given.get("content"))
                name = self._calls.pop(id, "")
                text = text[header.end() :] if (header := _RESULT.match(text)) else text
            elif header := _RESULT.match(text):
                ids = self._ids.get(name := header[1], [])
                while ids and ids[-1] not in self._calls:
                    ids.pop()
                id = ids[-1] if ids else "call"
                self._calls.pop(id, None)
                text = text[header.end() :] or (_text(blocks.pop()) if blocks else "")
            else:
                typed.append(_typed_text(text))
                continue
            if name in _SPEAKING:
                typed.append(tags.inside(text, *_TYPED))
            elif name not in _SUMMARISING:
                # A user who approves or denies a call may say why.
                if feedback := _FEEDBACK.search(masked(text)):
                    typed.append(tags.inside(text[feedback.end() :], "feedback"))
                    text = text[: feedback.start()]
                is_error = given.get("is_error") or text.startswith("The tool execution failed")
                made.append(turns.result(base, id, text, "error" if is_error else "success"))
        return made + turns.message(base, "user", "\n\n".join(filter(None, typed)))


def _text(content: object) -> str:
    injected = "environment_details", "hook_context", "explicit_instructions"
    return tags.without(turns.text_of(content), *injected)


def _typed_text(text: str) -> str | None:
    if text.startswith("This session is being continued"):
        return None
    if (typed := tags.unwrapped(text, *_TYPED)) is not None:
        return typed
    if _NOTICE.match(text):
        return tags.inside(text, *_TYPED)
    return text if tags.without(text, *_CONTEXT) else None
