"""Generate the Python reference from the public signatures and docstrings."""

import ast
import dataclasses
import functools
import importlib
import inspect
import itertools
import tempfile
import types
import typing

import numpy as np
from numpy.typing import ArrayLike, NDArray

import harkback
from harkback.evaluation.systems import Retriever
from harkback.interfaces.remote.tokens import RemoteTokens
from tests.support import WordEmbedder

ADAPTERS = [
    f"harkback.interfaces.{name}"
    for name in ("openai_agents", "langgraph", "anthropic_memory", "mem0")
]
EXPORTS = {name: getattr(harkback, name) for name in harkback.__all__}


def generate():
    keywords = {}  # The TypedDicts behind `**options`, gathered as the signatures are written.
    with (
        tempfile.TemporaryDirectory() as folder,
        harkback.Store(folder, embedder=WordEmbedder()) as store,
    ):
        owners = {"store": store, "session": store.session("example")}
    blocks = []
    for variable, owner in owners.items():
        blocks += describe_class(type(owner), "##", keywords, variable)
        for name, handle in vars(owner).items():
            if not name.startswith("_"):
                path = f"{variable}.{name}"
                blocks += [f"## `{path}`", docstring(type(handle))]
                blocks += describe_members(type(handle), "###", keywords, path)

    blocks += ["## `store.tokens`", docstring(RemoteTokens)]
    blocks += describe_members(RemoteTokens, "###", keywords, "store.tokens")

    rest = [each for each in EXPORTS.values() if each not in map(type, owners.values())]
    for heading in ("Other classes and functions", "Results", "Errors"):
        blocks.append(f"## {heading}")
        for each in (each for each in rest if heading_for(each) == heading):
            describe = describe_class if inspect.isclass(each) else describe_function
            blocks += describe(each, "###", keywords, each.__name__)
            for part in dict.fromkeys(unexported_parts(each)) if heading == "Results" else ():
                blocks += [f"#### `{part.__name__}`", docstring(part)]
                blocks += describe_members(part, "#####", keywords, part.__name__)

    blocks.append("## Adapters")
    for adapter in map(importlib.import_module, ADAPTERS):
        for name in adapter.__all__:
            # An adapter's methods are its framework's, and are documented there.
            heading, *body = introduce(getattr(adapter, name), "###", keywords)
            blocks += [heading, f"`from {adapter.__name__} import {name}`", *body]

    blocks.append("## Keyword arguments")
    for name, fields in keywords.items():
        blocks += [f"### `{name}`", code(wrapped("", declarations(fields), ""))]
    return [block for block in blocks if block]


def heading_for(export):
    if inspect.isclass(export) and issubclass(export, Exception):
        return "Errors"
    is_data = dataclasses.is_dataclass(export) or hasattr(export, "to_dict")
    return (
        "Results" if is_data and export is not harkback.Ranking else "Other classes and functions"
    )


def unexported_parts(result):
    """Yield the dataclasses, at any depth, that can be reached only through a result's fields."""
    waiting = list(typing.get_type_hints(result).values())
    while waiting:
        kind = waiting.pop(0)
        waiting[:0] = typing.get_args(kind)
        if dataclasses.is_dataclass(kind) and kind not in EXPORTS.values():
            yield kind
            yield from unexported_parts(kind)


def describe_class(cls, level, keywords, variable):
    yield from introduce(cls, level, keywords)
    yield from describe_members(cls, f"{level}#", keywords, variable)


def introduce(cls, level, keywords):
    yield f"{level} `{cls.__name__}`"
    bases = [base for base in cls.__bases__ if base in EXPORTS.values() or is_builtin(base)]
    extends = " and ".join(f"`{base.__name__}`" for base in bases)
    yield docstring(cls) + (f"\nExtends {extends}." if bases else "")
    if is_built_by_users(cls):
        yield code(signature(cls.__name__, cls.__init__, keywords).removesuffix(" -> None"))
        yield docstring(cls.__init__)


def is_builtin(base):
    return base.__module__ == "builtins" and base is not object


def is_built_by_users(cls):
    has_constructor = getattr(cls.__init__, "__module__", "").startswith("harkback.")
    is_result = cls in EXPORTS.values() and heading_for(cls) == "Results"
    return (
        has_constructor and not is_result and cls not in (harkback.Session, harkback.AsyncSession)
    )


