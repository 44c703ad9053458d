import itertools

import pytest

from tests.service.servers import Service

_SPACES = itertools.count()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One server for the tests that need no settings of their own. Each takes its own space."""
    shared = Service(tmp_path_factory.mktemp("service") / "store")
    shared.token()
    with shared.running(open_spaces=4):
        yield shared


@pytest.fixture
def space():
    return f"space-{next(_SPACES)}"


@pytest.fixture
def api(service, space):
    """A client with every right in the test's space."""
    return service.client(service.token(space, rights="erase"))


@pytest.fixture
def library(service, space):
    """The same space, without the server."""
    with service.open(space) as store:
        yield store
