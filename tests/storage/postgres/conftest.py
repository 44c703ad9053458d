import pytest


@pytest.fixture
def url(new_url):
    return new_url()
