import pytest

from harkback.interfaces.mem0 import Memory


@pytest.fixture
def memory(store):
    return Memory(store)
