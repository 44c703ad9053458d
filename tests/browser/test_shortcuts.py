"""The keys that spare a reader from tabbing through a whole page."""

import pytest

from tests.browser.visitor import expect

pytestmark = pytest.mark.browser


def focused_card(visitor):
    return visitor.find(".card:focus-within .text")


def test_letters_move_through_records_and_pages(visitor, library):
    library.session("alice").add_many([{"text": f"turn {number}"} for number in range(1, 61)])
    visitor.open()
    visitor.press("j", "Enter")
    visitor.press("j", "j", "j", "k")
    expect(focused_card(visitor)).to_have_text("turn 2")
    visitor.press("Enter")
    expect(visitor.find("#record .body .text")).to_have_text("turn 2")
    visitor.press(*"j" * 30)
    expect(focused_card(visitor)).to_have_text("turn 32")
    expect(focused_card(visitor)).to_be_in_viewport(ratio=1)
    visitor.press("n")
    visitor.press("n", "j", "k")  # Neither goes past an end.
    expect(focused_card(visitor)).to_have_text("turn 51")
    visitor.press("p")
    assert visitor.texts[0] == "turn 1"


def test_a_field_keeps_its_letters_and_an_arrow_leaves_it_for_the_hits(visitor, library):
    library.session("alice").add("jkt")
    visitor.open(view="files")
    visitor.press("/", "ArrowDown")
    expect(visitor.find("#content")).to_be_focused()  # There is no record to go to.
    visitor.press("/", *"jkt?", "Enter")
    assert visitor.place == {"q": "jkt?"}
    visitor.press("ArrowDown")
    expect(focused_card(visitor)).to_have_text("jkt")
    visitor.press("Enter")
    visitor.press("?")
    expect(visitor.role("dialog", name="Keys")).to_be_focused()
    assert "j k" in visitor.role("dialog").inner_text()
    visitor.press("Escape")
    expect(visitor.role("dialog")).to_be_hidden()
    expect(visitor.find("#record")).to_be_focused()


@pytest.mark.parametrize("width", [1280, 1000, 360])
def test_the_tree_is_one_key_away_at_any_width(visitor, library, width):
    message = library.session("alice").add("hello")
    visitor.page.set_viewport_size({"width": width, "height": 640})
    visitor.open(session="alice", record=message.id)
    visitor.press("t")
    expect(visitor.role("treeitem", name="alice")).to_be_focused()
