"""A model on loopback that follows a script, in the streaming protocol of each coding agent."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

# For requests that an agent makes for itself, such as a title. They offer no tools.
ASIDE = "A chat"
_numbers = count(1)


class ToolCall(NamedTuple):
    name: str
    arguments: dict
    namespace: str | None = None


class ScriptedModel:
    def __init__(self):
        self.url = ""
        self.script = []
        """The coming answers: each a text or a ToolCall."""
        self.requests = []
        """The body of each request that took a step of the script."""

    def answer(self, path, body):
        """Return the events to stream, or None if the path is no model's."""
        if not (events := next((e for ending, e in _PROTOCOLS.items() if ending in path), None)):
            return None
        if not body.get("tools"):
            return events(ASIDE)
        self.requests.append(body)
        return events(self.script.pop(0) if self.script else "The script has ended.")


@contextmanager
def scripted_model():
    """Serve a ScriptedModel. As a proxy it refuses everything, so that no agent phones home."""
    model = ScriptedModel()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            events = model.answer(self.path, json.loads(data)) if self.path[0] == "/" else None
            with suppress(ConnectionError):
                if events is None:
                    return self.send_error(404)
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in events:
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
                if "chat/completions" in self.path:
                    self.wfile.write(b"data: [DONE]\n\n")
            return None

        def do_GET(self):
            with suppress(ConnectionError):
                self.send_error(404)

        do_CONNECT = do_HEAD = do_GET  # noqa: N815

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        model.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield model
        finally:
            server.shutdown()
            thread.join()


def _chat_completions(step):
    number, delta, reason = next(_numbers), {"content": step}, "stop"
    if isinstance(step, ToolCall):
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    head = {"id": f"chat{number}", "object": "chat.completion.chunk", "model": "scripted"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [
        {**head, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


def _responses(step):
    number = next(_numbers)
    if isinstance(step, ToolCall):
        item = {"type": "function_call", "call_id": f"call_{number}", "name": step.name}
        item |= {"arguments": json.dumps(step.arguments), "namespace": step.namespace}
    else:
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    response = {"id": f"resp_{number}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _gemini(step):
    part = {"text": step}
    if isinstance(step, ToolCall):
        part = {"functionCall": {"name": step.name, "args": step.arguments}}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


def _anthropic(step):
    number, reason = next(_numbers), "end_turn"
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    if isinstance(step, ToolCall):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        reason = "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    return [
        {"type": "message_start", "message": {**message, "model": "scripted", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


_PROTOCOLS = {
    "/chat/completions": _chat_completions,
    "/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/messages?": _anthropic,
}
