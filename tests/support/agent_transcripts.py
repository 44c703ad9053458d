"""Builders of small chats, as the agents that rewrite or replay their files keep them."""

import json
import sqlite3
from contextlib import closing

from tests.support.transcripts import iso, moment, uid

CLINE_DETAILS = "<environment_details>\nACT MODE\n</environment_details>"


def milliseconds(second):
    return int(moment(second).timestamp() * 1000)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def database(path, **tables):
    """Write each table's rows, in place of any that it had. Lists and objects become JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        for name, rows in tables.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            connection.execute(f"DROP TABLE IF EXISTS {name}")
            connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            for row in rows:
                values = [row.get(column) for column in columns]
                values = [json.dumps(v) if isinstance(v, dict | list) else v for v in values]
                connection.execute(
                    f"INSERT INTO {name} VALUES ({', '.join('?' * len(values))})", values
                )
    return path


def text(words):
    return {"type": "text", "text": words}


def tool_use(name, id=None, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments} | ({"id": id} if id else {})


def cursor_prompt(words, minute=0):
    time = f"<timestamp>Friday, Mar 14, 2025, 2:{30 + minute} PM (UTC+5:30)</timestamp>"
    content = [text(f"{time}\n<user_query>\n{words}\n</user_query>")]
    return {"role": "user", "message": {"content": content}}


def cursor_reply(words, *calls):
    return {"role": "assistant", "message": {"content": [text(f"{words}\n\n[REDACTED]"), *calls]}}


def cursor_rows(id, bubbles, **about):
    headers = [{"bubbleId": f"b{number}"} for number in range(len(bubbles))]
    about = {"createdAt": milliseconds(0), "fullConversationHeadersOnly": headers} | about
    rows = [{"key": f"bubbleId:{id}:b{n}", "value": bubble} for n, bubble in enumerate(bubbles)]
    return [{"key": f"composerData:{id}", "value": about}, *rows]


def gemini_header(id="g1", **fields):
    times = {"startTime": iso(0), "lastUpdated": iso(0)}
    return {"sessionId": id, "projectHash": "0", **times, "kind": "main"} | fields


def gemini_message(id, type, words, second, **fields):
    content = [{"text": words}] if type == "user" else words
    return {"id": uid(id), "timestamp": iso(second), "type": type, "content": content} | fields


def copilot_event(type, second, agent=None, **data):
    event = {"type": type, "data": data, "id": uid((type, second)), "timestamp": iso(second)}
    return event | ({"agentId": agent} if agent else {})


def opencode_message(id, role, second, *parts, **info):
    info = {"id": id, "role": role, "time": {"created": milliseconds(second)}} | info
    parts = [text(part) if isinstance(part, str) else part for part in parts]
    return {"info": info, "parts": [{"id": f"{id}p{n}"} | part for n, part in enumerate(parts)]}


def opencode_export(*messages, id="o1", updated=0, **info):
    time = {"created": milliseconds(0), "updated": milliseconds(updated)}
    return {"info": {"id": id, "projectID": "p", "time": time} | info, "messages": list(messages)}


def opencode_database(path, *exports):
    def data(value):
        return {name: one for name, one in value.items() if name != "id"}

    sessions, messages, parts = [], [], []
    for export in exports:
        info = export["info"]
        row = {"time_created": info["time"]["created"], "time_updated": info["time"]["updated"]}
        sessions.append(data(info) | row | {"id": info["id"], "parent_id": info.get("parentID")})
        for message in export["messages"]:
            id, created = message["info"]["id"], message["info"]["time"]["created"]
            row = {"id": id, "session_id": info["id"], "time_created": created}
            messages.append(row | {"data": data(message["info"])})
            parts += [{"id": p["id"], "message_id": id, "data": data(p)} for p in message["parts"]]
    return database(path, session=sessions, message=messages, part=parts)


def antigravity_step(number, type, content, second=None, **fields):
    source = {"USER_INPUT": "USER_EXPLICIT", "CHECKPOINT": "SYSTEM"}.get(type, "MODEL")
    if type == "USER_INPUT":
        content = f"<USER_REQUEST>\n{content}\n</USER_REQUEST>"
        content += "\n<ADDITIONAL_METADATA>\nThe time is 9.\n</ADDITIONAL_METADATA>"
    step = {"step_index": number, "source": source, "type": type, "content": content}
    return step | {"created_at": iso(number if second is None else second)} | fields


def blocks(role, *content, **fields):
    content = [text(block) if isinstance(block, str) else block for block in content]
    return {"role": role, "content": content} | fields


def cline_session(*messages, id="c1", **fields):
    about = {"version": 1, "updated_at": iso(60), "agent": "lead", "sessionId": id} | fields
    numbered = [{"id": f"{id}m{n}", "ts": milliseconds(n)} | m for n, m in enumerate(messages)]
    return about | {"messages": numbered}


def continue_session(*history, **fields):
    items = [item if "message" in item else {"message": item} for item in history]
    return {"sessionId": "n1", "workspaceDirectory": "", "history": items} | fields


def goose_header(**fields):
    return {"working_dir": "", "description": "Trip", "message_count": 2} | fields


def in_every_agents_format(question, answer):
    """Return, for each JSON format with times, the values of a file that holds this exchange."""
    asked = gemini_message("q", "user", question, 0)
    answered = gemini_message("a", "gemini", answer, 1)
    return {
        "cursor": [cursor_prompt(question), cursor_reply(answer)],
        "gemini": [gemini_header(), asked, answered],
        "antigravity": [
            antigravity_step(0, "USER_INPUT", question),
            antigravity_step(1, "PLANNER_RESPONSE", answer),
        ],
        "opencode": [
            opencode_export(
                opencode_message("q", "user", 0, question),
                opencode_message("a", "assistant", 1, answer),
            )
        ],
        "copilot": [
            copilot_event("session.start", 0, sessionId="p1"),
            copilot_event("user.message", 0, content=question),
            copilot_event("assistant.message", 1, content=answer),
        ],
        "cline": [cline_session(blocks("user", question), blocks("assistant", answer))],
        "cline-task": [
            [
                blocks("user", f"<task>\n{question}\n</task>", CLINE_DETAILS, ts=milliseconds(0)),
                blocks("assistant", answer, ts=milliseconds(1)),
            ]
        ],
        "goose": [
            goose_header(id="s1"),
            blocks("user", question, created=iso(0)),
            blocks("assistant", answer, created=iso(1)),
        ],
    }
