import pytest
from huggingface_hub import constants

from harkback.models.cache import models_folder
from tests.hooks.helpers import repository


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Nothing here may reach the configuration of whoever runs the tests."""
    monkeypatch.setenv("HARKBACK_MODELS", str(models_folder()))
    monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
    (home := tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := repository(tmp_path / "Ana's café" / "app"))
    return folder
