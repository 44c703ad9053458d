"""Each agent's log as a chat goes on, with the same steps in every format."""

from tests.support.agent_transcripts import copilot_event, gemini_header, gemini_message
from tests.support.transcripts import ClaudeLog, Rollout, jsonl, uid

OWN_TOOL = "mcp__harkback__recall"


class Growing:
    def text(self):
        return jsonl(self.records)

    def exchange(self, question, answer):
        self.ask(question)
        self.answer(answer)


class ClaudeCode(Growing):
    agent = "claude-code"

    def __init__(self):
        self.log, self.before_prompts = ClaudeLog("chat"), []
        self.records = self.log.records

    def ask(self, words):
        self.before_prompts.append(self.log.last)
        self.log.user(words)

    def use(self, tool, output):
        id = f"call{len(self.records)}"
        self.log.reply("Let me look.", id=id)
        self.log.call(id, tool, id=id)
        self.log.result(id, output)

    def answer(self, words):
        self.log.reply(words)
        self.records[-1]["message"]["stop_reason"] = "end_turn"
        self.log.add("system", subtype="turn_duration")

    def rewind(self, prompts):
        self.log.last = self.before_prompts[-prompts]
        del self.before_prompts[-prompts:]

    def entitle(self, title):
        self.records.append({"type": "ai-title", "aiTitle": title, "sessionId": "chat"})


class Codex(Growing):
    agent = "codex"

    def __init__(self):
        self.log = Rollout("chat")
        self.records = self.log.records

    def ask(self, words):
        self.log.second += 10
        self.log.add("event_msg", type="task_started", turn_id=uid(len(self.records)))
        self.log.item("user", words)
        self.log.add("event_msg", type="user_message", message=words)

    def use(self, tool, output):
        id = f"call{len(self.records)}"
        self.log.add("response_item", type="function_call", call_id=id, name=tool, arguments="{}")
        self.log.add("response_item", type="function_call_output", call_id=id, output=output)

    def answer(self, words):
        self.log.item("assistant", words)

    def rewind(self, prompts):
        self.log.add("event_msg", type="thread_rolled_back", num_turns=prompts)

    def entitle(self, title):
        self.log.add("event_msg", type="thread_name_updated", thread_name=title)


class Gemini(Growing):
    agent = "gemini"

    def __init__(self):
        self.records, self.prompts = [gemini_header("chat")], []

    def _add(self, type, words, **fields):
        now = len(self.records)
        self.records.append(gemini_message(now, type, words, now, **fields))
        return self.records[-1]

    def ask(self, words):
        self.prompts.append(self._add("user", words)["id"])

    def use(self, tool, output):
        message = self._add("gemini", "Let me look.")
        call = {"id": f"call{len(self.records)}", "name": tool, "args": {}, "result": output}
        self.records.append(message | {"toolCalls": [call]})

    def answer(self, words):
        self._add("gemini", words)

    def rewind(self, prompts):
        self.records.append({"$rewindTo": self.prompts[-prompts]})
        del self.prompts[-prompts:]

    def entitle(self, title):
        self.records.append({"$set": {"summary": title}})


class Copilot(Growing):
    agent = "copilot"

    def __init__(self):
        self.records, self.prompts, self.second = [], [], 0
        self.add("session.start", sessionId="chat")

    def add(self, type, agent=None, **data):
        self.second += 1
        self.records.append(copilot_event(type, self.second, agent, **data))

    def ask(self, words):
        self.prompts.append(len(self.records))
        self.add("user.message", content=words)

    def use(self, tool, output):
        id = f"call{self.second}"
        request = {"toolCallId": id, "name": tool, "arguments": {}}
        self.add("assistant.message", content="Let me look.", toolRequests=[request])
        self.add("tool.execution_start", toolCallId=id, toolName=tool)
        self.add("tool.execution_complete", toolCallId=id, result={"content": output})

    def answer(self, words):
        self.add("assistant.message", content=words)

    def rewind(self, prompts):
        del self.records[self.prompts[-prompts] :], self.prompts[-prompts:]

    def entitle(self, title):
        self.add("session.title_changed", title=title)


GROWING = [ClaudeCode, Codex, Gemini, Copilot]
