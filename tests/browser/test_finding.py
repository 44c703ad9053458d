"""Getting to a record or a session, knowing it on sight, and staying there."""

import io
import json
from datetime import timedelta

import pytest

from harkback import import_transcripts
from tests.browser.browsers import settle
from tests.browser.visitor import expect

pytestmark = pytest.mark.browser

FILLER = "Nothing at all happens on this line.\n"


def click(visitor, role, name):
    visitor.role(role, name=name, exact=True).first.click()
    settle(visitor.page)


def marks(visitor, part="#content"):
    return visitor.find(f"{part} mark").all_text_contents()


def top_of(card):
    return card.bounding_box()["y"]


def test_a_match_is_in_view_and_marked_wherever_it_lies(visitor, library):
    chat = library.session("alice")
    places = {
        "blue folder": "🥜" + FILLER * 3100 + "🥜 It is in the Blue folders. " + FILLER * 50,
        "red cat": "A cat. Concatenated. " + FILLER * 90 + "The red cat sleeps. " + FILLER * 90,
        "green door": "\n" * 300 + "The (green) door",  # Not folded, but far down.
        "花生过敏": "今天天气很好。" * 900 + "我对花生过敏。" + "今天天气很好。" * 300,
    }
    chat.add_many([{"text": text} for text in places.values()], defer=True)
    arguments = {"before": ["filler"] * 200, "content": "first\nyellow submarine"}
    chat.add(role="assistant", tool_calls=[{"id": "1", "name": "write", "arguments": arguments}])
    for query, marked in {
        "blue folder": ["Blue", "folders"],
        "red cat": ["red", "cat"],
        "green door": ["green", "door"],
        "花生过敏": ["花生过敏"],
        "submarine": ["submarine"],
    }.items():
        visitor.open(q=query, mode="keyword")
        click(visitor, "link", "In session")
        assert marks(visitor) == marked
        expect(visitor.find("mark").last).to_be_in_viewport(ratio=1)

    visitor.open(q="red cat", mode="keyword")
    visitor.find(".card .text").click()
    expect(visitor.find("#record mark").last).to_be_in_viewport(ratio=1)
    click(visitor, "link", "In session")
    assert "sleeps" not in visitor.page.url
    visitor.find(".sought").get_by_role("button", name="Show earlier").click()
    visitor.find(".sought").get_by_role("button", name="Show more").click()
    assert visitor.find(".sought .text").text_content() == places["red cat"]
    assert marks(visitor) == ["cat", "red", "cat"]


def test_a_hit_by_meaning_alone_has_its_passage_marked(visitor, library):
    library.session("alice").add(FILLER * 100)
    visitor.open(q="unheard", mode="vector")
    (snippet,) = visitor.texts
    click(visitor, "link", "In session")
    assert marks(visitor) == [snippet.strip("…")]
    expect(visitor.find("mark")).to_be_in_viewport()


@pytest.mark.parametrize("view", ["memories", "files", "activity"])
def test_in_session_opens_the_page_that_holds_the_record(visitor, library, view):
    chat = library.session("alice")
    write = {
        "memories": lambda text: library.remember_many([{"text": text}], session="alice"),
        "files": lambda text: chat.files.write(text, text, defer=True),
        "activity": lambda text: chat.qa.add(text, "yes", defer=True),
    }[view]
    for text in ["oldest", *(f"number {n}" for n in range(50))]:
        write(text)
    if view == "memories":  # It is listed all the same.
        library.memories.deactivate(library.memories.list()[0].id)
    visitor.open(q="oldest", mode="keyword")
    click(visitor, "link", "In session")
    assert visitor.place["view"] == view
    expect(visitor.find(".position")).to_have_text("51–51")
    expect(visitor.find(".card.sought .text")).to_contain_text("oldest")
    click(visitor, "button", "Previous")
    assert len(visitor.texts) == 50


def test_refresh_forget_and_back_keep_the_readers_place(visitor, library):
    said = [{"text": f"turn {number}\n" + "filler " * 250} for number in range(60)]
    messages = library.session("alice").add_many(said, defer=True)
    cards = [visitor.find(f'[data-id="{message.id}"]') for message in messages]
    visitor.open(session="alice", around=messages[40].id, record=messages[40].id)
    for number in (38, 41):
        cards[number].get_by_role("button", name="Show more").click()
    cards[41].evaluate("card => card.scrollIntoView()")
    top = top_of(cards[41])

    def assert_in_place():
        settle(visitor.page)
        assert top_of(cards[41]) == pytest.approx(top, abs=2)
        for number in (38, 41):
            assert cards[number].locator(".text").text_content() == said[number]["text"]

    assert_in_place()
    library.forget(messages[20].id)
    click(visitor, "button", "Refresh")
    assert_in_place()
    click(visitor, "button", "Forget")
    expect(cards[40]).to_have_count(0)
    assert_in_place()
    click(visitor, "button", "Undo")
    expect(cards[40]).to_have_count(1)
    assert_in_place()
    click(visitor, "link", "Files")
    visitor.back()
    assert_in_place()

    visitor.open(q="turn 7")
    visitor.find(".explanation summary").nth(1).click()
    click(visitor, "button", "Refresh")
    assert visitor.find(".explanation").nth(1).get_attribute("open") is not None

    visitor.open(session="alice", around=messages[20].id)
    expect(visitor.role("note")).to_contain_text("That record is not here")
    expect(cards[0]).to_be_visible()
    visitor.accept_errors("404")


