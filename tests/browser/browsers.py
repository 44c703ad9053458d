"""The Chromium on PATH, kept off the network."""

import shutil
from contextlib import contextmanager

# The headless shell comes first, since a full browser builds a window for every test.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser")
CHROMIUM = next(filter(None, map(shutil.which, _NAMES)), None)
VIEWPORT = {"width": 1280, "height": 800}
TIMEOUT_MS = 60_000
_FLAGS = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
)


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def new_context(browser, **options):
    usual = {"viewport": VIEWPORT, "locale": "en-GB", "timezone_id": "UTC"}
    context = browser.new_context(**usual | options)
    context.set_default_timeout(TIMEOUT_MS)
    return context


def settle(page):
    """Wait until every part of the page has loaded."""
    page.evaluate("new Promise(requestAnimationFrame)")  # A change of address is heard by then.
    page.locator("#app:not([hidden]):not(:has([aria-busy=true]))").wait_for()
