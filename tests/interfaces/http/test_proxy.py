"""`harkback serve` behind nginx with TLS, both set up from the manual's own text."""

import os
import shlex
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from harkback import Store
from harkback.memory.access_tokens import Tokens
from tests.docs.pages import DOCS, code_blocks
from tests.support import output_of, python, wait_until
from tests.support.service import command_serving

NGINX = os.environ.get("HARKBACK_NGINX") or shutil.which("nginx")
NAME = "memory.example.com"
MANUAL = code_blocks(DOCS / "how-to" / "serve.md")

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


def test_the_manuals_setup_serves_the_api_mcp_and_the_inspector(folder, tmp_path):
    with Store(folder) as store:
        token = Tokens(store).create(prefix="alice")[1]
    (command,) = (block.text for block in MANUAL if "--allow-host" in block.text.split())
    options = shlex.split(command.removeprefix("harkback serve --store team-memory"))
    with (
        command_serving(folder, tmp_path / "log", *options) as (_, upstream),
        proxying(upstream, tmp_path) as url,
    ):
        settings = {
            "headers": {"Host": NAME, "Authorization": f"Bearer {token}"},
            "verify": ssl.create_default_context(cafile=tmp_path / "memory.crt"),
            "trust_env": False,
            "timeout": 60,
        }
        with httpx2.Client(base_url=url, **settings) as api:
            assert "<title>" in api.get("/").text
            for headers, status in (
                ({"Origin": f"https://{NAME}"}, 200),  # The inspector's own calls.
                ({"Origin": "https://page.test"}, 403),
                ({"Host": "page.test"}, 421),
                ({"Authorization": ""}, 401),
            ):
                assert api.post("/v1/whoami", headers=headers).status_code == status
            messages = [{"text": "x", "metadata": {"bulk": "x" * 990_000}}] * 16
            body = {"session": "alice/bulk", "messages": messages, "defer": True}
            assert api.post("/v1/messages/add_many", json=body).status_code == 200
            exported = api.post("/v1/export").text
            assert exported.count("x" * 990_000) == 16
            assert exported.endswith('{"kind": "end"}\n')

        async def converse():
            async with (
                httpx2.AsyncClient(**settings) as http,
                mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
            ):
                await client.call_tool("remember", {"text": "Allergic to peanuts"})
                return await client.call_tool("recall", {"query": "peanuts"})

        assert "Allergic to peanuts" in anyio.run(converse).content[0].text


def test_the_remote_client_checks_the_certificate(folder, tmp_path):
    code = """
        import sys
        from harkback import RemoteStore, StoreBusyError

        try:
            print(RemoteStore(sys.argv[1], token=sys.argv[2], retries=0).prefix)
        except StoreBusyError as error:
            print(error)
    """
    with Store(folder) as store:
        token = Tokens(store).create(prefix="alice")[1]
    with (
        command_serving(folder, tmp_path / "log") as (_, upstream),
        proxying(upstream, tmp_path) as url,
    ):
        trusting = os.environ | {"SSL_CERT_FILE": str(tmp_path / "memory.crt")}
        assert output_of(python(code, url, token, env=trusting)) == "alice\n"
        assert "certificate verify failed" in output_of(python(code, url, token))
