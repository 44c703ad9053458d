"""`harkback serve` behind nginx with TLS, both set up from the manual's own text."""

import os
import shlex
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from harkback import Store
from harkback.interfaces.http.settings import Settings
from harkback.memory.access_tokens import Tokens
from tests.docs.pages import DOCS, code_blocks
from tests.interfaces.http.test_inspector import STATIC
from tests.support import output_of, python, wait_until
from tests.support.service import Client, Service, command_serving

NGINX = os.environ.get("HARKBACK_NGINX") or shutil.which("nginx")
NAME = "memory.example.com"
MANUAL = code_blocks(DOCS / "how-to" / "serve.md")
FAILING_EXPORT = """
from harkback.interfaces.http.routes import records

def blocks(file, blocks=records._blocks, **options):
    for block in blocks(file, **options):
        if b"fail here" in block:
            raise OSError
        yield block

records._blocks = blocks
"""

pytestmark = [pytest.mark.proxy, pytest.mark.skipif(not NGINX, reason="There is no nginx.")]


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def proxying(upstream, folder):
    """Run nginx with the manual's site, changing only addresses and paths. Yield its URL."""
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout memory.key -out memory.crt"
    )
    subprocess.run(certify.split(), cwd=folder, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (site,) = (block.text for block in MANUAL if block.language == "nginx")
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8765": upstream,
        "/etc/ssl": str(folder),
    }.items():
        assert theirs in site
        site = site.replace(theirs, ours)
    modules = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
    paths = "".join(f"{module}_temp_path {folder}/{module};" for module in modules)
    user = "user root;" if os.geteuid() == 0 else ""  # Its default group may not exist.
    (config := folder / "nginx.conf").write_text(
        f"{user} daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {paths}\n{site} }}"
    )
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", config]) as nginx:
        try:
            wait_until(lambda: nginx.poll() is not None or accepts_connections(port))
            assert nginx.poll() is None
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.kill()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The manual's server behind the manual's proxy, with a token for the prefix `alice`."""
    folder = tmp_path_factory.mktemp("site")
    with Store(folder / "store") as store:
        token = Tokens(store).create(prefix="alice")[1]
    (command,) = (block.text for block in MANUAL if "--allow-host" in block.text.split())
    options = shlex.split(command.removeprefix("harkback serve --store team-memory"))
    serving = command_serving(folder / "store", folder / "log", *options, prelude=FAILING_EXPORT)
    with serving as (_, upstream), proxying(upstream, folder) as url:
        certificate = folder / "memory.crt"
        settings = {
            "headers": {"Host": NAME, "Authorization": f"Bearer {token}"},
            "verify": ssl.create_default_context(cafile=certificate),
            "trust_env": False,
            "timeout": 60,
        }
        with httpx2.Client(base_url=url, **settings) as api:
            yield SimpleNamespace(
                url=url, token=token, certificate=certificate, settings=settings, api=api
            )


@pytest.mark.parametrize("path", ["/v1/whoami", "/mcp"])
def test_hosts_origins_and_tokens_are_checked_as_the_client_sent_them(site, path):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"} if path == "/mcp" else {}
    for headers, status in (
        ({"Origin": f"https://{NAME}"}, 200),  # The inspector's own calls.
        ({"Origin": f"https://{NAME}:8443", "Host": f"{NAME}:8443"}, 200),  # nginx drops the port.
        ({"Origin": "https://page.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "page.test"}, 421),
        ({"Host": "page.test", "X-Forwarded-Host": NAME}, 421),
        ({"Authorization": ""}, 401),
        ({"Authorization": "", "Host": "localhost", "X-Forwarded-For": "127.0.0.1"}, 401),
    ):
        assert site.api.post(path, headers=headers, json=ping).status_code == status, headers


def test_the_inspectors_files_arrive_whole_and_under_their_policy(site):
    for file in STATIC.iterdir():
        path = "/" if file.name == "index.html" else f"/static/{file.name}"
        answer = site.api.get(path, headers={"Authorization": ""})
        assert answer.content == file.read_bytes()
        assert "trusted-types 'none'" in answer.headers["content-security-policy"]
    # A redirect would be to http://, since the server does not know of the TLS.
    for path in ("/mcp/", "/v1/whoami/", "/static/main.js/", "/healthz/"):
        assert site.api.post(path).status_code == 404


def test_the_proxy_passes_every_body_that_the_server_takes(site):
    def post(content):
        headers = {"Content-Type": "application/json"}
        return site.api.post("/v1/whoami", content=content, headers=headers)

    largest = b"{}".ljust(Settings().max_body_bytes)
    assert post(largest).status_code == post(iter([largest])).status_code == 200
    assert "--max-body-mb" in post(largest + b" ").json()["error"]["message"]


def test_an_export_is_whole_or_visibly_cut_off(site):
    messages = [{"text": "x", "metadata": {"bulk": "x" * 990_000}}] * 10
    body = {"session": "alice/bulk", "messages": messages, "defer": True}
    assert site.api.post("/v1/messages/add_many", json=body).status_code == 200
    exported = site.api.post("/v1/export").text
    assert exported.count("x" * 990_000) == 10
    assert exported.endswith('{"kind": "end"}\n')

    site.api.post("/v1/messages/add", json={"session": "alice/bulk", "text": "fail here"})
    with pytest.raises(httpx2.RemoteProtocolError, match="incomplete"):
        site.api.post("/v1/export")


def test_an_mcp_client_remembers_and_recalls(site):
    async def converse():
        async with (
            httpx2.AsyncClient(**site.settings) as http,
            mcp.Client(streamable_http_client(f"{site.url}/mcp", http_client=http)) as client,
        ):
            await client.call_tool("remember", {"text": "Allergic to peanuts"})
            return await client.call_tool("recall", {"query": "peanuts"})

    assert "Allergic to peanuts" in anyio.run(converse).content[0].text
    # An event stream would wait in the proxy's buffer until it timed out.
    assert site.api.get("/mcp", headers={"Accept": "text/event-stream"}).status_code == 405


def test_the_remote_client_checks_the_certificate(site):
    code = """
        import sys
        from harkback import RemoteStore, StoreBusyError

        try:
            print(RemoteStore(sys.argv[1], token=sys.argv[2], retries=0).prefix)
        except StoreBusyError as error:
            print(error)
    """
    trusting = os.environ | {"SSL_CERT_FILE": str(site.certificate)}
    assert output_of(python(code, site.url, site.token, env=trusting)) == "alice\n"
    assert "certificate verify failed" in output_of(python(code, site.url, site.token))


def test_a_proxy_does_not_open_a_server_that_has_no_token_yet(folder, tmp_path):
    with Service(folder).running() as service, proxying(service.server.url, tmp_path) as url:
        assert service.client()("whoami")["space"] == "default"
        with Client(url) as outsider:
            assert outsider.post("/v1/whoami", headers={"Host": "localhost"}).status_code == 401
