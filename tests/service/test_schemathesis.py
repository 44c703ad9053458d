"""Requests generated from the OpenAPI document get no 5xx, and answers that fit the document."""

import os
import subprocess
import sys

import pytest

from tests.service.examples import populate
from tests.service.servers import Service

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
)


@pytest.mark.slow
@pytest.mark.parametrize("prefix", [None, "alice"])
def test_schemathesis_finds_nothing(folder, tmp_path, prefix):
    service = Service(folder)
    with service.open() as store:
        populate(store, "alice", "hers")
    token = service.token(prefix=prefix, rights="erase")
    with service.running(access_log=False):
        assert service.client().get("/readyz").status_code == 200
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run"),
            *(f"{service.server.url}/openapi.json", "--header", f"Authorization: Bearer {token}"),
            *("--checks", ",".join(CHECKS), "--seed", os.environ.get("HARKBACK_FUZZ_SEED", "1")),
            *("--max-examples", os.environ.get("HARKBACK_FUZZ_EXAMPLES", "10")),
            *("--phases", "fuzzing" if prefix else "examples,coverage,fuzzing"),
            *("--suppress-health-check", "all", "--no-color"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-20_000:], done.stderr)
    assert done.returncode == 0
    assert " passed" in done.stdout
