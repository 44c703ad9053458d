"""The tree, conversations and listings, by keyboard."""

import pytest

from tests.browser.browsers import settle
from tests.browser.visitor import expect

pytestmark = pytest.mark.browser


def labels(visitor):
    return visitor.find("#tree .label").all_text_contents()


def test_the_tree_opens_a_level_at_a_time_and_leads_to_a_conversation(visitor, library):
    library.session("alice/trip").add("I am allergic to peanuts", author="Alice")
    library.session("alice/trip").add("Noted", role="assistant")
    library.sessions.set("alice/trip", title="Lisbon", model="small-model")
    library.session("alice").add("said to alice herself")
    library.session("bob").add("hello")
    visitor.open()
    assert labels(visitor) == ["All sessions", "alice", "bob"]
    assert sum(url.endswith("/tree") for url in visitor.requests) == 1

    visitor.tab_to(visitor.role("treeitem", name="All sessions"))
    visitor.press("ArrowDown", "ArrowRight")
    assert labels(visitor) == ["All sessions", "alice", "This session", "Lisbon", "bob"]
    expect(visitor.focused).to_have_attribute("aria-expanded", "true")
    visitor.press("ArrowRight", "Enter")
    assert visitor.texts == ["said to alice herself"]
    visitor.press("ArrowDown", "Enter")
    assert visitor.place == {"session": "alice/trip"}
    assert visitor.texts == ["I am allergic to peanuts", "Noted"]
    assert visitor.find(".card .name").all_text_contents() == ["Alice", "Assistant"]
    expect(visitor.role("heading", level=1)).to_have_text("Lisbon")
    expect(visitor.find(".facts")).to_contain_text("small-model")
    expect(visitor.focused).to_have_attribute("aria-selected", "true")

    visitor.press("ArrowLeft", "ArrowLeft")
    assert labels(visitor) == ["All sessions", "alice", "bob"]
    visitor.back()
    assert visitor.texts == ["said to alice herself"]
    visitor.page.go_forward()
    visitor.page.reload()
    settle(visitor.page)
    assert visitor.texts == ["I am allergic to peanuts", "Noted"]
    expect(visitor.role("treeitem", selected=True)).to_contain_text("Lisbon")


def test_a_wide_level_and_its_listing_come_in_pages(visitor, library):
    for number in range(105):
        library.sessions.set(f"team/{number:03}")
    visitor.open(prefix="team")
    assert visitor.find(".session .name").all_text_contents()[::49] == ["104", "055"]
    visitor.choose("button", "Next")
    assert visitor.find(".session .name").all_text_contents()[::49] == ["054", "005"]

    visitor.tab_to(visitor.role("treeitem", name="team"), "Shift+Tab")
    visitor.press("ArrowRight")
    visitor.press("End")
    expect(visitor.focused).to_have_text("Show more (5 left)")
    visitor.press("Enter")
    assert labels(visitor)[2:] == [f"{number:03}" for number in range(105)]
    expect(visitor.focused).to_have_attribute("aria-posinset", "101")

    visitor.tab_to(visitor.role("textbox", name="Go to a session"), "Shift+Tab")
    visitor.type("team/077")
    visitor.press("Enter")
    assert visitor.find(".session .name").all_text_contents() == ["077"]


def test_a_long_conversation_is_paged_and_opens_at_a_hit(visitor, library):
    said = [f"turn {number}" for number in range(1, 261)]
    said[149] = "the password is in the blue folder"
    library.session("long").add_many([{"text": text} for text in said])
    visitor.open(session="long")
    assert visitor.texts == said[:50]
    visitor.choose("button", "Next")
    assert visitor.texts == said[50:100]
    visitor.press("Enter")  # The focus has stayed on Next.
    assert visitor.texts == said[100:150]
    visitor.choose("button", "Last")
    expect(visitor.find(".position")).to_have_text("211–260 of 260")
    visitor.tab_to(visitor.role("spinbutton"), "Shift+Tab")
    visitor.type("7")
    visitor.press("Enter")
    assert visitor.texts == said[6:56]

    visitor.recall("blue folder")
    visitor.choose("link", "In session")
    expect(visitor.focused).to_contain_text(said[149])
    expect(visitor.focused).to_be_in_viewport()
    assert visitor.texts == said[124:174]
    visitor.choose("link", "Details")
    visitor.choose("button", "Forget")
    expect(visitor.find(".position")).to_have_text("125–174 of 259")
    visitor.open(session="long", offset=900)
    expect(visitor.role("heading", level=2)).to_have_text("This page is past the end")


