"""The contract tests cover what a RemoteStore shares with a Store. These cover the rest."""

import pytest

from harkback import RemoteStore
from tests.interfaces.http.conftest import library, space
from tests.support.service import Service

__all__ = ["library", "space"]


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    shared = Service(tmp_path_factory.mktemp("remote") / "store")
    shared.token()
    with shared.running(open_spaces=4):
        yield shared


@pytest.fixture
def token(service, space):
    return service.token(space, rights="admin")


@pytest.fixture
def remote(service, token):
    with RemoteStore(service.server.url, token=token) as store:
        yield store
