"""Validate the arguments of a model's tool call, correcting harmless mistakes of type."""

import json
import re
from contextlib import suppress
from typing import Any

from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.interfaces.tools.definitions import Schema, Tool


def checked_arguments(tool: Tool, sent: object) -> dict[str, Any]:
    if isinstance(sent, str):
        sent = _parsed(sent)
    given = validation.known_fields(
        {} if sent is None else sent, f"A call of {tool.name}", tool.arguments
    )
    if missing := [name for name in tool.required if given.get(name) is None]:
        raise InvalidInputError(
            f"{tool.name} needs {missing[0]}. {tool.required[missing[0]]['description']}"
        )
    return {
        name: _coerced(name, value, tool.arguments[name])
        for name, value in given.items()
        # Some models fill in every argument, with null or "" for those that they do not want.
        if name in tool.required or value not in (None, "")
    }


def _parsed(text: str) -> object:
    try:
        return json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(
            f"The arguments are not JSON ({error}). Send one complete JSON object."
        ) from None


def _coerced(name: str, value: object, schema: Schema) -> object:
    if schema["type"] == "string":
        text = validation.text(value, name, blank=True)
        return text.strip().strip("[]") if name == "id" else text
    if schema["type"] == "integer" and isinstance(value, str | float):
        whole = re.fullmatch(r"([0-9]{1,10})(\.0)?", str(value))
        return int(whole[1]) if whole else value
    if schema["type"] == "array" and isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):  # Some models send a list as its JSON.
            return json.loads(value)
    return value
