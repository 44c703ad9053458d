"""A JSON value is limited by its real length, and what is already stored stays usable."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback import InvalidInputError, Store
from harkback.core import validation
from tests.support import WordEmbedder

pytestmark = pytest.mark.sqlite_only

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**300), 10**300)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)
HUGE = {"numbers": [10**300] * 3400}
HUGE_FLAGS = {"\0" * 170_000: True}
HUGE_CALL = {"id": "1", "name": "f", "arguments": {"numbers": [10**300] * 34_000}}
WRITES = {
    "message": lambda store: store.session("s").add("x", metadata=HUGE),
    "memory": lambda store: store.remember("x", metadata=HUGE),
    "session": lambda store: store.sessions.set("s", metadata=HUGE),
    "parameters": lambda store: store.session("s").traces.add("f", parameters=HUGE),
    "result": lambda store: store.session("s").traces.add("f", result=HUGE),
    "flags": lambda store: store.session("s").qa.add("q", "a", flags=HUGE_FLAGS),
}


@given(VALUES)
def test_the_limit_is_the_length_of_compact_json(value):
    length = len(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    assert validation.json_value(value, "value", length) == value
    with validation.already_stored():
        assert validation.json_value(value, "value", length) == value
    with pytest.raises(InvalidInputError, match="characters as JSON"):
        validation.json_value(value, "value", length - 1)


@pytest.mark.parametrize("name", WRITES)
def test_every_field_is_limited(store, name):
    with pytest.raises(InvalidInputError, match="over 1,000,000 characters"):
        WRITES[name](store)
    assert store.stats().sessions == 0


def test_arguments_and_edits_are_limited(store):
    chat = store.session("s")
    with pytest.raises(InvalidInputError, match="over 10,000,000 characters"):
        chat.add("x", role="assistant", tool_calls=[HUGE_CALL])
    with pytest.raises(InvalidInputError, match="over 1,000,000 characters"):
        store.memories.update(store.remember("x").id, metadata=HUGE)
    with pytest.raises(InvalidInputError, match="over 1,000,000 characters"):
        chat.qa.update(chat.qa.add("q", "a").id, flags=HUGE_FLAGS)


def test_what_an_earlier_release_stored_can_be_edited_exported_and_imported(store, tmp_path):
    with validation.already_stored():
        written = {name: WRITES[name](store) for name in ("message", "memory", "session", "flags")}
    assert store.memories.update(written["memory"].id, text="y").metadata == HUGE
    assert store.session("s").qa.rate(written["flags"].id, 5).flags.items() >= HUGE_FLAGS.items()
    store.sessions.set("s", title="Renamed")
    store.export(exported := io.BytesIO())
    exported.seek(0)
    with Store(tmp_path / "other", embedder=WordEmbedder()) as other:
        assert other.import_(exported).added == 3
        assert other.get(written["message"].id).metadata == HUGE
        assert other.sessions.get("s").metadata == HUGE
        with pytest.raises(InvalidInputError, match="over 1,000,000 characters"):
            WRITES["memory"](other)
