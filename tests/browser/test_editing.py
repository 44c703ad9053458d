"""Editing, forgetting and restoring; versions; and the past."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.browser.visitor import Visitor, expect
from tests.support import texts, wait_until

pytestmark = pytest.mark.browser


def replace_text(visitor, text):
    visitor.press("ControlOrMeta+a")
    visitor.type(text)


def test_an_edit_makes_a_version_and_touches_no_other_field(visitor, library):
    memory = library.remember("Likes tea\r\nwith milk", title="Drinks", tags="a, b")
    visitor.open(view="memories")
    visitor.choose("link", "Details")
    visitor.choose("button", "Edit")
    library.memories.update(memory.id, title="Retitled meanwhile")
    replace_text(visitor, "Likes coffee\nwith milk")
    visitor.press("Control+Enter")
    expect(visitor.focused).to_have_text("Save anyway")
    visitor.press("Enter")
    expect(visitor.role("heading", name="3 versions")).to_be_visible()
    saved = library.get(memory.id)
    assert saved.text == "Likes coffee\r\nwith milk"
    assert (saved.title, saved.tags) == ("Retitled meanwhile", ["a, b"])
    expect(visitor.find("#content .text")).to_contain_text("Likes coffee")
    expect(visitor.focused).to_have_text("Edit")
    assert visitor.find(".versions del").all_text_contents() == ["tea", "Drinks"]
    assert visitor.find(".versions ins").all_text_contents() == ["coffee", "Retitled meanwhile"]

    visitor.choose("button", "Deactivate")
    expect(visitor.focused).to_have_text("Activate")
    assert library.memories.list() == []
    expiry = library.memories.get(memory.id).expires_at
    expect(visitor.find(".versions ins time")).to_contain_text(f"{expiry:%Y, %H:%M:%S}")
    visitor.press("Enter")
    expect(visitor.focused).to_have_text("Deactivate")
    assert texts(library.memories.list()) == [saved.text]


def test_an_untouched_editor_shows_the_current_text(visitor, library):
    memory = library.remember("Likes tea")
    visitor.open(view="memories", record=memory.id)
    visitor.choose("button", "Edit")
    visitor.choose("link", "Close", "Shift+Tab")
    library.memories.update(memory.id, text="Likes coffee")
    visitor.choose("button", "Refresh", "Shift+Tab")
    visitor.choose("link", "Details")
    editor = visitor.role("textbox", name="Text")
    expect(editor).to_have_value("Likes coffee")
    editor.fill("Likes black coffee")
    visitor.press("Control+Enter")
    expect(visitor.role("heading", name="3 versions")).to_be_visible()


def test_a_save_asks_about_each_version_that_it_has_not_shown(visitor, library):
    memory = library.remember("Likes tea")
    visitor.open(record=memory.id)
    visitor.choose("button", "Edit")
    replace_text(visitor, "Likes green tea")
    for drink in ("coffee", "milk"):
        library.memories.update(memory.id, text=f"Likes {drink}")
        visitor.press("Control+Enter")
        expect(visitor.find(".conflict ins")).to_have_text(drink)
        assert library.get(memory.id).text == f"Likes {drink}"

    def changes(text):
        library.memories.update(memory.id, text=text)
        visitor.press("Control+Enter")
        expect(visitor.role("button", name="Save anyway")).to_be_in_viewport(ratio=1)
        return [visitor.find(f".conflict {tag}").all_text_contents() for tag in ("del", "ins")]

    filler = " Nothing at all happens on this line." * 60
    changes(f"Likes milk.{filler}")
    expect(visitor.find(".conflict")).to_contain_text("Scroll the box")
    visitor.find(".conflict").get_by_role("button", name="Show more").press("Enter")
    assert visitor.find(".conflict ins").text_content() == f".{filler}"
    assert changes(f"Likes 🥛.{filler} Not on Friday.") == [["milk"], ["🥛", " Not on Friday."]]
    assert len(visitor.find(".conflict .text").text_content()) < 200
    # Too many words differ to compare them all, so whole sentences are compared.
    old, new = (" ".join(f"{letter}{n}" for n in range(1500)) for letter in "ab")
    changes(f"{old}.{filler}")
    gone, added = changes(f"{new}.{filler} Ends")
    assert (gone, added) == ([f"{old[:1000]}…"], [f"{new[:1000]}…", " Ends"])
    visitor.choose("button", "Save anyway")
    expect(visitor.find("#record .body .text")).to_have_text("Likes green tea")


def test_a_write_between_the_check_and_the_save_is_asked_about_too(visitor, library):
    memory = library.remember("Likes a window seat")

    def write_first(route):
        library.memories.update(memory.id, text="Likes the aisle seat")
        route.continue_()

    visitor.open(record=memory.id)
    visitor.role("button", name="Edit").click()
    replace_text(visitor, "Likes any seat")
    visitor.page.route("**/v1/memories/update", write_first, times=1)
    visitor.press("Control+Enter")
    expect(visitor.find(".conflict .text")).to_have_text("Likes a window the aisle seat")
    assert library.get(memory.id).text == "Likes the aisle seat"
    visitor.press("Enter")
    expect(visitor.role("heading", name="3 versions")).to_be_visible()

    library.memories.update(memory.id, text="Likes trains")
    visitor.role("button", name="Undo last change").click()
    expect(visitor.role("status")).to_contain_text("has changed since you read it")
    assert library.get(memory.id).text == "Likes trains"
    visitor.accept_errors("409")


def test_typing_outlives_a_refusal_and_a_look_elsewhere(visitor, library):
    memory = library.remember("Likes tea")
    visitor.open(record=memory.id)
    visitor.choose("button", "Edit")
    replace_text(visitor, "   ")
    visitor.choose("button", "Save")
    expect(visitor.role("alert")).to_contain_text("text is blank")
    visitor.accept_errors("422")
    editor = visitor.role("textbox", name="Text")
    visitor.tab_to(editor, "Shift+Tab")
    replace_text(visitor, "half a thought")
    visitor.press("Escape")
    visitor.open(view="files")
    visitor.back()
    expect(editor).to_have_value("half a thought")
    visitor.choose("button", "Cancel")
    expect(visitor.focused).to_have_text("Edit")
    assert len(library.history(memory.id)) == 1


def test_a_forgotten_memory_comes_back_by_undo_or_from_its_list(visitor, library):
    memory = library.remember("Likes tea", session="alice")
    visitor.open(session="alice", view="memories", record=memory.id)
    visitor.choose("button", "Forget")
    expect(visitor.role("heading", level=2)).to_have_text("No memories")
    assert texts(library.records(forgotten=True)) == ["Likes tea"]
    expect(visitor.focused).to_have_text("Undo")
    visitor.press("Enter")
    expect(visitor.find(".card")).to_contain_text("Likes tea")

    visitor.choose("link", "Details")
    visitor.choose("button", "Forget")
    expect(visitor.focused).to_have_text("Undo")
    visitor.choose("link", "Forgotten", "Shift+Tab")
    assert visitor.texts == ["Likes tea"]
    visitor.choose("button", "Restore")
    expect(visitor.role("heading", level=2)).to_have_text("Nothing is forgotten")
    assert library.get(memory.id) == memory


def test_a_version_leads_to_the_whole_store_as_it_was_then(visitor, library):
    library.session("alice").add("early words")
    memory = library.remember("Lives in Porto", session="alice")
    library.memories.update(memory.id, text="Lives in Lisbon")
    late = library.session("alice").add("late words")
    library.session("bob").add("late words of Lisbon")
    visitor.open(session="alice", record=memory.id)
    visitor.tab_to(visitor.find(".versions a").last)
    visitor.press("Enter")
    assert visitor.texts == ["early words"]
    assert visitor.find("#tree .label").all_text_contents() == ["All sessions", "alice"]
    expect(visitor.find("#record .body")).to_have_text("Lives in Porto")
    expect(visitor.find(".versions [aria-current]")).to_contain_text("Version 1")
    expect(visitor.find("#record").get_by_role("button")).to_have_count(0)
    expect(visitor.role("link", name="Forgotten")).to_have_count(0)
    visitor.open(**visitor.place | {"record": late.id})
    expect(visitor.role("note")).to_contain_text("not in the store at that time")

    visitor.recall("lives words")
    assert sorted(visitor.texts) == ["Lives in Porto", "early words"]
    visitor.choose("link", "Back to now")
    assert len(visitor.texts) == 4


def test_a_moment_is_chosen_in_the_readers_time_zone(browser, service, library):
    stored_at = library.session("alice").add("early").stored_at
    wait_until(lambda: datetime.now(UTC) > stored_at + timedelta(seconds=1))
    library.session("alice").add("late")
    with Visitor(browser, service.server.url, timezone_id="Asia/Kolkata") as visitor:
        visitor.launch_token = service.token(library.space)
        visitor.open(session="alice")
        visitor.choose("button", "As of…")
        local = stored_at.astimezone(ZoneInfo("Asia/Kolkata"))
        visitor.focused.fill(f"{local:%Y-%m-%dT%H:%M:%S}".removesuffix(":00"))
        visitor.press("Enter")
        assert visitor.texts == ["early"]
        expect(visitor.role("region", name="As of")).to_contain_text(f"{local:%H:%M:%S}")
        visitor.open(session="alice", as_of=f"{stored_at - timedelta(days=1):%Y-%m-%d}")
        expect(visitor.role("heading", level=2)).to_have_text("No messages at that time")


def test_many_versions_come_in_pages(visitor, library):
    files = library.session("alice").files
    for number in range(1, 26):
        files.write("count.txt", f"count is {number}", defer=True)
    visitor.open(record=files.get("count.txt").id)
    expect(visitor.find(".versions li")).to_have_count(20)
    visitor.choose("button", "Older")
    expect(visitor.focused.locator("..")).to_contain_text("Version 5")
    assert visitor.find(".versions ins").all_text_contents() == [*map(str, range(25, 1, -1))]


def test_news_of_a_change_stays_with_its_page_and_a_failure_until_dismissed(visitor, library):
    tea, milk = library.remember("Likes tea"), library.remember("Likes milk")
    visitor.open(record=tea.id)
    visitor.choose("button", "Deactivate")
    expect(visitor.role("status")).to_contain_text("Deactivated")
    visitor.open(record=milk.id)
    expect(visitor.role("status", include_hidden=True)).to_be_empty()

    library.forget(milk.id)
    visitor.choose("button", "Deactivate")
    expect(visitor.role("status")).to_contain_text("Deactivate failed")
    visitor.open(view="files")
    visitor.choose("button", "Close")
    expect(visitor.role("status", include_hidden=True)).to_be_empty()
    visitor.accept_errors("404")


def test_only_a_page_of_versions_is_loaded_even_for_an_early_moment(newcomer, library):
    files = library.session("alice").files
    for number in range(1, 46):
        files.write("count.txt", f"count is {number}", defer=True)
    history = library.history(files.get("count.txt").id)
    answers = []
    newcomer.page.on("response", answers.append)
    newcomer.open(record=history[0].record.id, as_of=history[2].valid_from.isoformat())
    expect(newcomer.find("#record .body")).to_have_text("count is 3")
    expect(newcomer.role("heading", name="45 versions")).to_be_visible()
    for shown in (40, 45):
        newcomer.role("button", name="Older").press("Enter")
        expect(newcomer.find(".versions li")).to_have_count(shown)
    expect(newcomer.find(".versions [aria-current]")).to_contain_text("Version 3")
    pages = [answer.json() for answer in answers if answer.url.endswith("/history")]
    assert [len(page["versions"]) for page in pages] == [21, 1, 21, 5]
