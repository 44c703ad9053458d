"""No request gets a 5xx: neither those made from the OpenAPI document, nor odd ones."""

import json
import os
import subprocess
import sys

import pytest
from pydantic import ValidationError

from harkback.interfaces.http.routes import GROUPS
from tests.interfaces.http.examples import examples, populate
from tests.support.service import Service

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
)
ODD_VALUES = (
    *(None, True, -1, 2**31, 2**64, 1e308, float("nan"), [], {}, [None], ["a", ""]),
    *("", "\0", "\ud800", "alice/", "alice/'\"%_\\?;--", "x" * 1001, "99999999w"),
    *("0001-01-01", "0001-01-01T00:00+23:59", "9999-12-31"),
    *({"\0": "\0"}, {"a": "\ud800"}, {"a": 10**400}, [{}], [{"text": "\0", "tool_calls": [{}]}]),
    *([{"text": "\ud800", "session": "alice/\0"}], [{"text": "a", "at": "", "if_newer": True}]),
)


def fits_schema(operation, request):
    try:
        operation.arguments.model_validate(request)
    except ValidationError:
        return False
    return True


@pytest.mark.slow
@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.tag)
def test_one_odd_argument_in_a_good_request_gets_no_5xx(service, library, space, group):
    """Most generated requests name no record, and so end before they reach much of the store."""
    requests = examples(populate(library, "alice", "hers"), library.plan_erase(tags="food").token)
    # What the schema refuses reaches no database, so one run of those is enough.
    only_valid = isinstance(service.location, str)
    api, failures = service.client(service.token(space, prefix="alice", rights="admin")), []
    for operation in group.operations:
        for field in operation.arguments.model_fields:
            for value in ODD_VALUES:
                request = requests[operation.path] | {field: value}
                if only_valid and not fits_schema(operation, request):
                    continue
                body, headers = json.dumps(request), {"Content-Type": "application/json"}
                if api.post(operation.path, content=body, headers=headers).status_code >= 500:
                    failures.append((operation.path, field, value))
    assert failures == []


@pytest.mark.slow
def test_schemathesis_finds_nothing(folder, tmp_path):
    service = Service(folder)
    with service.open() as store:
        populate(store, "alice", "hers")
    token = service.token(rights="admin")
    with service.running(access_log=False):
        assert service.client().get("/readyz").status_code == 200
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run"),
            *(f"{service.server.url}/openapi.json", "--header", f"Authorization: Bearer {token}"),
            *("--checks", ",".join(CHECKS), "--seed", os.environ.get("HARKBACK_FUZZ_SEED", "1")),
            *("--max-examples", os.environ.get("HARKBACK_FUZZ_EXAMPLES", "10")),
            *("--phases", os.environ.get("HARKBACK_FUZZ_PHASES", "examples,fuzzing")),
            *("--suppress-health-check", "all", "--no-color"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-20_000:], done.stderr)
    assert done.returncode == 0
    assert " passed" in done.stdout
