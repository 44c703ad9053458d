"""The contract tests cover what a RemoteStore shares with a Store. These cover the rest."""

import itertools

import pytest

from harkback import RemoteStore
from tests.support.service import Service

_NUMBERS = itertools.count()


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    shared = Service(tmp_path_factory.mktemp("remote") / "store")
    shared.token()
    with shared.running(open_spaces=4):
        yield shared


@pytest.fixture
def space():
    return f"space-{next(_NUMBERS)}"


@pytest.fixture
def token(service, space):
    return service.token(space, rights="admin")


@pytest.fixture
def remote(service, token):
    with RemoteStore(service.server.url, token=token) as store:
        yield store


@pytest.fixture
def library(service, space):
    """The test's space, opened directly and not through the server."""
    with service.open(space) as store:
        yield store
