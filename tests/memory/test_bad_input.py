"""Whatever an argument holds, a call succeeds or raises a HarkbackError and changes nothing."""

import inspect
import io
import typing

import pytest

from harkback import HarkbackError, StoreError
from tests.support.stores import exported, fill, reopen

JUNK = [None, "", " ", "a\0b", "\ud800", b"x", -1, 10**30, float("nan"), [[]], {1: 2}, object()]
PARTS = ["sessions", "memories", "tools", "files", "qa", "traces", "delegations", "snapshots"]
OF_THE_STORE = [
    "remember",
    "get",
    "history",
    "records",
    "forget",
    "restore",
    "plan_erase",
    "erase",
    "audit",
]


def methods(owner):
    return [m for name, m in inspect.getmembers(owner, inspect.ismethod) if name[0] != "_"]


def argument_names(method):
    for parameter in inspect.signature(method).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from (*typing.get_args(parameter.annotation)[0].__annotations__, "misspelt")
        elif parameter.name != "defer":
            yield parameter.name


@pytest.mark.parametrize("part", ["store", "chat", *PARTS])
def test_junk_in_any_argument(store, tmp_path, part):
    chat = fill(store)
    owner = (
        {"store": store, "chat": chat}.get(part)
        or getattr(store, part, None)
        or getattr(chat, part)
    )
    kind = {"qa": "qa", "traces": "trace", "delegations": "delegation", "snapshots": "snapshot"}
    good = {
        "id": "c1" if part == "tools" else store.records(kind=kind.get(part, "memory"))[0].id,
        "name": chat.name,
        "path": "lisbon/plan.md",
        "messages": [],
        "score": 3,
        "status": "running",
        "moment": store.mark(),
    }
    called = [getattr(store, name) for name in OF_THE_STORE] if part == "store" else methods(owner)
    refusals = 0
    for method in called:
        parameters = inspect.signature(method).parameters.values()
        needed = [
            p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD
        ]
        arguments = {name: good.get(name, "two") for name in needed}
        for name in argument_names(method):
            for junk in JUNK:
                change = last_change(store)
                try:
                    method(**arguments | {name: junk})
                except HarkbackError as error:
                    refusals += 1
                    assert not isinstance(error, StoreError), (method, name, junk)  # noqa: PT017
                    assert last_change(store) == change, (method, name, junk)
    assert refusals > 50
    with reopen(tmp_path / "copy") as copy:
        copy.import_(io.StringIO(exported(store)), defer=True)
        assert (exported(copy), store.check().problems) == (exported(store), [])


def last_change(store):
    with getattr(store, "direct", store)._core.reading() as (_, space):
        return space.change
