import pytest

from harkback.interfaces.mem0 import Memory


@pytest.fixture
def memory(store):
    return Memory(store)


@pytest.fixture(autouse=True)
def _only_warnings(caplog):
    """These tests count what is logged, which must not include a server's requests."""
    with caplog.filtering(lambda record: record.levelname != "INFO"):
        yield
