"""The OpenAPI document tells a generator what is optional, and a client what it may repeat."""

import pytest

from tests.interfaces.http.examples import examples, populate
from tests.interfaces.http.test_isolation import exported


@pytest.fixture
def document(service):
    return service.client().get("/openapi.json").json()


def test_a_request_may_leave_out_a_default_and_a_response_has_every_field(document):
    schemas = document["components"]["schemas"]
    requests = [s for s in schemas.values() if s.get("additionalProperties") is False]
    assert not any("default" in field for s in requests for field in s["properties"].values())
    k = schemas["RecallRequest"]["properties"]["k"]
    assert (k["x-default"], k["description"]) == (10, "By default, `10`.")
    assert schemas["RecallRequest"]["required"] == ["query"]
    assert schemas["Hit"]["required"] == list(schemas["Hit"]["properties"])


def test_an_operation_that_is_marked_read_only_changes_nothing(service, library, space, document):
    requests = examples(populate(library, "alice", "hers"), None)
    admin = service.client(service.token(space, rights="admin"))
    marked = [path for path in requests if document["paths"][path]["post"]["x-read-only"]]
    assert {"/v1/recall", "/v1/plan_erase", "/v1/tokens/list"} < set(marked)
    before = exported(library), admin("tokens/list")
    for path in marked:
        assert admin.post(path, json=requests[path]).status_code == 200
    assert (exported(library), admin("tokens/list")) == before
