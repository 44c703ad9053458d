"""Listings are whole, however long they are and whatever is written meanwhile."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback.interfaces.remote import paging
from tests.support import texts

PAGE = 4


@pytest.fixture(autouse=True, scope="module")
def _short_pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "MAX_PAGE", PAGE)
        yield


def test_every_listing_pages_by_itself(remote, library):
    chat = library.session("chat")
    for n in range(11):
        calls = [{"id": f"call-{n}", "name": "ls", "arguments": {}}]
        chat.add(f"Message {n}", role="assistant", tool_calls=calls)
        chat.files.write(f"notes/{n}.md", "A note")
        chat.qa.add(f"Question {n}?", "Yes")
        edited = library.remember(f"Version {n}", key="edited")
        library.remember(f"Memory {n}", session=f"user/{n}")
    for listing in (
        lambda store: store.records(limit=None),
        lambda store: store.records(limit=9, offset=3),
        lambda store: store.records(limit=0),
        lambda store: store.memories.list(limit=None),
        lambda store: store.sessions.list(limit=None),
        lambda store: store.history(edited.id),
        lambda store: store.session("chat").messages(),
        lambda store: store.session("chat").messages(last=9),
        lambda store: store.session("chat").messages(last=0),
        lambda store: store.session("chat").files.ls(),
        lambda store: store.session("chat").tools.list(),
        lambda store: store.session("chat").qa.list(),
    ):
        assert listing(remote) == listing(library)
    assert texts(remote.session("chat").messages()) == [f"Message {n}" for n in range(11)]


edits = st.lists(st.tuples(st.booleans(), st.integers(0, 40)), max_size=8)


@given(size=st.integers(0, 30), between_pages=st.lists(edits, max_size=8))
def test_an_item_that_stays_listed_is_returned_once_whatever_else_changes(size, between_pages):
    items, new = list(range(size)), iter(range(size, 1000))

    def page(limit, offset):
        for adds, place in between_pages.pop() if between_pages else ():
            items[place : place + (not adds)] = [next(new)] * adds
        more = offset + limit < len(items)
        return {"items": items[offset:][:limit], "next_offset": offset + limit if more else None}

    found = paging.listing(page, "items")
    stayed = [item for item in items if item < size]
    assert len(found) == len(set(found))
    assert [item for item in found if item in stayed] == stayed
