"""An editor's data folder, written and read back with none of the code under test."""

import base64
import json
import sqlite3
from contextlib import closing

from click.testing import CliRunner

from harkback import HarkbackError
from harkback.interfaces.cli.app import harkback
from tests.support import snapshot

INDEX = "chat.ChatSessionStore.index"
MODELS = "agentSessions.model.cache"
STATES = "agentSessions.state.cache"
MEMENTO = "memento/interactive-session-view-copilot"
START = 1_760_000_000_000


def request(n, **fields):
    return {
        "requestId": f"request_{n}",
        "timestamp": START + 1000 * n,
        "message": {"text": f"question {n}", "parts": []},
        "response": [{"value": f"answer {n}"}],
        "modelState": {"value": 1, "completedAt": START + 1000 * n + 500},
    } | fields


def session(id, numbers=(), **fields):
    return {
        "version": 3,
        "sessionId": id,
        "creationDate": START,
        "responderUsername": "GitHub Copilot",
        "initialLocation": "panel",
        "requests": [request(n) for n in numbers],
    } | fields


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def lines(*entries):
    return "".join(f"{compact(entry)}\n" for entry in entries)


def initial(state):
    return {"kind": 0, "v": state}


def push(*requests, **fields):
    return {"kind": 2, "k": ["requests"], "v": list(requests)} | fields


def log(id, numbers, **fields):
    """As the editor writes one: an empty session, then a line for each request."""
    return lines(initial(session(id, **fields)), *(push(request(n)) for n in numbers))


def uri(id):
    encoded = base64.urlsafe_b64encode(id.encode()).decode().rstrip("=")
    return f"vscode-chat-session://local/{encoded}"


def entry(id, **fields):
    return {"sessionId": id, "title": f"About {id}", "lastMessageDate": START} | fields


class Storage:
    """One workspace, or with `id` empty-window, the windows that had no folder."""

    def __init__(self, data, id="4f2a", folder="file:///work/my%20shop"):
        self.data = data
        if id == "empty-window":
            self.home = data / "User" / "globalStorage"
            self.chats = self.home / "emptyWindowChatSessions"
        else:
            self.home = data / "User" / "workspaceStorage" / id
            self.chats = self.home / "chatSessions"
        self.chats.mkdir(parents=True)
        if folder and id != "empty-window":
            (self.home / "workspace.json").write_text(json.dumps({"folder": folder}))
        self.database = self.home / "state.vscdb"
        self.sql("CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.database, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            return connection.execute(statement, values).fetchall()

    def get(self, key):
        rows = self.sql("SELECT value FROM ItemTable WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def set(self, key, value):
        text = value if isinstance(value, str | bytes) else json.dumps(value)
        self.sql("INSERT INTO ItemTable VALUES (?, ?)", key, text)

    @property
    def entries(self):
        return (self.get(INDEX) or {"entries": {}})["entries"]

    def register(self, id, **fields):
        self.set(INDEX, {"version": 1, "entries": self.entries | {id: entry(id, **fields)}})

    def write(self, name, content, *, listed=True):
        if isinstance(content, dict):
            content = json.dumps(content, indent=2)
        path = self.chats / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if listed:
            self.register(name.partition(".")[0])
        return path

    def state(self, name):
        """Of a file that was rewritten, which must be one ended line of strict UTF-8."""
        line, rest = (self.chats / name).read_bytes().decode().split("\n")
        value = json.loads(line)
        assert rest == ""
        assert value.get("kind") == (0 if name.endswith(".jsonl") else None)
        return value.get("v", value)

    def contents(self):
        return snapshot(self.chats), sorted(self.sql("SELECT * FROM ItemTable"))

    def run(self, *arguments, status=0, input=None):
        result = invoke(*arguments, "--data-dir", self.data, input=input)
        assert result.exit_code == status, (result.output, result.exception)
        return result

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def refusal(self, *arguments, input=None):
        """The error of a command that must leave everything as it is."""
        before = snapshot(self.data)
        error = self.run(*arguments, status=1, input=input).exception
        assert isinstance(error, HarkbackError)
        assert snapshot(self.data) == before
        return str(error)

    def change(self, *arguments):
        """Run a change, and see that running it again changes nothing."""
        report = self.json(*arguments, "--yes")
        after = snapshot(self.data)
        assert self.json(*arguments, "--yes") == {"steps": [], "applied": False, "backups": []}
        assert snapshot(self.data) == after
        return report

    def problems(self):
        before = snapshot(self.data)
        result = invoke("doctor", "--json", "--data-dir", self.data)
        kinds = [problem["kind"] for problem in json.loads(result.stdout)["problems"]]
        assert result.exit_code == bool(kinds)
        assert snapshot(self.data) == before
        return kinds

    def repair(self):
        """The kinds of problem that the doctor named, all of which the repair must end."""
        kinds = self.problems()
        assert [step["kind"] for step in self.change("repair")["steps"]] == kinds
        assert self.problems() == []
        return kinds


def invoke(*arguments, input=None):
    result = CliRunner().invoke(harkback, ["vscode", *map(str, arguments)], input=input)
    if not isinstance(result.exception, HarkbackError | SystemExit | None):
        raise result.exception
    return result
