"""The commands of the Dockerfile, the Compose file and their guide work, outside a container."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from harkback.interfaces.http.server import _GRACE_SECONDS
from tests.docs.pages import DOCS, read
from tests.support import ROOT, postgres, wait_until
from tests.support.service import Client

DOCKERFILE = read(ROOT / "Dockerfile").replace("\\\n", "")
SERVICES = yaml.safe_load(read(ROOT / "compose.yaml"))["services"]
GUIDE = read(DOCS / "how-to" / "docker.md")


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def with_defaults(text):
    return re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text)


def copy_build_context(to):
    patterns = [x for x in read(ROOT / ".dockerignore").splitlines() if not x.startswith("#")]
    assert patterns[0] == "*"
    ignored = shutil.ignore_patterns(*(x[3:] for x in patterns if x.startswith("**/")))
    to.mkdir()
    for name in (x[1:] for x in patterns if x.startswith("!")):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, to / name, ignore=ignored)
        else:
            shutil.copy(ROOT / name, to)


class Image:
    """The image's files under a folder, and its commands on a free loopback port."""

    def __init__(self, root):
        self.root = root
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        # The dependencies are the tests' own, since installing them again takes most of a minute.
        self.environment = {"PYTHONPATH": sysconfig.get_path("purelib"), "HF_HUB_OFFLINE": "1"}
        for pair in instructions("ENV")[0].replace("$PATH", os.defpath).split():
            name, _, value = pair.partition("=")
            self.environment[name] = self.here(value)

    def here(self, text):
        text = text.replace("0.0.0.0", "127.0.0.1").replace("8765", str(self.port))
        return re.sub(r"/opt/harkback|/data", lambda path: f"{self.root}{path[0]}", text)

    def build(self):
        copy_build_context(source := self.root / "src")
        outside = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
        outside |= {"PYTHONPATH": ""}
        borrowed = outside | {"PYTHONPATH": self.environment["PYTHONPATH"]}
        for step in instructions("RUN"):
            if not step.startswith("useradd"):
                variables = borrowed if "bin/harkback" in step else outside
                command = self.here(step).replace("pip install", "pip install --no-deps")
                subprocess.run(command, shell=True, cwd=source, env=variables, check=True)
        shutil.rmtree(source)

    @contextmanager
    def started(self, command, variables):
        with subprocess.Popen(
            [self.here(word) for word in command],
            cwd=self.here(instructions("WORKDIR")[-1]),
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, command, variables):
        with self.started(command, variables) as process:
            output, errors = process.communicate(timeout=120)
        return process.returncode, output, errors

    def is_healthy(self):
        check = json.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])
        return self.run(check, {})[0] == 0


ENTRYPOINT = json.loads(instructions("ENTRYPOINT")[0])


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    built = Image(tmp_path_factory.mktemp("image"))
    built.build()
    return built


def first_run(image, docker_command, serve, variables):
    """Make a token as the guide does after `docker_command`, then serve, recall and stop."""
    create = shlex.split(re.search(rf"{docker_command} .* (token create [^)\n]*)", GUIDE)[1])
    status, token, errors = image.run([*ENTRYPOINT, *create], variables)
    assert status == 0, errors
    assert not image.is_healthy()
    with (
        image.started([*ENTRYPOINT, *serve], variables) as server,
        Client(f"http://127.0.0.1:{image.port}", token.strip()) as api,
    ):
        wait_until(lambda: server.poll() is not None or image.is_healthy())
        assert server.poll() is None, server.stderr.read()
        api("messages/add", session="alice", text="I am allergic to peanuts.")
        asked = {"query": "What food must she avoid?", "rerank": True}
        recalled = api("recall", **asked)
        # With no network, a model that the image lacked would leave a note.
        assert (len(recalled["hits"]), recalled["notes"]) == (1, [])
        assert api("context", **asked)["notes"] == []
        api("tokens/create", prefix="alice")
        by_name = api.post("/v1/whoami", headers={"Host": "harkback:8765"}).status_code
        assert by_name == (200 if "--allow-host=harkback" in serve else 421)
        server.terminate()
        assert server.wait(timeout=60) == 0


@pytest.mark.postgres
def test_the_image_serves_a_folder_and_then_the_compose_files_database(
    image, new_url, postgres_server
):
    """One test, so that parallel workers do not each build the image."""
    first_run(image, "docker run", json.loads(instructions("CMD")[0]), {})

    (_, program, *options) = SERVICES["postgres"]["healthcheck"]["test"]
    options = [option.replace("5432", str(postgres_server.port)) for option in options]
    subprocess.run([postgres.find_binaries() / program, *options], check=True)

    serve = [with_defaults(word) for word in SERVICES["harkback"]["command"]]
    variables = {"HARKBACK_STORE": new_url()}
    status, _, errors = image.run([*ENTRYPOINT, *serve], variables)
    assert (status != 0, "harkback token create" in errors) == (True, True)
    first_run(image, "docker compose run", serve, variables)


def test_the_files_agree_and_are_safe_by_default():
    server, database = SERVICES["harkback"], SERVICES["postgres"]
    ours, theirs = server["environment"], database["environment"]
    url = "postgresql://{POSTGRES_USER}@postgres:5432/{POSTGRES_DB}".format(**theirs)
    assert ours["HARKBACK_STORE"] == url
    assert ours["PGPASSWORD"] == theirs["POSTGRES_PASSWORD"]
    assert ours["PGPASSWORD"].startswith("${POSTGRES_PASSWORD:?")
    assert [with_defaults(port) for port in server["ports"]] == ["127.0.0.1:8765:8765"]
    assert "ports" not in database
    assert instructions("USER") == ["10001:10001"]
    assert int(server["stop_grace_period"].removesuffix("s")) > _GRACE_SECONDS
