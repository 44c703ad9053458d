"""The TypeScript client is current, installs as its guide says, and works on a real server."""

import os
import shutil
import subprocess

import pytest

from tests.docs.pages import DOCS, code_blocks
from tests.support import ROOT
from tests.support.service import Service

CLIENT = ROOT / "clients" / "typescript"
GENERATED = "src/generated"

pytestmark = [
    pytest.mark.node,
    pytest.mark.skipif(not shutil.which("npm"), reason="There is no npm."),
]


def run(*command, cwd, **variables):
    quiet = {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    environment = os.environ | quiet | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fresh_copy(folder):
    built = shutil.ignore_patterns("node_modules", "dist", "build", "*.tgz")
    return shutil.copytree(CLIENT, folder / "harkback" / "clients" / "typescript", ignore=built)


def generated(client):
    return {file.name: file.read_text(encoding="utf-8") for file in (client / GENERATED).iterdir()}


@pytest.fixture
def server(folder):
    """The variables that name a running server, and an administrator's token for it."""
    with Service(folder).running() as service:
        yield {"HARKBACK_URL": service.server.url, "HARKBACK_TOKEN": service.token(rights="admin")}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A copy of the client with its tools, so that nothing is left in the checkout."""
    copy = fresh_copy(tmp_path_factory.mktemp("typescript"))
    run("npm", "install", "--ignore-scripts", cwd=copy)
    return copy


def test_the_generated_code_is_current(client, server):
    run("npm", "run", "generate", "--", f"{server['HARKBACK_URL']}/openapi.json", cwd=client)
    if os.environ.get("HARKBACK_WRITE_DOCS"):
        shutil.copytree(client / GENERATED, CLIENT / GENERATED, dirs_exist_ok=True)
    is_current = generated(client) == generated(CLIENT)
    assert is_current, "Run HARKBACK_WRITE_DOCS=1 pytest -m node"


def test_it_compiles_and_passes_its_tests(client, server):
    assert "# fail 0" in run("npm", "test", cwd=client, **server).replace("ℹ", "#")


def test_the_guide_installs_it_and_its_examples_compile_and_run(client, server, tmp_path):
    blocks = code_blocks(DOCS / "how-to" / "typescript.md")
    fresh_copy(tmp_path)
    (app := tmp_path / "app").mkdir()
    (app / "package.json").write_text('{"type": "module"}')
    run("sh", "-ec", next(block.text for block in blocks if "npm install" in block.text), cwd=app)
    shutil.rmtree(tmp_path / "harkback")
    (app / "app.ts").write_text("\n".join(b.text for b in blocks if b.language == "ts"))
    tools = client / "node_modules"
    options = ("--strict", "--module", "nodenext", "--typeRoots", tools / "@types")
    run(tools / ".bin" / "tsc", *options, "--types", "node", "app.ts", cwd=app)
    assert "allergic to peanuts" in run("node", "app.js", cwd=app, **server)
