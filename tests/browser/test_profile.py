"""The profile's lines, their sources, and pinning, correcting and dismissing them."""

import json

import pytest

from tests.browser.browsers import settle
from tests.browser.visitor import expect
from tests.support import texts

pytestmark = pytest.mark.browser

ALLERGY, DIET = "I am allergic to peanuts.", "I am a vegetarian."


def learn_city(library, city, at):
    """Say where alice lives, have a model learn it, and return the message."""
    said = library.session("alice/home").add(f"I live in {city}.", at=at)
    fact = {"message": 1, "quote": said.text, "text": f"Lives in {city}.", "type": "fact"}
    fact |= {"subject": "user", "attribute": "home city", "value": city}
    library.learn(prefix="alice", llm=lambda _: json.dumps({"facts": [fact]}))
    return said


def line(visitor, text):
    return visitor.find(".lines .card").filter(has=visitor.find(".text", has_text=text))


def use(visitor, text, name, role="button"):
    visitor.tab_to(line(visitor, text).get_by_role(role, name=name, exact=True))
    visitor.press("Enter")


def await_notice(visitor, words):
    expect(visitor.role("status")).to_contain_text(words)
    settle(visitor.page)


def undo(visitor):
    expect(visitor.focused).to_have_text("Undo")
    visitor.press("Enter")
    await_notice(visitor, "Undone")


def profile(library):
    return texts(library.profile(prefix="alice").lines)


def test_each_line_says_what_it_is_and_leads_to_its_source(visitor, library):
    moved = learn_city(library, "Denver", "2025-06-01")
    said = library.session("alice/trip").add(f"Hello. {ALLERGY}", at="2025-03-14T23:30")
    library.remember("Answer briefly", session="alice", pinned=True)
    library.remember("Another's", session="alice2", pinned=True)
    visitor.open(prefix="alice")
    visitor.choose("link", "Profile")
    assert visitor.texts == profile(library) == ["Answer briefly", "Lives in Denver.", ALLERGY]
    names = visitor.find(".card .name").all_text_contents()
    assert names == ["Saved memory", "Derived fact", "Own words"]
    expect(line(visitor, "Answer briefly").locator(".badge")).to_have_text("pinned")
    expect(line(visitor, ALLERGY).locator("time")).to_have_text("14 Mar 2025")
    assert visitor.find(".block .text").text_content() == library.profile(prefix="alice")

    use(visitor, ALLERGY, "In session", "link")
    assert visitor.place == {"session": "alice/trip", "around": said.id}
    visitor.back()
    use(visitor, "Denver", "Source", "link")
    expect(visitor.find("#record .body .text")).to_have_text(moved.text)
    visitor.press("Escape")
    use(visitor, "Denver", "Details", "link")
    expect(visitor.find("#record blockquote")).to_contain_text("I live in Denver")
    visitor.choose("link", "Open the message")
    visitor.choose("link", "alice/home")
    assert visitor.place == {"session": "alice/home", "around": moved.id}


def test_an_author_a_budget_and_a_moment_narrow_it(visitor, library):
    library.session("group").add(ALLERGY, author="Ann")
    then = library.mark().isoformat()
    library.session("group").add(DIET, author="Bob")
    visitor.open(session="group", view="profile")
    expect(visitor.role("note")).to_contain_text("Several people")
    visitor.role("textbox", name="Author").fill("Bob")
    visitor.press("Enter")
    assert visitor.place == {"session": "group", "view": "profile", "author": "Bob"}
    assert visitor.texts == [DIET]
    expect(visitor.focused).to_have_value("Bob")
    expect(visitor.role("note")).to_have_count(0)
    visitor.role("spinbutton", name="Tokens").fill("1")
    visitor.press("Enter")
    expect(visitor.role("heading", level=2)).to_have_text("No profile")

    visitor.open(session="group", view="profile", as_of=then)
    assert visitor.texts == [ALLERGY]
    expect(visitor.find(".lines button")).to_have_count(0)


def test_a_sentence_is_pinned_and_unpinned(visitor, library):
    said = library.session("alice").add(f"{ALLERGY} {DIET}")
    visitor.open(prefix="alice", view="profile")
    last = visitor.texts[1]
    use(visitor, last, "Pin")
    await_notice(visitor, "Pinned")
    assert visitor.texts[0] == last
    (memory,) = library.memories.list()
    assert (memory.pinned, memory.sources) == (True, [{"id": said.id, "quote": last}])
    use(visitor, last, "Unpin")
    await_notice(visitor, "Unpinned")
    assert not library.memories.get(memory.id).pinned
    undo(visitor)
    assert library.memories.get(memory.id).pinned
    assert "record" not in visitor.place


