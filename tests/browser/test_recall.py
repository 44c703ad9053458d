"""Recall on the page, and what happens when answers are late or never come."""

from itertools import accumulate

import pytest

from tests.browser.browsers import settle
from tests.browser.visitor import Visitor, expect
from tests.support import WordEmbedder
from tests.support.service import Service

pytestmark = pytest.mark.browser


def test_hits_are_the_librarys_with_their_matches_and_explanations(visitor, library):
    library.session("alice").add("🥜🥜 𝒜nn ran for peanuts 🥜 and keeps running")
    library.session("alice").add("filler 🥜 " * 200 + "no peanuts here " + "filler " * 100)
    library.remember("peanuts are legumes", session="bob")
    library.session("bob").add("nothing of the kind")
    visitor.open()
    visitor.recall("run peanut")
    hits = library.recall("run peanut", explain=True, k=20)
    assert visitor.texts == [hit.snippet for hit in hits]
    assert visitor.find(".card").first.locator("mark").all_text_contents() == [
        *("ran", "peanuts", "running")
    ]
    expect(visitor.find(".card", has_text="filler").locator("mark")).to_have_text("peanuts")

    visitor.tab_to(visitor.find("summary").first)
    visitor.press("Enter")
    expect(visitor.focused).to_contain_text(f"score {hits[0].score:.4f}")
    expect(visitor.focused).to_contain_text(f"Confidence {hits[0].confidence:.0%}")
    shown, explanation = visitor.find(".explanation").first, hits[0].explanation
    assert shown.get_by_role("listitem").all_text_contents() == explanation.reasons != []
    keyword, vector = ({1: "1st", 2: "2nd", 3: "3rd"}[x.rank] for x in explanation.legs.values())
    first, *steps, last = shown.get_by_role("rowheader").all_text_contents()
    assert first == (
        f"A search for the query's words put it {keyword}. A search by meaning put it {vector}."
    )
    assert steps == [
        "Raised because few other records match the query so exactly.",
        "The best hits were then compared on the reasons above. Its place gives a new score.",
    ]
    assert last == "Final score. The hit with the highest comes first."
    cells = shown.get_by_role("cell").all_text_contents()
    figures = [*accumulate(explanation.adjustments.values(), initial=explanation.fused)]
    assert [*map(float, cells)] == pytest.approx([*figures, hits[0].score], abs=1e-4)

    visitor.tab_to(visitor.role("radio", name="Hybrid"), "Shift+Tab")
    visitor.press("ArrowRight")
    assert len(visitor.texts) == 3
    expect(visitor.find(".explanation").first).not_to_contain_text("by meaning")
    visitor.press("Tab")
    visitor.type("bob/")
    visitor.press("Enter")
    assert visitor.place == {"q": "run peanut", "mode": "keyword", "prefix": "bob"}
    assert visitor.texts == ["peanuts are legumes"]
    visitor.tab_to(visitor.role("combobox", name="Kind"))
    visitor.press("ArrowDown")
    expect(visitor.role("heading", level=2)).to_have_text("Nothing found")
    visitor.back()
    visitor.back()
    assert len(visitor.texts) == 3
    expect(visitor.role("textbox", name="Prefix", exact=True)).to_have_value("")


def test_a_session_offers_a_recall_within_it_and_more_hits_follow(visitor, library):
    library.session("alice").add_many([{"text": f"pear number {n}"} for n in range(30)])
    library.session("bob").add("pear")
    visitor.open(session="alice")
    visitor.choose("link", "Recall here")
    visitor.type("pear")
    visitor.press("Enter")
    assert len(visitor.texts) == 20
    visitor.choose("button", "More hits")
    assert len(visitor.texts) == 30
    expect(visitor.find(".card").nth(19)).to_be_in_viewport()
    expect(visitor.find(".card").nth(20)).to_be_focused()


class _Failing(WordEmbedder):
    def embed_query(self, text):
        raise RuntimeError("out of memory")


def test_a_new_local_server_needs_no_token_and_shows_a_recalls_notes(browser, folder):
    service = Service(folder, _Failing)
    with service.running(), Visitor(browser, service.server.url) as visitor:
        visitor.open()
        expect(visitor.role("heading", level=2)).to_have_text("No sessions")
        with service.open() as store:
            store.session("alice").add("peanuts", defer=True)
        visitor.recall("peanuts")
        assert visitor.texts == ["peanuts"]
        expect(visitor.role("note").first).to_contain_text("Recall used keywords only")


# Answers that hold "slow" are read in full, then wait, so that cancelling them comes too late.
HOLD_SLOW_ANSWERS = """() => {
  const [read, held] = [Response.prototype.text, (window.held = [])];
  Response.prototype.text = async function () {
    const body = await read.call(this);
    if (body.includes("slow")) await new Promise((release) => held.push(release));
    return body;
  };
}"""


def test_a_late_answer_never_replaces_a_newer_one(newcomer, library):
    library.session("quick").add("quick hare")
    before = library.mark().isoformat()
    tortoise = library.session("slow").add("slow tortoise")
    newcomer.open(as_of=before)
    newcomer.page.evaluate(HOLD_SLOW_ANSWERS)
    newcomer.page.goto(f"{newcomer.url}/#session=slow&record={tortoise.id}")
    while newcomer.page.evaluate("held.length") < 4:  # Tree, summary, listing and record.
        newcomer.page.wait_for_timeout(20)
    expect(newcomer.find("#content")).to_have_attribute("aria-busy", "true")

    newcomer.open(session="quick", as_of=before)
    newcomer.page.evaluate("held.forEach((release) => release())")
    settle(newcomer.page)
    assert newcomer.texts == ["quick hare"]
    assert "slow" not in newcomer.find("#app").text_content()


def test_a_failure_is_shown_and_can_be_retried(visitor, library):
    library.session("alice").add("peanuts")
    visitor.open(q="peanuts", prefix="a//b")
    expect(visitor.role("alert")).to_contain_text("Use names joined by single slashes")
    visitor.open(record="no-such-id")
    expect(visitor.role("alert")).to_contain_text("There is no record")
    visitor.open(as_of="whenever")
    expect(visitor.role("alert")).to_contain_text("as_of")
    visitor.choose("link", "Back to now")
    visitor.accept_errors("422|404")

    visitor.page.route("**/v1/recall", lambda route: route.abort(), times=1)
    visitor.recall("peanuts")
    expect(visitor.role("alert")).to_contain_text("The server does not answer")
    visitor.choose("button", "Try again")
    assert visitor.texts == ["peanuts"]
    visitor.accept_errors("ERR_FAILED")


def test_the_page_waits_out_a_rate_limit(browser, folder):
    service = Service(folder)
    with service.open() as store:
        store.session("alice").add("peanuts")
    with service.running(rate_limit=1), Visitor(browser, service.server.url) as visitor:
        visitor.open(session="alice")
        assert visitor.texts == ["peanuts"]
        expect(visitor.role("treeitem", name="alice")).to_be_visible()
        visitor.accept_errors("429")
