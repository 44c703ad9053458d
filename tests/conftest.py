import os

import pytest
from hypothesis import HealthCheck, settings

from harkback import Store
from tests.support import WordEmbedder

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _away_from_the_users_store(monkeypatch, tmp_path_factory):
    monkeypatch.delenv("HARKBACK_STORE", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "data-home"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def store(folder):
    """A store on the default index, with a tiny embedder."""
    with Store(folder, embedder=WordEmbedder()) as opened:
        yield opened


@pytest.fixture(params=["auto", "lancedb"])
def index(request):
    return request.param


@pytest.fixture
def any_store(folder, index):
    """The same on each index. LanceDB holds only what was written before `optimize`."""
    with Store(folder, embedder=WordEmbedder(), index=index) as opened:
        yield opened


def pytest_sessionfinish(session):
    """CI installs everything, so there a skip means that something is broken."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("HARKBACK_TESTS_MUST_RUN") and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and HARKBACK_TESTS_MUST_RUN is set.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
