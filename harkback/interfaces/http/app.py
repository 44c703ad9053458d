"""Assemble the FastAPI app: the routes, MCP, the probes and the inspector, behind the gate."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.routing import Route

from harkback.core import validation
from harkback.core.redaction import redacting
from harkback.interfaces.http import openapi
from harkback.interfaces.http.access import Access, Authenticator
from harkback.interfaces.http.error_responses import error_response
from harkback.interfaces.http.executor import Workers
from harkback.interfaces.http.gate import Gate, RoutePolicy, access_of
from harkback.interfaces.http.guards import Hosts, RateLimit
from harkback.interfaces.http.inspector import add_inspector
from harkback.interfaces.http.mcp_route import McpRoute
from harkback.interfaces.http.metrics import Metrics
from harkback.interfaces.http.operations import Call, Operation
from harkback.interfaces.http.protocol import REDACT_HEADER
from harkback.interfaces.http.routes import GROUPS
from harkback.interfaces.http.settings import Settings
from harkback.interfaces.http.spaces import Spaces


def build_app(
    settings: Settings,
    spaces: Spaces,
    workers: Workers,
    hosts: Hosts,
    authenticator: Authenticator,
    require_ready: Callable[[], None],
) -> FastAPI:
    mcp = McpRoute(spaces, settings.max_body_bytes)
    app = FastAPI(
        lifespan=lambda _: mcp.manager.run(),
        title="Harkback",
        description=openapi.INTRODUCTION,
        version=version("harkback"),
        # FastAPI's documentation pages load their scripts from the network.
        docs_url=None,
        redoc_url=None,
        openapi_url=None,  # Its route encodes the document afresh for anyone who asks.
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), _handle_error),
    )
    app.router.routes.append(Route("/mcp", mcp))
    metrics = Metrics(lambda: len(spaces))
    policies = {"/mcp": RoutePolicy("POST", "read"), "/metrics": RoutePolicy("GET", "metrics")}
    for group in GROUPS:
        for operation in group.operations:
            endpoint = _endpoint(operation, spaces, workers)
            described = openapi.route_description(operation, group.tag)
            app.add_api_route(operation.path, endpoint, methods=["POST"], **described)
            policies[operation.path] = RoutePolicy("POST", operation.right)
    _add_probes(app, metrics, require_ready)
    add_inspector(app)
    generate = app.openapi
    app.openapi = cache(lambda: openapi.describe_gate(generate(), policies))  # type: ignore[method-assign]
    document = cache(lambda: JSONResponse(app.openapi()).body)

    async def describe(_: Request) -> Response:
        return Response(document(), media_type="application/json")

    app.router.routes.append(Route("/openapi.json", describe))
    app.add_middleware(
        Gate,
        policies=policies,
        public_paths=("/healthz", "/readyz", "/openapi.json", "/"),
        settings=settings,
        hosts=hosts,
        authenticator=authenticator,
        rate_limit=RateLimit(settings.rate_limit),
        workers=workers,
        metrics=metrics,
    )
    return app


def _endpoint(operation: Operation, spaces: Spaces, workers: Workers) -> Callable[..., Any]:
    def handle(access: Access, arguments: object, redact: bool) -> Response:
        with spaces.using(access.space) as store, redacting(redact):
            result = operation.handler(Call(store, access), arguments)
        if isinstance(result, Response):
            return result
        echo = {REDACT_HEADER: "true"} if redact else None  # An older server would ignore it.
        return Response(json.dumps(result, default=_to_json), 200, echo, "application/json")

    async def endpoint(request: Request, arguments: object) -> Response:
        access = access_of(request.scope)
        asked = request.headers.get(REDACT_HEADER, "false")
        redact = validation.choice(asked, REDACT_HEADER, ("true", "false")) == "true"
        return await workers.run(operation.right, lambda: handle(access, arguments, redact))

    endpoint.__annotations__["arguments"] = openapi.request_model(operation)
    return endpoint


def _to_json(value: object) -> object:
    """Convert one value as `to_dict` would. Letting the JSON encoder recurse is far faster."""
    return value.isoformat() if isinstance(value, datetime) else vars(value)


async def _handle_error(_: Request, error: Exception) -> Response:
    return error_response(error)


def _add_probes(app: FastAPI, metrics: Metrics, require_ready: Callable[[], None]) -> None:
    # Many monitors, and `wget --spider` in a container's health check, ask with HEAD.
    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", tags=["service"], operation_id="healthz")
    async def healthz() -> dict[str, str]:
        """Whether the process answers."""
        return {"status": "ok"}

    @app.head("/readyz", include_in_schema=False)
    @app.get("/readyz", tags=["service"], operation_id="readyz")
    def readyz() -> dict[str, str]:
        """Whether the store can be read, and the model has loaded or failed to. Else 503."""
        require_ready()
        return {"status": "ok"}

    @app.get(
        "/metrics",
        tags=["service"],
        operation_id="metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}},
    )
    def prometheus_metrics() -> Response:
        """Counts and times of the whole server's requests, for Prometheus."""
        return metrics.page()
