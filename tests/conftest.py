import os
import secrets
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harkback import Store
from tests.support import WordEmbedder, postgres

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


@pytest.fixture(autouse=True)
def _nothing_leaves_the_machine(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "HARKBACK_EMBEDDER_API_KEY"):
        monkeypatch.delenv(name, raising=False)


def pytest_generate_tests(metafunc):
    """Run each test of a store on both databases, unless it uses `folder` or is `sqlite_only`."""
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "sqlite_only" in marks and "both_databases" not in marks:
        return
    if "database" in metafunc.fixturenames and "folder" not in metafunc.fixturenames:
        both = ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)]
        metafunc.parametrize("database", both)


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres_server():
    """A throwaway one. Tests crash it and not the machine, so it need not wait for the disk."""
    pytest.importorskip("psycopg")
    if not (binaries := postgres.find_binaries()):
        pytest.skip(postgres.MISSING)
    # Not under pytest's own folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory(prefix="harkback-postgres-") as data:
        running = postgres.Server(binaries, Path(data), {"fsync": "off"})
        running.start()
        try:
            yield running
        finally:
            running.stop("immediate")


@pytest.fixture
def new_url(postgres_server):
    """Each call gives the URL of another empty database."""
    names = []

    def create(options="STRATEGY file_copy"):
        names.append(f"test_{secrets.token_hex(6)}")
        postgres_server.sql(f"CREATE DATABASE {names[-1]} {options}")
        return postgres_server.url(names[-1])

    yield create
    for name in names:
        postgres_server.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def location(request, database, tmp_path):
    """Where a store can be made: `folder`, or a URL."""
    return tmp_path / "store" if database == "sqlite" else request.getfixturevalue("new_url")()


@pytest.fixture
def store(location):
    """A store on the default index, with a tiny embedder."""
    with Store(location, embedder=WordEmbedder()) as opened:
        yield opened


@pytest.fixture(params=["auto", "lancedb"])
def index(request):
    return request.param


@pytest.fixture
def any_store(location, index):
    """The same on each index. The vector table holds only what was written before `optimize`."""
    with Store(location, embedder=WordEmbedder(), index=index) as opened:
        yield opened


def pytest_sessionfinish(session):
    """CI installs everything, so there a skip means that something is broken."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("HARKBACK_TESTS_MUST_RUN") and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and HARKBACK_TESTS_MUST_RUN is set.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
