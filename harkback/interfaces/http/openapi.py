"""The OpenAPI document."""

import functools
import inspect
import json
from collections.abc import Container
from typing import Any

from fastapi import Response
from pydantic import create_model

from harkback.interfaces.http.arguments import Arguments
from harkback.interfaces.http.errors import STATUSES, Failure
from harkback.interfaces.http.operations import Operation

INTRODUCTION = """Memory for LLM agents.

Each operation is a POST of a JSON object, with the names and arguments of the Python library.
So no session's name or stored text is ever part of a URL. A listing takes `limit` and `offset`,
and gives the `next_offset`, which is null on its last page. An operation that is marked
`x-read-only` changes nothing, so a client can safely repeat it.
"""


def _id(operation: Operation) -> str:
    return operation.path.removeprefix("/v1/").replace("/", "_")


@functools.cache
def request_model(operation: Operation) -> type[Arguments]:
    """Return a request model named after its route, since generated clients use that name."""
    name = f"{_id(operation).title().replace('_', '')}Request"
    return create_model(name, __base__=operation.arguments, __doc__=operation.arguments.__doc__)


def route_description(operation: Operation, tag: str) -> dict[str, Any]:
    """Return the arguments of `add_api_route` that document an operation."""
    summary, _, details = (inspect.getdoc(operation.handler) or "").partition("\n\n")
    described = {
        "operation_id": _id(operation),
        "tags": [tag],
        "summary": summary,
        "description": f"{details}\n\nIt needs the `{operation.right}` right.".strip(),
        # This replaces FastAPI's own error schema with ours.
        "responses": {422: {"model": Failure}},
        "response_model": operation.result,
        "openapi_extra": {"x-read-only": operation.only_reads},
    }
    if inspect.isclass(operation.result) and issubclass(operation.result, Response):
        return described | {"response_model": None, "response_class": operation.result}
    return described


def describe_gate(schema: dict[str, Any], protected: Container[str]) -> dict[str, Any]:
    """Add the gate's security scheme and error responses to an OpenAPI document, and return it."""
    _say_which_fields_are_optional(schema)
    failure = {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}}
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["components"]["responses"] = {
        code: {"description": meaning, "content": failure} for code, meaning in STATUSES.values()
    }
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            if path in protected:
                operation["security"] = [{"token": []}]
            for status in STATUSES if path in protected else (403, 421, 503):
                reference = f"#/components/responses/{STATUSES[status][0]}"
                operation["responses"][str(status)] = {"$ref": reference}
    return schema


def _say_which_fields_are_optional(document: dict[str, Any]) -> None:
    """Make generated types right: a request may leave out a default, and a response never does."""
    schemas = document["components"]["schemas"]
    operations = [each for methods in document["paths"].values() for each in methods.values()]
    requests = _schemas_used([each.get("requestBody") for each in operations], schemas, set())
    for name, schema in schemas.items():
        if name in requests:
            for field in schema.get("properties", {}).values():
                _make_default_a_remark(field)
        elif "properties" in schema:
            schema["required"] = list(schema["properties"])


def _make_default_a_remark(field: dict[str, Any]) -> None:
    """Generators such as openapi-typescript take a field with a `default` to be always present."""
    if "default" in field:
        field["x-default"] = field.pop("default")
        remark = f"By default, `{json.dumps(field['x-default'])}`."
        field["description"] = f"{field.get('description', '')} {remark}".lstrip()


def _schemas_used(part: object, schemas: dict[str, Any], found: set[str]) -> set[str]:
    """Add the names of the schemas that `part` refers to, however indirectly, to `found`."""
    if isinstance(part, list):
        for item in part:
            _schemas_used(item, schemas, found)
    elif isinstance(part, dict):
        if "$ref" in part and (name := part["$ref"].rpartition("/")[2]) not in found:
            found.add(name)
            _schemas_used(schemas[name], schemas, found)
        _schemas_used(list(part.values()), schemas, found)
    return found
