"""Describe the public interface, and record it: `python -m tests.compatibility.surface`.

The interface is a mapping from each item (a function, class, command, tool, route or schema) to
its parts (arguments, attributes, flags or fields), and from each part to a list of its traits,
such as "position 0", "default 10" or "required".
"""

import dataclasses
import importlib
import inspect
import json
import logging
import sys
import tempfile
from pathlib import Path
from typing import get_args

import click

import harkback
from harkback.interfaces.cli.app import harkback as root_command
from harkback.interfaces.remote.asynchronous import AsyncTokens
from harkback.interfaces.remote.tokens import RemoteTokens
from tests.docs.python_reference import unexported_parts
from tests.support import WordEmbedder
from tests.support.service import Service

SNAPSHOT = Path(__file__).with_name("surface.json")
ADAPTERS = ("anthropic_memory", "langgraph", "mem0", "openai_agents")
REQUIRED = "required"


def recorded_surface():
    return json.loads(SNAPSHOT.read_text(encoding="utf-8"))


def current_surface(folder):
    with harkback.Store(folder, embedder=WordEmbedder()) as store:
        surface = dict([*_python(store), *_commands(root_command, "harkback"), *_tools(store)])
    with Service(folder).running() as service:
        surface |= dict(_http(service.client().get("/openapi.json").json()))
    loggers = [name for name in logging.root.manager.loggerDict if name.startswith("harkback")]
    return surface | {"loggers": {name: [] for name in sorted(loggers)}}


def breaking_changes(old, new):
    """List the changes from `old` to `new` that could break a program written against `old`."""
    changes = [f"{item} is gone" for item in old if item not in new]
    for item in old.keys() & new.keys():
        for part, traits in old[item].items():
            if part not in new[item]:
                changes.append(f"{item}: {part} is gone")
            elif lost := set(traits) - set(new[item][part]) - {REQUIRED}:
                changes.append(f"{item}: {part} no longer has {', '.join(sorted(lost))}")
        for part, traits in new[item].items():
            if REQUIRED in traits and REQUIRED not in old[item].get(part, ()):
                changes.append(f"{item}: {part} has become required")
    return sorted(changes)


def _python(store):
    for name in ("harkback", *(f"harkback.interfaces.{adapter}" for adapter in ADAPTERS)):
        module = importlib.import_module(name)
        yield f"module {name}", {export: [] for export in module.__all__}
        for export in module.__all__:
            value = getattr(module, export)
            if module is not harkback and export in harkback.__all__:
                export = f"{name}.{export}"
            if inspect.isclass(value):
                yield from _class(export, value)
                for part in unexported_parts(value) if dataclasses.is_dataclass(value) else ():
                    yield from _class(f"{part.__name__} in {export}", part, exported=False)
            else:
                yield f"function {export}", _parameters(value)
    # Handles are known by the way to reach them, since their classes are not exported.
    for name, opened in (("Store", store), ("AsyncStore", harkback.AsyncStore(store.location))):
        session = opened.session("s")
        handles = {f"{name}.session().files.as_of()": session.files.as_of("2025-01-01")}
        for path, owner in ((name, opened), (f"{name}.session()", session)):
            handles |= {f"{path}.{key}": v for key, v in vars(owner).items() if key[0] != "_"}
        for path, handle in handles.items():
            yield from _class(path, type(handle), exported=False)
    yield from _class("RemoteStore.tokens", RemoteTokens, exported=False)
    yield from _class("AsyncRemoteStore.tokens", AsyncTokens, exported=False)


