"""Turn a response's JSON into the library's result types, going by their annotations."""

from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints, overload

from harkback import Context, Hit, Hits, Record, SessionHit, SessionHits, SessionInfo
from harkback.core.kinds import KINDS
from harkback.interfaces.remote.route_table import operation_at

_Wanted = TypeVar("_Wanted")

_WITH_NOTES = {Hits: Hit, SessionHits: SessionHit}


def result(wanted: Any, path: str, body: dict[str, Any]) -> Any:
    """Return a response as the type that the Store's method returns."""
    if wanted is NoneType:
        return None
    if is_dataclass(wanted):
        return decoded(wanted, body)
    if isinstance(wanted, type) and issubclass(wanted, Context):
        return block(wanted, body)
    if wanted in _WITH_NOTES:
        return wanted(
            (decoded(_WITH_NOTES[wanted], each) for each in body[payload(path)]), body["notes"]
        )
    return decoded(wanted, body[payload(path)])


def block(wanted: type[Context], body: dict[str, Any]) -> Context:
    text = wanted(body["text"])
    vars(text).update(_attributes(wanted, body))
    return text


def payload(path: str) -> str:
    """Return the field that holds a result which is no object by itself, such as a list."""
    return fields(operation_at(path).result)[0].name


@overload
def decoded(wanted: type[_Wanted], value: Any) -> _Wanted: ...
@overload
def decoded(wanted: Any, value: Any) -> Any: ...
def decoded(wanted: Any, value: Any) -> Any:
    origin, members = get_origin(wanted), get_args(wanted)
    if value is None:
        return None
    if wanted is datetime:
        return datetime.fromisoformat(value)
    if wanted is Record and value["kind"] in KINDS:
        wanted = KINDS[value["kind"]].cls
    if wanted is SessionInfo:  # An earlier release's server gives only the store's own times.
        value = {"started_at": value["created_at"], "last_active_at": value["updated_at"]} | value
    if isinstance(wanted, type) and is_dataclass(wanted):
        return wanted(**_attributes(wanted, value))
    if origin in (list, tuple):
        return origin(decoded(members[0], member) for member in value)
    if origin is dict:
        return {key: decoded(members[1], member) for key, member in value.items()}
    if origin in (Union, UnionType) and members[1:] == (NoneType,):
        return decoded(members[0], value)
    return value


def _attributes(cls: type, body: dict[str, Any]) -> dict[str, Any]:
    """A newer server's extra fields are ignored, and one that the token may not see is None."""
    return {name: decoded(wanted, body.get(name)) for name, wanted in _annotations(cls).items()}


_annotations = cache(get_type_hints)
