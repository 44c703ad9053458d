"""Fixtures for every test, and the settings of a test run."""

import gc
import os
import secrets
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harkback import RemoteStore, Store
from harkback.memory import store as store_module
from harkback.models.cache import models_folder
from tests.support import ROOT, WordEmbedder, postgres
from tests.support.homes import data_home, set_variables
from tests.support.service import Service

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

RAM_DISK = Path("/dev/shm")
HAS = {
    "posix": os.name == "posix",
    "linux": sys.platform == "linux",
    "lancedb": find_spec("lancedb"),
}
LACKING = {marker for marker, is_here in HAS.items() if not is_here}
# What a Store promises its callers. These tests also run with a RemoteStore in its place.
CONTRACT = [
    ROOT / "tests" / path
    for path in (
        *("memory", "transcripts", "interfaces/mem0", "interfaces/tools"),
        *(f"retrieval/test_{name}.py" for name in ("context", "profile", "recall", "recaps")),
        *(f"retrieval/test_{name}.py" for name in ("file", "where", "why")),
        *(f"interfaces/test_{name}.py" for name in ("adapters", "anthropic_memory", "langgraph")),
        *(f"interfaces/test_{name}.py" for name in ("langgraph_filters", "openai_agents")),
    )
]


def pytest_configure():
    gc.set_threshold(20_000)  # The default spends seconds on the objects that imports create.
    # Many container images forbid byte-code caches, so every child process would compile its
    # imports again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    if sys.platform == "win32":  # There the cache is in the data folder, which each test moves.
        os.environ["HARKBACK_MODELS"] = str(models_folder())
    if "lancedb" in LACKING:
        store_module.require_lancedb = lambda: pytest.skip("It needs lancedb.")
    # The tests kill processes and never the machine, so none of them needs fsync to reach a disk.
    if "TMPDIR" not in os.environ and _can_hold_the_tests(RAM_DISK):
        os.environ["TMPDIR"] = tempfile.tempdir = str(RAM_DISK)


def _can_hold_the_tests(folder):
    """Docker's default is too small, and does not let the tests run their scripts."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize > 4 << 30 and not disk.f_flag & os.ST_NOEXEC


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all the imported SDKs.


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that no worker is left alone with one at the end."""
    # A client does not choose the index, so one run through a server is enough.
    items[:] = [item for item in items if not _has_parameters(item, "server", "lancedb")]
    # Parametrised tests keep their order, which lets them share servers.
    items.sort(key=lambda item: hasattr(item, "callspec") or not item.get_closest_marker("slow"))


def pytest_runtest_setup(item):
    if lacking := LACKING.intersection(mark.name for mark in item.iter_markers()):
        pytest.skip(f"It needs {' and '.join(sorted(lacking))}.")


def _has_parameters(item, database, index):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return (given.get("database"), given.get("index")) == (database, index)


@pytest.fixture(autouse=True)
def _isolated_default_store(monkeypatch, tmp_path_factory):
    monkeypatch.delenv("HARKBACK_STORE", raising=False)
    monkeypatch.delenv("HARKBACK_TOKEN", raising=False)
    set_variables(monkeypatch, data_home(tmp_path_factory.getbasetemp() / "data-home"))


@pytest.fixture(autouse=True)
def _no_tracing_or_api_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in (
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "HARKBACK_EMBEDDER_API_KEY",
        "HARKBACK_LLM_API_KEY",
    ):
        monkeypatch.delenv(name, raising=False)


def pytest_generate_tests(metafunc):
    """Run each test of a store on both databases, and those of the contract through a server."""
    test, fixtures = metafunc.definition, metafunc.fixturenames
    if "database" not in fixtures or "folder" in fixtures:
        return
    marks, others = {mark.name for mark in test.iter_markers()}, []
    if "sqlite_only" not in marks or "both_databases" in marks:
        others.append(pytest.param("postgres", marks=pytest.mark.postgres))
    is_local = "local" in marks or "location" in fixtures
    if not is_local and any(map(test.path.is_relative_to, CONTRACT)):
        others.append(pytest.param("server", marks=pytest.mark.remote))
    if others:
        metafunc.parametrize("database", ["sqlite", *others])


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres_server():
    """A temporary server. Tests crash it and not the machine, so it needs no fsync."""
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


@pytest.fixture(scope="session")
def postgres_templates(postgres_server):
    """Create the databases `with_pgvector` and `with_store`, which are quicker to copy."""
    postgres_server.sql("CREATE DATABASE with_pgvector")
    postgres.sql(postgres_server.url("with_pgvector"), "CREATE EXTENSION vector SCHEMA public")
    postgres_server.sql("CREATE DATABASE with_store")
    Store(postgres_server.url("with_store"), embedder=WordEmbedder()).close()


@pytest.fixture
def new_url(postgres_server, postgres_templates):
    """A function that creates a database, by default an empty one, and returns its URL."""
    names = []

    def create(options=""):
        names.append(f"test_{secrets.token_hex(6)}")
        postgres_server.sql(f"CREATE DATABASE {names[-1]} {options} STRATEGY file_copy")
        return postgres_server.url(names[-1])

    yield create
    for name in names:
        postgres_server.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def location(request, database, tmp_path):
    """The place for the test's store: the same path as `folder`, or a database's URL."""
    if database == "sqlite":
        return tmp_path / "store"
    has_store = {"store", "any_store"}.intersection(request.fixturenames)
    template = "with_store" if has_store else "with_pgvector"
    return request.getfixturevalue("new_url")(f"TEMPLATE {template}")


@pytest.fixture(scope="module")
def contract_service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("contract") / "store")
    with service.running(open_spaces=2):
        yield service


def _opened(request, database, index):
    if database != "server":
        return Store(request.getfixturevalue("location"), embedder=WordEmbedder(), index=index)
    service = request.getfixturevalue("contract_service")
    token = service.token(space := secrets.token_hex(6), rights="admin")
    remote = RemoteStore(service.server.url, token=token)
    # For tests that end by making sure that the store is sound, which a client cannot do.
    remote.direct = service.open(space)
    request.addfinalizer(remote.direct.close)
    remote.check = remote.direct.check
    return remote


@pytest.fixture
def store(request, database):
    """A store on the default index, with a tiny embedder."""
    with _opened(request, database, "auto") as opened:
        yield opened


@pytest.fixture(params=["auto", pytest.param("lancedb", marks=pytest.mark.lancedb)])
def index(request):
    return request.param


@pytest.fixture
def any_store(request, database, index):
    """A store on each index. The vector table holds only what was written before `optimize`."""
    with _opened(request, database, index) as opened:
        yield opened


def pytest_sessionfinish(session):
    """CI installs everything, so there a skip means that something is broken."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("HARKBACK_TESTS_MUST_RUN") and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and HARKBACK_TESTS_MUST_RUN is set.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
