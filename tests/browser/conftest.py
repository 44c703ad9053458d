import itertools

import pytest

from tests.browser.browsers import CHROMIUM, chromium
from tests.browser.visitor import Visitor
from tests.support.service import Service

_SPACES = itertools.count()


# Not for the whole session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="package")
def browser():
    pytest.importorskip("playwright")
    if CHROMIUM is None:
        pytest.skip("There is no chromium on PATH.")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """One server, which needs a token. Each test takes its own space."""
    shared = Service(tmp_path_factory.mktemp("inspector") / "store")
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
def visitor(stranger, service, library):
    """Somebody who may write in `library`."""
    stranger.launch_token = service.token(library.space)
    return stranger
