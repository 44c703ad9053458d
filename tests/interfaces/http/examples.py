"""One user's records of every kind, and for each route a request that succeeds on them."""

import json

from harkback.memory.access_tokens import Tokens
from harkback.memory.listing import reading_list
from harkback.memory.transfer import lines

SHARED_CHAT, TURN = "chat-of-both", "turn-of-both"
FACT = {
    "message": 1,
    "quote": "I am allergic to peanuts",
    "text": "Is allergic to peanuts.",
    "type": "fact",
    "subject": "user",
    "attribute": "allergy",
    "value": "peanuts",
    "when": "",
}


def transcript(text, **more):
    turns = [{"id": TURN, "role": "user", "text": text}]
    return {"source": "app", "id": "chat", "file": "chat.json", "turns": turns, **more}


def populate(store, user, marker):
    """Write a user's records, and return the ids by which a request could name them."""
    chat = store.session(f"{user}/trip")
    store.sessions.set(chat.name, title=f"Peanuts {marker}", chat_id=f"{user}/chat", source="app")
    store.sessions.set(f"{user}/group", chat_id=SHARED_CHAT)
    message = chat.add(f"I am allergic to peanuts {marker}", author="Ann", tags="food", key="first")
    call = {"id": f"call-{marker}", "name": "search", "arguments": {"for": marker}}
    chat.add(role="assistant", tool_calls=[call])
    memory = store.remember("No peanuts on the trip", session=chat.name, title="Peanuts")
    store.memories.update(memory.id, text=f"No peanuts on the trip {marker}")
    store.remember(f"Never book peanuts {marker}", session=chat.name, key="rule", pinned=True)
    chat.files.write("plan.md", f"buy peanuts {marker}")
    chat.qa.set_graph_context(f"graph {marker}")
    hidden = store.remember(f"hidden peanuts {marker}", session=chat.name)
    store.session(f"{user}/old").add(f"old peanuts {marker}")
    store.sessions.delete(f"{user}/old")
    return {
        "message": message.id,
        "reference": reading_list(store, chat.name, False, True).unread().references[0],
        "call": call["id"],
        "memory": memory.id,
        "answer": chat.qa.add("Any peanuts?", marker).id,
        "step": chat.traces.add("search", result=f"peanuts {marker}").id,
        "delegation": chat.delegations.create(f"find peanuts {marker}", name="helper").id,
        "snapshot": chat.snapshots.save().id,
        "hidden": hidden.id,
        "receipt": store.forget(hidden.id).id,
        "token": Tokens(store).create(name=f"App {marker}", prefix=chat.name)[0].id,
    }


def examples(ids, plan_token):
    """Return a valid request for each route, by path, for the user `alice`."""
    trip, named, query = {"session": "alice/trip"}, {"name": "alice/trip"}, {"query": "peanuts"}
    memory, file = {"id": ids["memory"]}, {**trip, "path": "plan.md"}

    def its(kind):
        return {**trip, "id": ids[kind]}

    requests = {
        "recall": {**query, "explain": True, "highlight": True},
        "context": {**query, "min_relevance": 0, "profile": True},
        "profile": {},
        "why": {**query, **memory, "k": 1},
        "get": memory,
        "history": memory,
        "records": {},
        "offset": {**memory, "expired": True},
        "mark": {},
        "stats": {},
        "whoami": {},
        "export": {},
        "forget": {"tags": "food"},
        "restore": {"receipt": ids["receipt"]},
        "plan_erase": {"everything": True},
        "erase": {"token": plan_token},
        "audit": {},
        "remember": {"text": "No peanuts on the trip"},
        "remember_many": {
            "memories": [
                {"text": "No peanuts on the trip", "pinned": True},
                {**trip, "text": "Any food", "key": "rule", "at": "2020-01-01", "if_newer": True},
            ]
        },
        "sessions/list": {},
        "sessions/tree": {},
        "sessions/get": {"name": "alice/group"},
        "sessions/count": {},
        "sessions/search": query,
        "sessions/active": {"chat_id": SHARED_CHAT},
        "sessions/set": {**named, "model": "small"},
        "sessions/rename": {"name": "alice/group", "title": "Group"},
        "sessions/touch": {"name": "alice/group"},
        "sessions/move": {"name": "alice/group", "to": "alice/moved"},
        "sessions/activate": named,
        "sessions/delete": named,
        "sessions/restore": {"name": "alice/old"},
        "messages/add": {**trip, "text": "more"},
        "messages/add_many": {**trip, "messages": [{"text": "more"}]},
        "messages/list": trip,
        "messages/window": trip,
        "tools/list": trip,
        "tools/get": its("call"),
        "tools/finish": {**its("call"), "output": "found"},
        "tools/set_status": {**its("call"), "status": "running"},
        "memories/list": {},
        "memories/get": memory,
        "memories/find": {"title": "peanuts"},
        "memories/similar": memory,
        "memories/update": {**memory, "text": "changed"},
        "memories/deactivate": memory,
        "memories/activate": memory,
        "memories/pin": memory,
        "memories/unpin": memory,
        "memories/revert": memory,
        "memories/extract": {"id": ids["message"], "quote": "allergic to peanuts"},
        "files/write": {**file, "text": "changed"},
        "files/edit": {**file, "old": "buy", "new": "sell"},
        "files/get": file,
        "files/ls": trip,
        "files/grep": {**trip, **query},
        "files/forget": file,
        "qa/add": {**trip, "question": "Why?", "answer": "Because."},
        "qa/get": its("answer"),
        "qa/list": trip,
        "qa/update": {**its("answer"), "answer": "changed"},
        "qa/rate": {**its("answer"), "score": 2},
        "qa/history": trip,
        "qa/set_graph_context": {**trip, "text": "changed"},
        "traces/add": {**trip, "function": "look", "parameters": {"a": [1]}},
        "traces/get": its("step"),
        "traces/list": trip,
        "delegations/create": {**trip, "task": "look", "name": "second"},
        "delegations/complete": {**its("delegation"), "summary": "done"},
        "delegations/fail": its("delegation"),
        "delegations/get": its("delegation"),
        "delegations/list": trip,
        "snapshots/save": {**trip, "messages": [{"text": "more"}]},
        "snapshots/compact": {**trip, "summary": "so far"},
        "snapshots/get": its("snapshot"),
        "snapshots/read": its("snapshot"),
        "snapshots/list": trip,
        "sessions/with_memories": {},
        "batch": {
            "conditions": [{**trip, "kind": "file", "by": "key", "value": "new.md", "finds": {}}],
            "changes": [
                {"record": {**trip, "kind": "file", "fields": {"path": "new.md", "text": "a"}}}
            ],
        },
        "import": {"jsonl": "\n".join(map(json.dumps, [lines.HEADER, lines.END]))},
        "messages/import": {**trip, "messages": [{"text": "more", "source_id": f"app:{TURN}"}]},
        "transcripts/sync": {"parts": [transcript("more")]},
        "learn/unread": {"prefix": "alice"},
        "learn/read": {"prefix": "alice", "references": [ids["reference"]]},
        "learn/file": {"prefix": "alice", "references": [ids["reference"]], "proposals": [FACT]},
        "hooks/briefing": {"prefixes": ["alice"], "chat_id": "alice/new"},
        "hooks/prompt": {"prefixes": ["alice"], "chat_id": "alice/new", "prompt": "peanuts"},
        "tokens/create": {"name": "Planner", "prefix": "alice/trip", "rights": "read"},
        "tokens/list": {},
        "tokens/revoke": {"id": ids["token"]},
    }
    return {f"/v1/{name}": request for name, request in requests.items()}
