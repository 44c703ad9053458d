"""A fake model endpoint: a JSON server on loopback, whose replies the test chooses."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.support import WordEmbedder

WORDS = WordEmbedder(dimensions=32, synonyms={"food": "peanuts"})


def chat_reply(content):
    """Return an answer that reads as a reply in both OpenAI's API and Anthropic's."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    message = {"role": "assistant", "content": content}
    return 200, {"choices": [{"message": message}], "content": blocks}


def embeddings_reply(body):
    """Answer in reverse order, since only `index` says which text a vector is for."""
    data = [
        {"index": index, "embedding": WORDS.embed_query(text)[: body.get("dimensions")].tolist()}
        for index, text in enumerate(body["input"])
    ]
    return 200, {"object": "list", "data": data[::-1]}


@contextmanager
def serving(answer):
    """Serve the status, reply and any headers of `answer(body)`. Yield `url` and `requests`.

    A reply is JSON, or bytes, or an iterator of bytes to send as they come.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            status, reply, headers = (*answer(body), {"Retry-After-Ms": "1"})[:3]
            if not isinstance(reply, Iterator):
                data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                reply, headers = [data], {"Content-Length": str(len(data))} | headers
            with suppress(ConnectionError):  # The client has timed out.
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.writelines(reply)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()
            thread.join()
