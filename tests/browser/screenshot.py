"""Make docs/inspector.png, with the default model: `python -m tests.browser.screenshot`."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.browser.browsers import chromium, new_context, settle
from tests.support import ROOT
from tests.support.service import Service

CHATS = {
    ("alice/travel/lisbon", "A weekend in Lisbon", 3): [
        "Find somewhere for dinner on Friday, near the hotel.",
        "Is there anything that restaurants should know?",
        "I'm allergic to peanuts, and my sister doesn't eat meat.",
        "Noted. I have booked a table for two at eight, and told the kitchen about the allergy.",
        "Thanks. Get me a window seat on the flight back, if there is one.",
        "You have 14A.",
    ],
    ("alice/travel/kyoto", "Kyoto in autumn", 11): [
        "When do the leaves turn in Kyoto?",
        "Usually from the middle of November. Hotels fill months ahead.",
        "Write me a card in Japanese that explains my allergy to a waiter.",
        "ピーナッツアレルギーがあります。",
    ],
    ("alice/cooking", "Weeknight dinners", 18): [
        "What can I cook tonight with noodles and half a cabbage?",
        "A stir-fry. Use sunflower butter for the sauce, since you can't eat peanuts.",
    ],
    ("alice/running", "Half marathon plan", 20): [
        "My knee hurt after Sunday's long run.",
        "Then rest until Thursday, and cut the next one to twelve kilometres.",
    ],
    ("ops/deploys/march", "Release 4.2", 12): [
        "Why did the deploy roll back?",
        "The migration held a lock on the orders table for too long.",
    ],
    ("ops/on-call", "On-call handover", 21): [
        "Anything open from last night?",
        "One alert for disk space on the build machine, which is now cleared.",
    ],
}


def fill(store):
    """Returns the id of a memory that has versions."""
    for (name, title, day), turns in CHATS.items():
        store.sessions.set(name, title=title)
        speaker = "Alice" if name.startswith("alice") else None
        for number, text in enumerate(turns):
            at = datetime(2026, 3, day, 18, 4, tzinfo=UTC) + timedelta(minutes=number)
            role, author = ("assistant", None) if number % 2 else ("user", speaker)
            store.session(name).add(text, role=role, author=author, at=at)
    store.session("alice/travel/lisbon").files.write("plan.md", "# Friday\n20:00 dinner for two\n")
    profile = {"session": "alice/profile", "at": "2026-03-03T18:07"}
    store.remember("Prefers a window seat.", title="Flights", type="preference", **profile)
    allergy = store.remember("Alice is allergic to peanuts.", title="Diet", type="fact", **profile)
    store.memories.update(allergy.id, text="Alice is allergic to peanuts and cashews.")
    text = "Alice is allergic to peanuts and cashews. Almonds are safe to eat."
    store.memories.update(allergy.id, text=text, tags="health")
    return allergy.id


def main():
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder, "store"), embedder=lambda: None)
        with service.open() as store:
            memory = fill(store)
        with service.running(), chromium() as browser:
            size = {"width": 1280, "height": 720}
            page = new_context(browser, viewport=size).new_page()
            query = "q=what+is+Alice+allergic+to%3F&prefix=alice"
            page.goto(f"{service.server.url}/#{query}&record={memory}")
            settle(page)
            for branch in ("ops", "alice", "travel"):
                page.get_by_role("treeitem", name=branch).locator(".twisty").click()
                settle(page)
            page.locator("summary").first.click()
            page.mouse.move(0, 0)
            page.screenshot(path=ROOT / "docs" / "inspector.png")


if __name__ == "__main__":
    main()