def describe_members(cls, level, keywords, variable):
    """Describe the attributes and methods, except those that an exported base class lists."""
    listed = {each for base in cls.__mro__[1:] if base in EXPORTS.values() for each in base.__mro__}
    attributes, methods = {}, {}
    for owner in reversed(cls.__mro__):
        if owner in listed or not owner.__module__.startswith("harkback."):
            continue
        notes = attribute_docstrings(owner)
        for name, kind in inspect.get_annotations(owner, eval_str=True).items():
            attributes[name] = (kind, notes.get(name, ""))
        for name, member in vars(owner).items():
            if isinstance(member, property):
                kind = typing.get_type_hints(member.fget)["return"]
                attributes[name] = (kind, docstring(member))
            elif hasattr(member, "__get__") and hasattr(member, "__orig_class__"):
                # A generic descriptor, whose argument is the attribute's type.
                attributes[name] = (typing.get_args(member.__orig_class__)[0], notes.get(name, ""))
            elif inspect.isfunction(member) or isinstance(member, classmethod):
                methods[name] = getattr(cls, name)
    yield "\n".join(
        f"- `{name}: {type_name(kind)}`" + (f". {' '.join(note.split())}" if note else "")
        for name, (kind, note) in attributes.items()
        if not name.startswith("_")
    )
    for name, method in methods.items():
        # The page's introduction covers `to_dict`, and the async copies of other methods.
        is_async_copy = inspect.iscoroutinefunction(method) and hasattr(method, "__wrapped__")
        is_listed = name == "to_dict" or any(name in vars(base) for base in listed)
        if not (name.startswith("_") or is_listed or is_async_copy):
            yield from describe_function(method, level, keywords, f"{variable}.{name}")


def describe_function(function, level, keywords, path):
    name = "async " * inspect.iscoroutinefunction(function) + path.rpartition(".")[2]
    return [f"{level} `{path}`", code(signature(name, function, keywords)), docstring(function)]


def signature(name, function, keywords):
    hints, parts = typing.get_type_hints(function), []
    for each in inspect.signature(function).parameters.values():
        if each.name == "self":
            continue
        if each.kind is each.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        kind = hints[each.name]
        if typing.get_origin(kind) is typing.Unpack:
            (kind,) = typing.get_args(kind)
            keywords[kind.__name__] = typing.get_type_hints(kind)
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = "" if each.default is each.empty else f" = {each.default!r}"
        parts.append(f"{stars}{each.name}: {type_name(kind)}{default}")
    return wrapped(f"{name}(", parts, f") -> {type_name(hints['return'])}")


def declarations(fields):
    return [f"{name}: {type_name(kind)}" for name, kind in fields.items()]


def type_name(kind):
    """Spell a type without module paths, and the same on every version of Python."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind == ArrayLike:
        return "ArrayLike"
    if kind == Retriever:
        return "Callable"
    if kind == NDArray[np.float32]:
        return "NDArray[float32]"
    if origin in (typing.Union, types.UnionType):
        union = " | ".join(map(type_name, arguments))
        return union.replace("datetime | date | str", "Time")
    if origin is typing.Literal:
        return " | ".join(map(repr, arguments))
    if origin:
        return type_name(origin) + type_name(list(arguments))
    if isinstance(kind, list):
        return f"[{', '.join(map(type_name, kind))}]"
    return {types.NoneType: "None", ...: "..."}.get(kind) or kind.__name__


def wrapped(opening, parts, closing):
    """Join `parts` with commas, and break lines only between them."""
    pieces = [f"{part}," for part in parts[:-1]] + ["".join(parts[-1:]) + closing]
    lines = [opening + pieces[0]]
    for piece in pieces[1:]:
        if len(f"{lines[-1]} {piece}") <= 96:
            lines[-1] += f" {piece}"
        else:
            lines.append("    " * bool(opening) + piece)
    return "\n".join(lines)


def code(text):
    # Not `python`, which marks an example that the tests run.
    return f"```py\n{text}\n```"


def docstring(subject):
    """Return the docstring that was written for it: not an inherited or a generated one."""
    if inspect.isclass(subject):
        return ast.get_docstring(definition(subject)) or ""
    return inspect.cleandoc(subject.__doc__ or "")


def attribute_docstrings(cls):
    """Map each attribute to the string that follows it in the class's body."""
    found = {}
    for first, second in itertools.pairwise(definition(cls).body):
        if isinstance(first, ast.AnnAssign | ast.Assign) and isinstance(second, ast.Expr):
            target = first.target if isinstance(first, ast.AnnAssign) else first.targets[0]
            found[target.id] = second.value.value
    return found


@functools.cache
def definition(cls):
    return ast.parse(inspect.getsource(cls)).body[0]
