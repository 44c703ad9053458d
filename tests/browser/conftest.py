import itertools

import pytest

from tests.browser.browsers import CHROMIUM, chromium
from tests.browser.visitor import Visitor
from tests.support.service import Service, lasting_location

_SPACES = itertools.count()


# Not for the whole session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="package")
def browser():
    pytest.importorskip("playwright")
    if CHROMIUM is None:
        pytest.skip("There is no chromium on PATH.")
    with chromium() as launched:
        yield launched


@pytest.fixture(
    scope="package", params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)]
)
def service(request, tmp_path_factory):
    """One server on each database, which needs a token. Each test takes its own space."""
    shared = Service(lasting_location(request, tmp_path_factory))
    shared.token()
    with shared.running(open_spaces=2):
        yield shared


@pytest.fixture
def library(service):
    with service.open(f"space-{next(_SPACES)}") as store:
        yield store


@pytest.fixture
def stranger(browser, service):
    """Somebody with no token. The test fails if their page errs or reaches for another origin."""
    with Visitor(browser, service.server.url) as visitor:
        yield visitor


@pytest.fixture
def newcomer(stranger, service, library):
    """Somebody who may write in `library`, in a browser profile of their own."""
    stranger.launch_token = service.token(library.space)
    return stranger


@pytest.fixture(scope="package")
def _open_page(browser, service):
    with Visitor(browser, service.server.url) as visitor:
        yield visitor


@pytest.fixture
def visitor(_open_page, service, library):
    """Somebody who may write in `library`. Their page is checked as a stranger's is.

    Loading a page costs more than most tests do, so they share one, which each new token empties.
    A test that alters the page's code, or opens another, needs a `newcomer`.
    """
    _open_page.launch_token = service.token(library.space)
    yield _open_page
    _open_page.hand_over()
