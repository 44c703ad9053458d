"""A person at the keyboard, in a browser profile of their own."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.browser.browsers import VIEWPORT, new_context, settle

_REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (e) => console.error(`CSP: ${e.violatedDirective}`));
"""
_TAB_FROM_THE_TOP = """() => {
  document.body.tabIndex = -1;
  document.body.focus();
  document.body.removeAttribute("tabindex");
}"""
_MOST_TAB_STOPS = 250


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


class Visitor:
    def __init__(self, browser, url, **options):
        self.url = url
        self.launch_token = None
        self.errors, self.requests = [], []
        self.context = new_context(browser, **options)
        self.context.add_init_script(_REPORT_VIOLATIONS)
        self.context.on("console", self._on_console)
        self.context.on("weberror", lambda failure: self.errors.append(str(failure.error)))
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page = self.context.new_page()
        self.role, self.find = self.page.get_by_role, self.page.locator

    def _on_console(self, message):
        if message.type in ("error", "warning"):
            self.errors.append(message.text)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.context.close()
        if failure is None:
            self._check()

    def hand_over(self):
        """Check what a test has done, and make the page ready for the next."""
        self.page.unroute_all()
        self.page.emulate_media(color_scheme="light")
        self.page.set_viewport_size(VIEWPORT)
        self.page.evaluate(_TAB_FROM_THE_TOP)
        self._check()

    def _check(self):
        errors, requests, self.errors, self.requests = self.errors, self.requests, [], []
        assert errors == []
        assert [url for url in requests if not url.startswith(f"{self.url}/") or "?" in url] == []

    def accept_errors(self, pattern):
        """Accept the matching errors. The browser logs one for each refused request."""
        assert any(re.search(pattern, error) for error in self.errors)
        self.errors[:] = [error for error in self.errors if not re.search(pattern, error)]

    def open(self, **place):
        if self.launch_token:
            place["launch"], self.launch_token = self.launch_token, None
        self.page.goto(f"{self.url}/#{urlencode(place)}")
        settle(self.page)

    @property
    def place(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))

    @property
    def focused(self):
        return self.find(":focus")

    @property
    def texts(self):
        """Of the listing's records."""
        return self.find("#content .card .text").all_text_contents()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        settle(self.page)

    def type(self, text):
        self.page.keyboard.insert_text(text)

    def tab_to(self, target, key="Tab"):
        """Move the focus to `target` with that key alone, and check that the focus is visible."""
        handle = target.element_handle()
        for _ in range(_MOST_TAB_STOPS):
            if handle.evaluate("node => node === document.activeElement"):
                assert handle.evaluate("node => getComputedStyle(node).outlineStyle") == "solid"
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"{key} never reaches {target}")

    def choose(self, role, name, key="Tab"):
        self.tab_to(self.role(role, name=name, exact=True).first, key)
        self.press("Enter")

    def back(self):
        self.page.go_back()
        settle(self.page)

    def recall(self, query):
        self.page.evaluate("document.activeElement.blur()")
        self.press("/")
        self.type(query)
        self.press("Enter")
