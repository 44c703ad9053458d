import pytest

from tests.support.homes import data_home, set_variables


@pytest.fixture
def own_data_folder(tmp_path, monkeypatch):
    """Or a server's pause would hold up a later test's server on the same port."""
    set_variables(monkeypatch, data_home(folder := tmp_path / "data"))
    return folder
