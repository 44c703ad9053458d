"""Replay a session's operation log by the rules of VS Code's `ObjectMutationLog`."""

from collections.abc import Callable, Iterable
from typing import Any

from harkback.errors import InvalidInputError
from harkback.textio.json_values import Json, obj

INITIAL, SET, PUSH, DELETE = range(4)
# JavaScript's arrays are sparse but Python's are not, so a damaged index could exhaust memory.
_MAX_HOLES = 1000
# Entries build on one another, so the state could grow too deep for the code that walks it.
_MAX_PATH = 100


class LogError(InvalidInputError):
    """A log entry that the editor could not apply either. `position` counts entries from 0."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(f"Entry {position + 1} of the log cannot be applied: {cause}.")
        self.position = position
        self.cause = cause


class _InvalidEntryError(Exception):
    pass


def replay(entries: Iterable[Any], on_error: Callable[[LogError], None] | None = None) -> Json:
    """Return the state built by applying parsed entries. Their values are not copied.

    An entry that cannot be applied raises `LogError`, or is passed to `on_error` and skipped. Pass
    None for an unparsable line. If later entries show that it added a request, an empty placeholder
    is inserted, so that their indexes still reach the right requests. Holes in an array are None,
    and a log without an initial entry gives an empty state.
    """
    state: Json | None = None
    lost_at: int | None = None
    for position, entry in enumerate(entries):
        try:
            if _kind(entry) == INITIAL:
                state, lost_at = _initial(entry), None
            elif state is None:
                raise _InvalidEntryError("no initial entry comes before it")
            else:
                if lost_at is not None:
                    _insert_placeholders(state, entry, lost_at)
                _apply(state, entry)
        except _InvalidEntryError as invalid:
            error = LogError(position, str(invalid))
            if on_error is None:
                raise error from None
            on_error(error)
            if state is not None and isinstance(state.get("requests"), list):
                lost_at = len(state["requests"])
    return state or {}


def _kind(entry: Any) -> int:
    kind = obj(entry).get("kind")
    if type(kind) is not int or kind not in (INITIAL, SET, PUSH, DELETE):
        raise _InvalidEntryError("it is not an operation that the editor knows")
    return kind


def _initial(entry: Json) -> Json:
    state = entry.get("v")
    if not isinstance(state, dict):
        raise _InvalidEntryError("its state is not an object")
    return state


def _insert_placeholders(state: Json, entry: Json, lost_at: int) -> None:
    match entry.get("k"), state.get("requests"):
        case ["requests", int(index), *_], list(requests) if index - len(requests) < _MAX_HOLES:
            requests[lost_at:lost_at] = [{} for _ in range(index + 1 - len(requests))]


def _apply(state: Json, entry: Json) -> None:
    path = entry.get("k")
    if not isinstance(path, list) or any(type(key) not in (str, int) for key in path):
        raise _InvalidEntryError("its path is not a list of keys")
    if len(path) > _MAX_PATH:
        raise _InvalidEntryError(f"its path has over {_MAX_PATH} keys")
    if not path:
        return
    parent: Any = state
    for key in path[:-1]:
        parent = _child(parent, key)
        if not isinstance(parent, dict | list):
            raise _InvalidEntryError("its path leads through something that is not there")
    if entry["kind"] == PUSH:
        _put(parent, path[-1], _pushed(_child(parent, path[-1]) or [], entry))
    elif entry["kind"] == SET and "v" in entry:
        _put(parent, path[-1], entry["v"])
    elif isinstance(parent, dict):
        parent.pop(str(path[-1]), None)
    else:
        _put(parent, path[-1], None)


def _child(parent: Json | list[Any], key: str | int) -> Any:
    if isinstance(parent, dict):
        return parent.get(str(key))
    return parent[key] if isinstance(key, int) and 0 <= key < len(parent) else None


def _put(parent: Json | list[Any], key: str | int, value: Any) -> None:
    if isinstance(parent, dict):
        parent[str(key)] = value
        return
    if not isinstance(key, int) or key < 0:
        raise _InvalidEntryError("its path does not fit an array")
    _resize(parent, max(len(parent), key + 1))
    parent[key] = value


def _pushed(array: Any, entry: Json) -> list[Any]:
    items = entry.get("v") or []
    if not isinstance(array, list) or not isinstance(items, list):
        raise _InvalidEntryError("it appends something other than an array to an array")
    if "i" in entry:
        _resize(array, entry["i"])
    array.extend(items)
    return array


def _resize(array: list[Any], length: Any) -> None:
    if type(length) is not int or not 0 <= length <= len(array) + _MAX_HOLES:
        raise _InvalidEntryError("its index is far outside the array")
    del array[length:]
    array.extend([None] * (length - len(array)))
