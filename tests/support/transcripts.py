"""Builders of small transcripts, in the format of each supported tool."""

import json
import uuid
from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 14, 9, 0, tzinfo=UTC)


def moment(second):
    return START + timedelta(seconds=second)


def iso(second):
    return moment(second).isoformat().replace("+00:00", "Z")


def uid(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(name)))


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def said(store, session=None):
    """Return each message's role and text. By default, only one session may have messages."""
    if session is None:
        (session,) = {record.session for record in store.records(kind="message", limit=None)}
    return [(message.role, message.text) for message in store.session(session).messages()]


class ClaudeLog:
    """A Claude Code transcript. A record's parent is the previous record, or else `after`."""

    def __init__(self, session="s1", **common):
        self.common = {"sessionId": session, "isSidechain": False, **common}
        self.records, self.last = [], None

    def add(self, type, *, after=..., **fields):
        id = uid((self.common["sessionId"], self.common.get("agentId"), len(self.records)))
        links = {"uuid": id, "parentUuid": self.last if after is ... else after}
        time = {"timestamp": iso(len(self.records))}
        self.records.append({"type": type, **self.common, **links, **time, **fields})
        self.last = id
        return id

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block, *, id=None, model="claude-test", **fields):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        message = {"id": id or f"msg_{len(self.records)}", "model": model, "content": [block]}
        return self.add("assistant", message=message, **fields)

    def call(self, call_id, name="Bash", *, id=None, **arguments):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        return self.reply(block, id=id)

    def result(self, call_id, output, *, is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": output}
        return self.user([block | {"is_error": is_error}], **fields)

    def exchange(self, question, answer, **fields):
        self.user(question, **fields)
        return self.reply(answer)

    def text(self):
        return jsonl(self.records)


class Rollout:
    """A Codex transcript."""

    def __init__(self, thread="t1", second=0, **header):
        self.records, self.second = [], second
        self.add("session_meta", id=thread, **header)

    def add(self, record_type, **payload):
        self.records.append(
            {"timestamp": iso(self.second), "type": record_type, "payload": payload}
        )

    def item(self, role, text):
        content = [{"type": "input_text" if role != "assistant" else "output_text", "text": text}]
        self.add("response_item", type="message", role=role, content=content)

    def exchange(self, question, answer, *, began=None):
        """Add an exchange. With `began`, it is a copy of an earlier one, and takes no time."""
        self.second += 10 if began is None else 0
        started_at = int(moment(self.second if began is None else began).timestamp())
        self.add("event_msg", type="task_started", turn_id=uid(question), started_at=started_at)
        self.item("user", question)
        self.add("event_msg", type="user_message", message=question)
        self.add("event_msg", type="agent_message", message=answer)
        self.item("assistant", answer)
        self.add("event_msg", type="task_complete", last_agent_message=answer)

    def text(self):
        return jsonl(self.records)


def node(role, text, parent, second, *, content=None, **fields):
    message = {
        "author": {"role": role},
        "create_time": None if second is None else moment(second).timestamp(),
        "content": content or {"content_type": "text", "parts": [text]},
        "recipient": "all",
    }
    return {"parent": parent, "message": message | fields}


def chatgpt(nodes, current, id="c1", title="Trip"):
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    began = START.timestamp()
    return {
        "id": id,
        "title": title,
        "create_time": began,
        "current_node": current,
        "mapping": mapping,
    }


def claude_message(id, sender, text, second, **fields):
    content = [{"type": "text", "text": text}]
    message = {
        "uuid": id,
        "sender": sender,
        "text": text,
        "content": content,
        "created_at": iso(second),
    }
    return message | fields


def request(question, answer, second, **fields):
    return {
        "requestId": f"request_{uid(question)}",
        "timestamp": int(moment(second).timestamp() * 1000),
        "message": {"text": question, "parts": []},
        "response": [{"value": answer}] if isinstance(answer, str) else answer,
    } | fields


def vscode(*requests, **fields):
    return {"version": 3, "sessionId": "v1", "requests": list(requests)} | fields


def in_every_format(question, answer):
    """Return, for each format, the JSON values of a file that holds this one exchange."""
    claude, codex = ClaudeLog(), Rollout(second=-10)
    claude.exchange(question, answer)
    codex.exchange(question, answer)
    tree = {"q": node("user", question, "root", 0), "a": node("assistant", answer, "q", 1)}
    pair = [claude_message("q", "human", question, 0), claude_message("a", "assistant", answer, 1)]
    asked = request(question, answer, 0)
    plain = [
        {"role": "user", "content": question, "timestamp": iso(0)},
        {"role": "assistant", "content": answer},
    ]
    shared = [{"from": "human", "value": question}, {"from": "gpt", "value": answer}]
    return {
        "claude-code": claude.records,
        "codex": codex.records,
        "chatgpt": [[chatgpt(tree, "a")]],
        "claude-ai": [[{"uuid": "c1", "name": "Trip", "chat_messages": pair}]],
        "vscode": [vscode(asked)],
        "vscode-log": [{"kind": 0, "v": vscode()}, {"kind": 2, "k": ["requests"], "v": [asked]}],
        "list": [plain],
        "lines": plain,
        "dataset": [{"messages": plain}],
        "sharegpt": [[{"id": 7, "created": iso(0), "conversations": shared}]],
    }
