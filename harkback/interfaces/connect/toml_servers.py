"""Add or remove a server in Codex's TOML, leaving every other line unchanged."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from harkback.errors import InvalidInputError

_SERVERS = "mcp_servers"
_BOM = "\ufeff"
# `tomllib` takes quadratic time in the parts of a dotted key.
_MAX_KEY_PARTS = 1000
_TOKEN = re.compile(
    r'"{3}(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*+"' r"|'{3}.*?'{3,5}|'[^']*'|#[^\n]*|[][{}\n]",
    re.DOTALL,
)


def entry(text: str, name: str) -> dict[str, Any]:
    servers = _data(text).get(_SERVERS, {})
    if not isinstance(servers, dict) or not isinstance(found := servers.get(name, {}), dict):
        raise InvalidInputError(f"{_SERVERS} is not a table of tables")
    return found


def with_server(text: str, name: str, fields: Mapping[str, Any]) -> str:
    """Return the text with the server's `fields` set, keeping any that the user added."""
    if (old := entry(text, name)) == {**old, **fields}:
        return text
    line_end = "\r\n" if "\r\n" in text else "\n"
    if name in (servers := _data(text).get(_SERVERS, {})) or _is_inline(text):
        document = _document(text)
        table: Any = document[_SERVERS]
        if name not in servers:
            table[name] = tomlkit.inline_table()
        for key, value in fields.items():
            if old.get(key) != value:
                table[name][key] = _item(value)
        new = _BOM * text.startswith(_BOM) + tomlkit.dumps(document)
        if text.count("\r\n") == text.count("\n") > 0:
            new = re.sub(r"\r?\n", line_end, new)
    else:
        # Append as text, because tomlkit would put it between another table and its comment.
        lines = [f"{key} = {_item(value).as_string()}" for key, value in fields.items()]
        apart = line_end if text.strip(_BOM) else ""
        new = text + apart + line_end.join([f"[{_SERVERS}.{name}]", *lines, ""])
    return _checked(text, new, name, {**old, **fields})


def without_server(text: str, name: str) -> str:
    if not entry(text, name) and name not in _data(text).get(_SERVERS, {}):
        return text
    if _is_inline(text):
        document: Any = _document(text)
        del document[_SERVERS][name]
        new = tomlkit.dumps(document)
    else:
        # Remove line by line, because tomlkit would also remove the comments after the table.
        kept: list[str] = []
        for statement, path in _statements(text.removeprefix(_BOM)):
            if path[:2] != [_SERVERS, name]:
                kept.append(statement)
            elif statement.lstrip().startswith("[") and kept and not kept[-1].strip():
                kept.pop()
        new = "".join(kept)
    return _checked(text, _BOM * text.startswith(_BOM) + new, name, {})


def _statements(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each header, pair, comment or blank line, with the start of the key path it sets."""
    table: list[str] = []
    for statement in _split(text):
        parsed: Any = tomllib.loads(statement)
        path = []
        while isinstance(parsed, dict) and len(parsed) == 1:
            ((key, parsed),) = parsed.items()
            path.append(key)
        if statement.lstrip().startswith("["):
            table, path = path[:2], []
        yield statement, table + path if path or statement.lstrip().startswith("[") else []


def _split(text: str) -> Iterator[str]:
    """Cut valid TOML after each line end that is outside all strings and brackets."""
    start = depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "\n" and not depth:
            yield text[start : token.end()]
            start = token.end()
    if start < len(text):
        yield text[start:]


def _is_inline(text: str) -> bool:
    return isinstance(_document(text).get(_SERVERS), InlineTable)


def _item(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _document(text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text.removeprefix(_BOM))
    except (TOMLKitError, RecursionError) as error:
        raise InvalidInputError(f"it cannot be edited: {error}") from None


def _data(text: str) -> dict[str, Any]:
    if any(key.count(".") > _MAX_KEY_PARTS for key in re.split(r"[,=\n]", text)):
        raise InvalidInputError(f"it has a key of over {_MAX_KEY_PARTS:,} parts")
    try:
        return tomllib.loads(text.removeprefix(_BOM))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"it is not TOML: {error}") from None


def _checked(old: str, new: str, name: str, expected: dict[str, Any]) -> str:
    """Return `new`, after checking that the edit changed this server and nothing else."""

    def rest(text: str) -> str:
        data = _data(text)
        others = {key: value for key, value in data.pop(_SERVERS, {}).items() if key != name}
        return repr((data, others))

    with suppress(InvalidInputError):
        if entry(new, name) == expected and rest(new) == rest(old):
            return new
    raise InvalidInputError(f"its {_SERVERS} are laid out in a way that Harkback cannot edit")
