"""The main path in a stock Firefox. Playwright needs its own build, so Selenium drives it."""

import os
import shutil

import pytest

from tests.support import texts, wait_until
from tests.support.service import Service

pytestmark = pytest.mark.browser

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
GECKODRIVER = shutil.which("geckodriver")
# geckodriver turns off updates and telemetry. These stop the rest: no name can be looked up.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,  # It would start processes that nothing uses.
}
ENTER = "\ue007"  # In WebDriver's table of keys.
COLLECT_ERRORS = """
window.errors = [];
for (const name of ["error", "unhandledrejection", "securitypolicyviolation"]) {
  addEventListener(name, (event) => errors.push(`${name}: ${event.message ?? event.reason}`));
}"""
IS_SETTLED = """
return new Promise(requestAnimationFrame).then(() => !document.querySelector("[aria-busy=true]"));
"""
IS_IN_VIEW = """
const { x, y, width, height } = arguments[0].getBoundingClientRect();
return document.elementFromPoint(x + width / 2, y + height / 2) === arguments[0];
"""


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (FIREFOX and GECKODRIVER):
        pytest.skip("There is no firefox, or no geckodriver, on PATH.")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.preferences.update(PREFERENCES)
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    variables["MOZ_DISABLE_NONLOCAL_CONNECTIONS"] = "1"  # It aborts rather than reach outside.
    # Given the driver's path, Selenium starts no manager, which would download and report.
    driver = webdriver.FirefoxService(GECKODRIVER, env=variables)
    with webdriver.Firefox(options, driver) as browser:
        browser.implicitly_wait(60)
        yield browser


def test_the_main_path_works_in_firefox(firefox, folder):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def shown(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return firefox.execute_script(script, selector)

    def click(label):
        firefox.find_element("xpath", f"//*[self::a or self::button][.='{label}']").click()
        wait_until(lambda: firefox.execute_script(IS_SETTLED))

    service = Service(folder)
    token = service.token()
    with service.running(), service.open() as library:
        said = [f"turn {number}" for number in range(70)]
        said[60] = "filler\n" * 500 + "the key is in the blue folder" + "\nfiller" * 500
        library.session("trip").add_many([{"text": text} for text in said])
        library.sessions.set("trip", title="Lisbon")
        memory = library.remember("Likes tea", session="trip", metadata={"id": 2**63 - 1})

        firefox.get(service.server.url)
        firefox.execute_script(COLLECT_ERRORS)
        find("#sign-in-page:not([hidden]) input").send_keys(token + ENTER)
        find('[data-key="branch:trip"]').click()
        wait_until(lambda: shown(".card .text") == said[:50])
        assert shown("#summary h1") == ["Lisbon"]

        find("#search input").send_keys("blue folder" + ENTER)
        click("In session")
        assert shown(".sought mark") == ["blue", "folder"]
        assert firefox.execute_script(IS_IN_VIEW, find("mark"))
        click("Refresh")
        assert firefox.execute_script(IS_IN_VIEW, find("mark"))

        click("Memories")
        click("Details")
        assert str(2**63 - 1) in find("#record dl").text
        click("Edit")
        find("textarea").send_keys(" with lemon")
        library.memories.update(memory.id, text="Likes milk")
        click("Save")
        click("Save anyway")
        wait_until(lambda: shown("#record h3") == ["3 versions"])
        assert library.get(memory.id).text == "Likes tea with lemon"

        click("Forget")
        wait_until(lambda: shown("#content h2") == ["No memories"])
        assert texts(library.records(forgotten=True)) == ["Likes tea with lemon"]

        click("Sign out")
        assert find("#sign-in-page:not([hidden]) input").is_displayed()
        assert (firefox.current_url, firefox.title) == (f"{service.server.url}/", "Harkback")
        assert "trip" not in firefox.page_source
        assert firefox.execute_script("return [sessionStorage.length, errors]") == [0, []]
