import itertools
from functools import partial

import pytest

from tests.support.service import Service, lasting_location

_NUMBERS = itertools.count()


@pytest.fixture(
    scope="package", params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)]
)
def new_location(request, tmp_path_factory):
    """A function that returns a location for a new store, which lasts for the test run."""
    return partial(lasting_location, request, tmp_path_factory)


# Not for the whole session: other tests check that no background thread is running.
@pytest.fixture(scope="package")
def service(new_location):
    """One server for the tests that need no settings of their own. Each takes its own space."""
    shared = Service(new_location())
    shared.token()
    with shared.running(open_spaces=4):
        yield shared


@pytest.fixture
def space():
    return f"space-{next(_NUMBERS)}"


@pytest.fixture
def api(service, space):
    """A client with every right in the test's space."""
    return service.client(service.token(space, rights="erase"))


@pytest.fixture
def library(service, space):
    """The test's space, opened directly and not through the server."""
    with service.open(space) as store:
        yield store