def test_each_view_lists_its_own_kind_from_the_session_or_the_prefix(visitor, library):
    trip = library.session("alice/trip")
    trip.add(role="assistant", tool_calls=[{"id": "1", "name": "book", "arguments": {"seats": 2}}])
    trip.tools.finish("1", "sold out", status="error")
    trip.files.write("notes/plan.md", "fly on Friday")
    trip.qa.add("When?", "On Friday")
    library.remember("Likes windows", session="alice/trip")
    library.memories.deactivate(library.remember("Likes aisles", session="alice").id)
    library.remember("Another's", session="alice2")
    visitor.open(session="alice/trip")
    assert visitor.texts == ['{\n  "seats": 2\n}', "sold out"]
    expect(visitor.find(".badge")).to_have_text("error")
    visitor.choose("link", "Memories")
    assert visitor.texts == ["Likes windows"]
    visitor.choose("link", "Files")
    assert visitor.texts == ["fly on Friday"]
    expect(visitor.find(".card .name")).to_have_text("notes/plan.md")
    visitor.choose("link", "Activity")
    expect(visitor.find(".card")).to_contain_text("On Friday")
    visitor.choose("link", "alice", "Shift+Tab")
    visitor.choose("link", "Memories")
    assert visitor.texts == ["Likes aisles", "Likes windows"]
    expect(visitor.find(".card").first).to_contain_text("inactive")


def test_a_long_text_comes_in_parts_and_no_character_is_halved(visitor, library):
    text = "a" + "🥜" * 40_000
    library.session("long").add(text, defer=True)
    visitor.open(session="long")
    assert visitor.texts == [text[:601]]
    visitor.tab_to(visitor.role("button", name="Show more"))
    visitor.press("Enter", "Enter")
    assert visitor.texts == [text]


def test_a_narrow_window_shows_one_part_at_a_time(visitor, library):
    library.session("alice").add("unbroken" * 60, author="A name that goes on " * 5)
    visitor.page.set_viewport_size({"width": 340, "height": 640})
    visitor.open()
    expect(visitor.role("tree")).to_be_hidden()
    visitor.choose("button", "Sessions")
    expect(visitor.find("#main")).to_be_hidden()
    visitor.press("ArrowDown", "Enter")
    expect(visitor.role("tree")).to_be_hidden()
    expect(visitor.role("link", name="Forgotten")).to_be_in_viewport(ratio=1)
    buttons = visitor.find("#show-tree, #choose-moment, #refresh").all()
    assert len({button.bounding_box()["y"] for button in buttons}) == 1
    visitor.choose("link", "Details")
    expect(visitor.find("#main")).to_be_hidden()
    for part in ("html", "#content", "#record"):
        assert visitor.find(part).evaluate("node => node.scrollWidth <= node.clientWidth")
    visitor.press("Escape")
    expect(visitor.focused).to_have_text("Details")


# The least contrast of any text that is shown with what is behind it, as WCAG 2 defines it.
CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
    .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (node, colour = getComputedStyle(node).backgroundColor) =>
    colour.startsWith("rgba") ? behind(node.parentElement) : colour;
  const ratios = [...document.body.querySelectorAll("*")]
    .filter((node) => node.checkVisibility() && node.firstChild?.nodeValue?.trim())
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return [light(behind(document.body)), Math.min(...ratios.map((r) => Math.max(r, 1 / r)))];
}"""


def test_text_is_legible_in_light_and_in_dark(visitor, library):
    memory = library.remember("Allergic to nuts", tags="health")
    library.memories.update(memory.id, text="Allergic to peanuts")
    visitor.open(q="peanuts", record=memory.id)
    library.memories.pin(memory.id)
    for place in ({}, {"q": "", "view": "profile"}, {"as_of": library.mark().isoformat()}):
        visitor.open(**visitor.place | place)
        for scheme in ("light", "dark"):
            visitor.page.emulate_media(color_scheme=scheme)
            brightness, contrast = visitor.page.evaluate(CONTRAST)
            assert (brightness > 0.5) == (scheme == "light")
            assert contrast >= 4.5


def test_the_tree_shows_where_one_is_and_keeps_the_rows_that_have_not_changed(visitor, library):
    for number in range(105):
        library.sessions.set(f"team/{number:03}")
    library.sessions.set("team/001", title="Has a helper")
    library.sessions.set("team/001/helper")
    visitor.open(session="team/090")
    selected = visitor.role("treeitem", selected=True)
    expect(selected).to_contain_text("090")
    expect(selected).to_be_in_viewport()
    assert labels(visitor)[2:5] == ["000", "Has a helper", "002"]

    bystander = visitor.role("treeitem", name="050").element_handle()
    visitor.open(session="team/104")  # It is on a page that is not loaded.
    expect(selected).to_contain_text("team")
    expect(selected).to_be_in_viewport()
    visitor.choose("button", "Refresh")
    assert bystander.evaluate("node => node.isConnected")
