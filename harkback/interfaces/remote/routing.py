"""Derive a remote class's methods from the route table.

A method's signature and result type come from the Store's own method. Its route says whether it
pages, whether it may be repeated, and where its result is in the response.
"""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, get_type_hints

from harkback.errors import InvalidInputError
from harkback.interfaces.remote import budgets, decoding, encoding, paging
from harkback.interfaces.remote.connection import Connection, Json
from harkback.interfaces.remote.route_table import operation_at


class Remote:
    """A handle on a server. `bound` has the arguments that its every call sends."""

    def __init__(self, connection: Connection, **bound: Any) -> None:
        self._connection, self._bound = connection, bound


_Class = TypeVar("_Class", bound=type[Remote])


def call(remote: Remote, route: str, /, **arguments: Any) -> Json:
    """Send one request, such as `call(store, "sessions/get", name=...)`."""
    body = encoding.encoded(arguments) | remote._bound
    return remote._connection.call(f"/v1/{route}", body)


def routed(
    path: str, *, renamed: Mapping[str, str] | None = None, keep: Collection[str] = ()
) -> Callable[[_Class], _Class]:
    """Send each public method that a class inherits to the route of its name under `path`.

    Those to `keep` only call other public methods.
    """

    def decorate(cls: _Class) -> _Class:
        for name, method in inspect.getmembers(cls, inspect.isfunction):
            if not (name.startswith("_") or name in vars(cls) or name in keep):
                route = (renamed or {}).get(name, name.rstrip("_"))
                setattr(cls, name, _forwarded(method, f"{path}/{route}"))
        return cls

    return decorate


def _forwarded(method: Callable[..., Any], path: str) -> Callable[..., Any]:
    signature, wanted = inspect.signature(method), get_type_hints(method)["return"]
    limit = signature.parameters.get("limit")

    def send(remote: Remote, arguments: dict[str, Any]) -> Any:
        body = encoding.encoded(_with_plain_messages(arguments, path))
        if clash := body.keys() & remote._bound.keys():
            raise InvalidInputError(f"There is no argument {clash.pop()!r}. Leave it out.")
        body |= remote._bound
        if operation_at(path).is_paged:
            defaults = {"limit": limit.default} if limit else {}
            response = _every_page(remote._connection, path, defaults | body)
        else:
            response = remote._connection.call(path, body)
        return decoding.result(wanted, path, response)

    @functools.wraps(method)
    def forward(self: Remote, /, *positional: Any, **named: Any) -> Any:
        # Defaults are left to the server, where `session` defaults to the token's prefix.
        arguments = _by_name(signature.bind(self, *positional, **named))
        if (count_tokens := arguments.pop("count_tokens", None)) is None:
            return send(self, arguments)
        size = arguments.get("max_tokens", signature.parameters["max_tokens"].default)
        return budgets.fitted(
            wanted, lambda **given: send(self, arguments | given), arguments, size, count_tokens
        )

    return forward


def _by_name(bound: inspect.BoundArguments) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name, value in [*bound.arguments.items()][1:]:
        is_rest = bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        arguments |= value if is_rest else {name: value}
    return arguments


def _with_plain_messages(arguments: Mapping[str, Any], path: str) -> dict[str, Any]:
    imported = path.endswith("/import")
    return {
        name: encoding.messages(value, imported=imported, name=name)
        if name in ("messages", "recent") and (value is not None or _is_required(name, path))
        else value
        for name, value in arguments.items()
    }


def _is_required(name: str, path: str) -> bool:
    field = operation_at(path).arguments.model_fields.get(name)
    return field is not None and field.is_required()


def _every_page(connection: Connection, path: str, body: Json) -> Json:
    limit, offset, last = body.pop("limit", None), body.pop("offset", 0), body.pop("last", None)
    field = decoding.payload(path)

    def page(**place: int) -> Json:
        return connection.call(path, body | place)

    if last is not None:
        return {field: paging.ending(page, field, last)}
    return {field: paging.listing(page, field, limit, offset)}