def test_each_tool_result_names_its_call(visitor, library):
    def call(id, name, **arguments):
        return {"id": id, "name": name, "arguments": arguments}

    chat = library.session("alice")
    chat.add_many([{"text": "filler"}] * 19, defer=True)
    both = [call("a", "weather", city="Porto"), call("b", "weather", city="Oslo")]
    others = [call(f"c{number}", "count") for number in range(80)]
    chat.add(role="assistant", tool_calls=both + others)
    answers = [{"role": "tool", "tool_call_id": each["id"], "text": "done"} for each in others]
    chat.add_many(answers, defer=True)  # They fill the first two pages.
    chat.tools.finish("b", "snowing")
    chat.tools.finish("a", "sunny")
    chat.add(role="assistant", tool_calls=[call("a", "clock")])
    chat.tools.finish("a", "")
    chat.add("stray", role="tool", tool_call_id="z")
    visitor.open(session="alice", offset=100)
    results = visitor.find("[data-role=tool]")
    names = ["Result of weather", "Result of weather", "Result of clock", "Tool"]
    assert results.locator(".name").all_text_contents() == names
    assert results.locator(".aside").all_text_contents() == [
        *('Called with {"city":"Oslo"}', 'Called with {"city":"Porto"}'),
        *("No text", "For the call z"),
    ]
    visitor.open(q="sunny", mode="keyword")
    click(visitor, "link", "Details")
    for part in (".card", "#record"):
        expect(visitor.find(part)).to_contain_text("Result of weather")
        expect(visitor.find(part)).to_contain_text("Porto")


def test_go_to_takes_a_name_a_title_or_an_opening_prompt(visitor, library):
    titles = {
        "a/1": "A weekend in Lisbon",
        "a/2": "A weekend in Lisbon, again",
        "a/3": "CI/CD // notes",
        "a/4": "What is it?",
        "a/5": "東京の旅",
        "a/6": "🎉",
        "b/1": "Budget",
        "b/2": "budget",
        "c": "a",
        "e/6a1b-77": "Plan",
    }
    for name, title in titles.items():
        library.session(name).add("hello", defer=True)
        library.sessions.set(name, title=title)
    library.session("d").add("How do I\npatch a tyre?", defer=True)
    for number in range(51):
        library.sessions.set(f"f/{number}", title=f"Plan {number}")
    visitor.open()

    def go_to(text):
        box = visitor.role("textbox", name="Go to a session")
        box.fill(text)
        box.press("Enter")
        expect(box).to_have_value("")
        settle(visitor.page)
        return visitor.place

    for name in ("a/1", "a/2", "a/3", "a/4", "a/5", "a/6"):
        assert go_to(f" {titles[name].upper()} ") == {"session": name}
    assert go_to("How do I patch a tyre?") == {"session": "d"}
    assert go_to("notes") == {"session": "a/3"}
    assert go_to("a") == {"prefix": "a"}
    assert go_to("Budget") == {"like": "Budget"}
    assert visitor.find(".session .place").all_text_contents() == ["b/2", "b/1"]
    assert go_to("Plan") == go_to("6a1b-77") == {"session": "e/6a1b-77"}
    assert go_to("Pla") == {"like": "Pla"}
    expect(visitor.find(".session")).to_have_count(50)
    expect(visitor.role("note")).to_contain_text("More sessions match than these 50")
    go_to("unheard")
    expect(visitor.role("heading", level=2)).to_have_text("No sessions")
    visitor.accept_errors("422")


def test_an_imported_chat_has_its_own_dates_but_was_not_stored_by_then(visitor, library):
    turns = [
        {
            "role": "user",
            "content": "Why is <b>rye</b>\nso dense?",
            "timestamp": "2021-03-04T10:00Z",
        },
        {"role": "assistant", "content": "It lacks gluten.", "timestamp": "2021-03-05T11:30Z"},
    ]
    import_transcripts(library, io.StringIO(json.dumps(turns)))
    (info,) = library.sessions.list()
    opening = "Why is <b>rye</b> so dense?"
    visitor.open()
    expect(visitor.find(".session .name")).to_have_text(opening)
    expect(visitor.find(".session time")).to_have_text("5 Mar 2021, 11:30")
    visitor.find(".session").click()
    expect(visitor.role("heading", level=1)).to_have_text(opening)
    expect(visitor.role("treeitem", selected=True)).to_contain_text(opening)
    expect(visitor.find(".facts time")).to_have_text(["4 Mar 2021, 10:00", "5 Mar 2021, 11:30"])

    for moment in ("2022-01-01", (info.created_at - timedelta(microseconds=1)).isoformat()):
        visitor.open(session=info.name, as_of=moment)
        expect(visitor.find(".facts")).to_contain_text("Not stored yet")
        expect(visitor.find(".facts time")).to_contain_text(f"{info.created_at:%Y, %H:%M:%S}")
    for place in ({}, {"q": "rye"}):
        visitor.open(as_of="2022-01-01", **place)
        expect(visitor.find("#content")).to_contain_text("not stored yet")
    visitor.open(session=info.name, as_of=info.created_at.isoformat())
    assert len(visitor.texts) == 2
    visitor.open(session="never", as_of="2022-01-01")
    expect(visitor.find(".facts")).to_contain_text("There is no session")
    visitor.accept_errors("404")


def test_no_card_is_empty(visitor, library):
    chat = library.session("alice")
    chat.add_many([{"text": "one", "tokens": 3}, {"text": "two", "tokens": 4}])
    chat.snapshots.save()
    chat.snapshots.compact("They counted.", keep=1)
    chat.files.write("empty.txt", " \n")
    visitor.open(session="alice", view="activity")
    assert visitor.texts == ["They counted."]
    assert visitor.find(".aside").all_text_contents() == [
        "2 messages, 7 tokens. The summary stands for 1 message.",
        "2 messages, 7 tokens",
    ]
    visitor.open(session="alice", view="files")
    expect(visitor.find(".aside")).to_have_text("No text")