def test_a_correction_writes_nothing_until_it_is_saved(visitor, library):
    said = library.session("alice").add(ALLERGY)
    visitor.open(prefix="alice", view="profile")
    use(visitor, ALLERGY, "Correct")
    visitor.press("Control+Enter")  # Unchanged.
    expect(visitor.focused).to_have_text("Correct")
    visitor.press("Enter")
    visitor.focused.fill("  ")
    visitor.press("Control+Enter")
    expect(visitor.role("alert")).to_contain_text("blank")
    visitor.role("textbox", name="Text").fill("half a thought")
    visitor.choose("button", "Refresh", "Shift+Tab")
    expect(visitor.role("textbox", name="Text")).to_have_value("half a thought")
    visitor.role("button", name="Cancel").click()
    assert library.records() == [said]
    assert "record" not in visitor.place

    visitor.press("Enter")
    visitor.focused.fill("I am allergic to cashews.")
    visitor.press("Control+Enter")
    await_notice(visitor, "Corrected")
    assert visitor.texts == profile(library) == ["I am allergic to cashews."]
    assert library.get(said.id) == said
    undo(visitor)
    assert visitor.texts == [ALLERGY]


def test_a_correction_over_a_newer_version_asks_first(visitor, library):
    memory = library.remember("Likes tea", session="alice", type="preference")
    visitor.open(prefix="alice", view="profile")
    use(visitor, "tea", "Correct")
    library.memories.update(memory.id, text="Likes milk")
    visitor.focused.fill("Likes coffee")
    visitor.press("Control+Enter")
    expect(visitor.focused).to_have_text("Save anyway")
    assert profile(library) == ["Likes milk"]
    visitor.press("Enter")
    await_notice(visitor, "Corrected")
    assert visitor.texts == ["Likes coffee"]


@pytest.mark.parametrize("kind", ["sentence", "memory", "expiring memory"])
def test_a_dismissed_line_leaves_and_comes_back_by_undo(visitor, library, kind):
    expiry = "2999-01-01" if kind == "expiring memory" else None
    if kind == "sentence":
        record = library.session("alice").add(ALLERGY)
    else:
        record = library.remember(ALLERGY, session="alice", type="fact", expires_at=expiry)
    visitor.open(prefix="alice", view="profile")
    use(visitor, ALLERGY, "Dismiss")
    expect(visitor.role("heading", level=2)).to_have_text("No profile")
    assert profile(library) == []
    undo(visitor)
    assert visitor.texts == [ALLERGY]
    assert library.memories.list()[0].expires_at == record.expires_at


def test_details_pin_a_memory_and_undo_what_made_a_hit_outdated(visitor, library):
    learn_city(library, "Porto", "2025-01-01")
    (memory,) = library.memories.list()
    visitor.open(record=memory.id)
    visitor.choose("button", "Pin")
    expect(visitor.focused).to_have_text("Unpin")
    expect(visitor.find("#record .badge")).to_have_text(["fact", "pinned"])
    expect(visitor.role("button", name="Undo last change")).to_have_count(0)

    learn_city(library, "Denver", "2025-06-01")
    visitor.open(q="Porto", record=memory.id)
    outdated = visitor.find(".card").filter(has=visitor.find(".badge", has_text="outdated"))
    expect(outdated.locator(".text")).to_have_text("I live in Porto.")
    visitor.choose("button", "Undo last change")
    expect(visitor.find("#record .body .text")).to_have_text("Lives in Porto.")
    expect(outdated.filter(has_text="Porto")).to_have_count(0)
    visitor.choose("button", "Unpin", "Shift+Tab")
    expect(visitor.focused).to_have_text("Pin")
    assert not library.memories.get(memory.id).pinned


def test_a_reader_gets_the_lines_and_their_sources_but_no_controls(stranger, service, library):
    learn_city(library, "Porto", "2025-01-01")
    learn_city(library, "Denver", "2025-06-01")
    library.session("alice").add(ALLERGY)
    library.session("bob").add(DIET)
    stranger.launch_token = service.token(library.space, prefix="alice", rights="read")
    stranger.open(view="profile")
    assert stranger.texts == ["Lives in Denver.", ALLERGY]
    use(stranger, "Denver", "Details", "link")
    expect(stranger.find("#record blockquote")).to_be_visible()
    expect(stranger.find(".lines, #record").get_by_role("button")).to_have_count(0)


def test_markup_in_a_line_stays_text_even_in_a_narrow_window(visitor, library):
    markup = "\"'><img src=x onerror=alert(1)><u>&amp;"
    sentence = 'I am allergic to "peanuts" &amp; <img src=x> shellfish.'
    said = library.session(f"alice/{markup}").add(sentence, author=markup)
    rule = f"</textarea><script>alert(1)</script>{'unbroken' * 20}"
    library.remember(rule, session="alice", author=markup, title=markup, pinned=True)
    visitor.page.set_viewport_size({"width": 340, "height": 640})
    visitor.open(prefix="alice", view="profile", author=markup)
    assert visitor.texts == [rule, sentence]
    expect(visitor.role("textbox", name="Author")).to_have_value(markup)
    use(visitor, "peanuts", "Correct")
    expect(visitor.focused).to_have_value(sentence)
    visitor.press("Escape")
    use(visitor, "peanuts", "Pin")
    await_notice(visitor, "Pinned")
    for part in ("html", "#content"):
        assert visitor.find(part).evaluate("node => node.scrollWidth <= node.clientWidth")
    use(visitor, "peanuts", "Details", "link")
    expect(visitor.find("#record blockquote .text")).to_have_text(said.text)
    assert visitor.find("#app").locator("u, script, img:not(.brand img)").count() == 0
