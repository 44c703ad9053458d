"""Everyday calls cost the same in a large store as in a small one, counted in SQLite's steps."""

import pytest

from harkback.storage.sqlite import database
from tests.support.stores import call, fill, reopen


def erase_later(store, **target):
    return store.erase(store.plan_erase(**target).token, defer=True)


CALLS = {
    "add with a key": lambda s, chat, n: chat.add("x", key=f"key {n}"),
    "import a turn": lambda s, chat, n: chat.import_([{"text": "x", "source_id": f"new {n}"}]),
    "last messages": lambda s, chat, n: chat.messages(last=3),
    "window": lambda s, chat, n: chat.window(last=2),
    "tool result": lambda s, chat, n: (
        chat.add(role="assistant", tool_calls=[call("c")]),
        chat.tools.finish("c", "done"),
    ),
    "get and history": lambda s, chat, n: s.history(s.get(chat.files.get("f0").id).id),
    "write a file": lambda s, chat, n: chat.files.write("f0", f"text {n}"),
    "read a file's past": lambda s, chat, n: chat.files.as_of(s.mark()).read("f0"),
    "list a folder": lambda s, chat, n: chat.files.ls("lisbon"),
    "forget a file": lambda s, chat, n: (chat.files.write("g", "x"), chat.files.forget("g")),
    "rate an answer": lambda s, chat, n: chat.qa.rate(chat.qa.list(last=1)[0].id, n),
    "answer history": lambda s, chat, n: chat.qa.history(),
    "list memories": lambda s, chat, n: s.memories.list(prefix="alice"),
    "update a memory": lambda s, chat, n: s.memories.update(
        s.memories.list(session=chat.name, key="goal")[0].id, text=f"goal {n}"
    ),
    "forget and restore": lambda s, chat, n: s.restore(
        id=s.forget(id=chat.messages(last=1)[0].id).ids
    ),
    "delete a session": lambda s, chat, n: s.sessions.restore(
        s.sessions.delete("alice/trip/hotels").sessions[0]
    ),
    "plan by prefix": lambda s, chat, n: s.plan_erase(prefix="alice/trip/hotels"),
    "erase by id": lambda s, chat, n: erase_later(s, id=chat.add("x").id),
    "erase a session": lambda s, chat, n: erase_later(
        s, session=s.session("gone").add("x").session
    ),
    "erase by prefix": lambda s, chat, n: erase_later(s, prefix=s.session("gone").add("x").session),
    "newest sessions": lambda s, chat, n: s.sessions.list(limit=1),
    "a chat's sessions": lambda s, chat, n: s.sessions.list(chat_id="quiet"),
    "active session": lambda s, chat, n: s.sessions.active("quiet"),
}


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    steps, connect = [0], database.connect

    def count():
        steps[0] += 1
        return False

    def counting(path, **options):
        connection = connect(path, **options)
        connection.set_progress_handler(count, 10)
        return connection

    def measure(round):
        for name, make in CALLS.items():
            store.sessions.set("quiet", chat_id="quiet")
            before = steps[0]
            make(store, chat, round)
            yield name, 10 * (steps[0] - before)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "connect", counting)
        with reopen(tmp_path_factory.mktemp("growing")) as store:
            chat = fill(store)
            chat.files.write("f0", "text")
            small = dict(measure(1))
            chat.add_many(({"text": "x", "key": f"k{n}"} for n in range(1500)), defer=True)
            chat.import_(({"text": "x", "source_id": f"s{n}"} for n in range(500)), defer=True)
            for n in range(1, 250):
                chat.files.write(f"f{n}", "", defer=True)
                store.sessions.set(f"other/{n}", chat_id=f"chat {n}")
            store.session("erased").add_many([{"text": "x"}] * 1500, defer=True)
            erase_later(store, session="erased")  # For its tombstones.
            return {name: (small[name], large) for name, large in measure(2)}


@pytest.mark.parametrize("name", CALLS)
def test_the_cost_does_not_grow_with_the_store(costs, name):
    small, large = costs[name]
    assert 0 < large < small + 1000