def _class(name, cls, exported=True):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("harkback")]
    names = {key for base in ours for key in (*vars(base), *inspect.get_annotations(base))}
    special = {"__enter__", "__exit__", "__aenter__", "__aexit__"}
    attributes = sorted(key for key in names if key[0] != "_" or key in special)
    bases = [base.__name__ for base in cls.__mro__[1:-1] if _is_public(base)]
    yield f"class {name}", {key: [] for key in (*attributes, *(f"is a {base}" for base in bases))}
    for key in attributes:
        if key[0] != "_" and callable(method := getattr(cls, key, None)):
            yield f"function {name}.{key}", _parameters(method)
    # Only Harkback builds its results, so they may gain fields.
    is_result = dataclasses.is_dataclass(cls) and cls is not harkback.Ranking
    if exported and not is_result and inspect.isfunction(cls.__init__):
        yield f"function {name}", _parameters(cls.__init__)


def _is_public(cls):
    return cls.__module__ == "builtins" or cls.__name__ in harkback.__all__


def _parameters(function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    parts = {"(awaited)": []} if inspect.iscoroutinefunction(function) else {}
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_KEYWORD:  # Annotated as Unpack[a TypedDict].
            for options in get_args(parameter.annotation):
                parts |= {key: [] for key in getattr(options, "__annotations__", ())}
            continue
        traits = [] if parameter.kind is parameter.KEYWORD_ONLY else [f"position {position}"]
        if parameter.default is not parameter.empty:
            traits.append(f"default {parameter.default!r}")
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            traits.append(REQUIRED)
        parts[parameter.name] = traits
    return parts


def _commands(command, path):
    parts, arguments = {}, [p for p in command.params if isinstance(p, click.Argument)]
    for parameter in command.params:
        traits = [f"choice {choice}" for choice in getattr(parameter.type, "choices", ())]
        traits += [REQUIRED] * parameter.required
        traits += ["repeatable"] * (parameter.multiple or parameter.nargs < 0)
        if isinstance(parameter.default, str | int | float):
            traits.append(f"default {parameter.default!r}")
        if parameter in arguments:
            parts[f"argument {arguments.index(parameter)}"] = traits
        else:
            traits.append("flag" if parameter.is_flag else "takes a value")
            parts |= dict.fromkeys(parameter.opts + parameter.secondary_opts, traits)
    yield f"command {path}", parts
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _tools(store):
    for tool in harkback.MemoryTools(store, prefix="s").to_anthropic():
        yield f"tool {tool['name']}", _properties(tool["input_schema"], is_input=True)


def _http(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parts = {"id": [operation["operationId"]]}
            bodies = {"request": operation.get("requestBody"), "200": operation["responses"]["200"]}
            for name, body in bodies.items():
                for media_type, content in (body or {}).get("content", {}).items():
                    parts[f"{name} {media_type}"] = _types(content.get("schema", {}))
            yield f"route {method.upper()} {path}", parts
    for name, schema in document["components"]["schemas"].items():
        # Only requests say what becomes of unknown fields.
        yield f"schema {name}", _properties(schema, "additionalProperties" in schema)


def _properties(schema, is_input):
    required = schema.get("required", ()) if is_input else ()
    return {
        name: _types(field)
        + [REQUIRED] * (name in required)
        + [f"default {field[key]!r}" for key in ("default", "x-default") if key in field]
        for name, field in schema.get("properties", {}).items()
    }


def _types(schema):
    if "anyOf" in schema:
        return [name for option in schema["anyOf"] for name in _types(option)]
    if "enum" in schema:
        return [f"choice {choice}" for choice in schema["enum"]]
    if schema.get("type") == "array":
        return [f"list of {name}" for name in _types(schema.get("items", {}))]
    return [str(schema.get("$ref") or schema.get("type", "any")).rpartition("/")[2]]


def record():
    with tempfile.TemporaryDirectory() as scratch:
        surface = current_surface(Path(scratch, "store"))
    if SNAPSHOT.exists() and (changes := breaking_changes(recorded_surface(), surface)):
        sys.exit("\n".join(["The public interface may only grow:", *changes]))
    # One line for each item, so that a diff names what grew.
    lines = (f"{json.dumps(item)}: {json.dumps(surface[item])}" for item in sorted(surface))
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    record()
