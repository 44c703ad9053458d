import psutil
import pytest

from tests.vscode.storage import Storage


@pytest.fixture(autouse=True)
def _away_from_the_users_editor(monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("VSCODE_PORTABLE", "VSCODE_APPDATA"):
        monkeypatch.delenv(name, raising=False)
    # An editor is also known by its name alone, and so would be the user's, or another worker's.
    monkeypatch.setattr(psutil, "process_iter", lambda: psutil.Process().children(recursive=True))


@pytest.fixture
def shop(tmp_path):
    """A workspace with no chats yet."""
    return Storage(tmp_path / "Code")
