"""`harkback ui`, as a real process."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.support import ROOT, wait_until
from tests.support.service import Client, Service


def ui(folder, *options, **environment):
    command = [sys.executable, "-m", "harkback", "ui", "--store", str(folder), *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, text=True, **pipes)


def fake_browser(tmp_path):
    """Return a script that logs the address that it is given, and the path of its log."""
    script = tmp_path / "browser"
    script.write_text(f'#!/bin/sh\necho "$1" > "{script}.tmp"; mv "{script}.tmp" "{script}.log"\n')
    script.chmod(0o700)
    return str(script), script.with_suffix(".log")


@pytest.mark.posix
def test_ui_opens_an_address_whose_secret_alone_lets_one_in(folder, tmp_path):
    with Service(folder).open("acme") as store:
        store.session("alice").add("hello")
    browser, opened = fake_browser(tmp_path)
    with ui(folder, "--space", "acme", BROWSER=browser) as process:
        try:
            address = process.stdout.readline().split()[-1]
            url, secret = re.fullmatch(r"(http://127.0.0.1:\d+)/#launch=(.{40,})", address).groups()
            wait_until(opened.exists)
            assert opened.read_text().strip() == address
            with Client(url) as stranger, Client(url, secret) as owner:
                assert "<title>Harkback</title>" in stranger.get("/").text
                stranger("records", 401)
                assert owner("records")["records"][0]["text"] == "hello"
                owner("remember", text="It may write.")
                owner("plan_erase", 403, everything=True)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
        assert secret not in process.stderr.read()


def test_ui_can_leave_the_browser_alone_and_keeps_to_a_given_port(folder, tmp_path):
    Service(folder).open().close()
    browser, opened = fake_browser(tmp_path)
    with ui(folder, "--no-browser", "--json", BROWSER=browser) as process:
        try:
            port = re.search(r":(\d+)/", json.loads(process.stdout.readline())["url"])[1]
            with ui(folder, "--port", port, BROWSER=browser) as second:
                assert f"port {port}" in second.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert not opened.exists()


def test_ui_creates_no_store(folder):
    with ui(folder, "--no-browser") as process:
        _, complaint = process.communicate(timeout=120)
    assert (process.returncode, complaint[:6], folder.exists()) == (1, "error:", False)
