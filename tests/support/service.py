"""Harkback's HTTP server on loopback, in a thread or as `harkback serve`, and a client."""

import json
import secrets
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager

import httpx2

from harkback import Store
from harkback.interfaces.http.server import Server
from harkback.interfaces.http.settings import Settings
from harkback.memory.access_tokens import Tokens
from tests.support import ROOT, WordEmbedder


class Client(httpx2.Client):
    """A client whose call, `client("messages/add", ...)`, checks the status and returns JSON."""

    def __init__(self, url, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, trust_env=False, verify=False, timeout=60)

    def __call__(self, operation, /, expect=200, **arguments):
        response = self.post(f"/v1/{operation}", json=arguments)
        assert response.status_code == expect, response.text
        return response.json() if expect == 200 else response.json()["error"]["message"]


def lasting_location(request, tmp_path_factory):
    """Return a place for a new store, in the database that is the fixture's parameter."""
    if request.param == "sqlite":
        return tmp_path_factory.mktemp("service") / "store"
    postgres = request.getfixturevalue("postgres_server")
    postgres.sql(f"CREATE DATABASE {(name := f'service_{secrets.token_hex(6)}')}")
    return postgres.url(name)


class Service:
    """A store with a tiny embedder, which `running` serves from a thread."""

    def __init__(self, location, embedder=WordEmbedder):
        self.location = location
        self.embedder = embedder
        self.server = None
        self._clients = []

    def open(self, space="default"):
        return Store(self.location, space=space, embedder=self.embedder())

    def token(self, space="default", **binding):
        with self.open(space) as store:
            return Tokens(store).create(**binding)[1]

    def client(self, token=None):
        self._clients.append(Client(self.server.url, token))
        return self._clients[-1]

    @contextmanager
    def running(self, **settings):
        with Server(self.open, Settings(port=0, **settings)) as self.server:
            thread = threading.Thread(target=self.server.run, args=(lambda url: None,))
            thread.start()
            try:
                yield self
            finally:
                for client in self._clients:
                    client.close()
                self.server.stop()
                thread.join()


@contextmanager
def command_serving(location, log, *options, command=("serve",), prelude=""):
    """Run `harkback serve`, and yield the process and its URL. Standard error goes to `log`.

    `prelude` is code that the process runs first.
    """
    code = f"{textwrap.dedent(prelude)}\nfrom harkback.interfaces.cli import main; main()"
    command = [sys.executable, "-c", code, *command, "--store", str(location), "--port", "0"]
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [*command, "--json", *options], cwd=ROOT, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        try:
            line = process.stdout.readline()
            assert line, log.read_text()
            yield process, json.loads(line)["url"]
        finally:
            process.kill()
