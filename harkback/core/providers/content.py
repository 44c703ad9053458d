"""The text of a message's content. Media leave a marker, and a model's thinking is left out."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from harkback.core import validation
from harkback.errors import InvalidInputError, shown

Part = Mapping[str, Any]

_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_MEDIA = {
    **dict.fromkeys(("image", "image_url", "input_image"), "image"),
    **dict.fromkeys(("file", "input_file", "document", "container_upload"), "file"),
    "input_audio": "audio",
}
# Thinking, and what an API notes for its own use.
_UNSAID = (
    *("thinking", "redacted_thinking", "compaction", "fallback"),
    *("mcp_tool_listing", "tool_addition", "tool_removal"),
)
_READ = (*_TEXT_PARTS, *_MEDIA, "search_result")
_MOST_PARTS = 10_000


class _FromSdk(dict[str, Any]):
    """The fields of an SDK's object. One that is unknown here is new, and not misspelt."""


def as_mapping(value: Any) -> Any:
    """Return the fields of an SDK's object, and any other value as it is."""
    if not (hasattr(value, "model_dump") and isinstance(value, Iterable)):
        return value
    # Not `model_dump()`, which warns about the SDKs' own parsed responses.
    is_theirs = type(value).__module__.partition(".")[0] in ("openai", "anthropic")
    return _FromSdk(value) if is_theirs else dict(value)


def require_known(
    given: Part, what: str, known: Collection[str], also: Collection[str] = ()
) -> None:
    """Reject a misspelt field. The error lists `known`, but not `also`."""
    if not isinstance(given, _FromSdk):
        validation.known_fields({name: None for name in given if name not in also}, what, known)


def parts_of(content: object, field: str = "content") -> list[Part]:
    """Return content as a list of parts, each with a `type`."""
    if content is None:
        return []
    if not isinstance(content, str | list | tuple):
        raise InvalidInputError(f"{field} is {shown(content)}. Pass a string or a list of parts.")
    given = [content] if isinstance(content, str) else validation.items(content, field, _MOST_PARTS)
    parts = [{"type": "text", "text": p} if isinstance(p, str) else as_mapping(p) for p in given]
    for part in parts:
        if not isinstance(part, Mapping) or not isinstance(part.get("type"), str):
            raise InvalidInputError(
                f"A part of {field} is {shown(part)}. "
                "Give it a type, as in {'type': 'text', 'text': ...}."
            )
    return parts


def text_of(parts: list[Part]) -> str:
    texts = [_text(part) for part in parts]
    # To cite a source, Anthropic cuts the reply into blocks in mid-sentence.
    if any(isinstance(part.get("citations"), list) and part["citations"] for part in parts):
        return "".join(texts)
    return "\n\n".join(filter(None, texts))


def output_text(output: object) -> str:
    """Return a tool's output as text. Whatever is neither text nor media is written as JSON."""
    if output is None or isinstance(output, str):
        return output or ""
    given = [*map(as_mapping, output if isinstance(output, list | tuple) else [output])]
    if all(isinstance(each, Mapping) and each.get("type") in _READ for each in given):
        return text_of(parts_of(given))
    return json.dumps(readable(output), ensure_ascii=False)


def readable(value: object) -> Any:
    """Return a JSON value without the encrypted and base64 data of the providers' own tools."""
    try:
        return json.loads(json.dumps(value, default=_set_fields), object_hook=_without_opaque)
    except (TypeError, ValueError, RecursionError):
        raise InvalidInputError(
            f"A tool's input or output is {shown(value)}, which is not JSON. Pass a string."
        ) from None


def _set_fields(value: object) -> dict[str, Any]:
    if not isinstance(fields := as_mapping(value), Mapping):
        raise TypeError
    return {name: each for name, each in fields.items() if each is not None}


def _without_opaque(fields: dict[str, Any]) -> dict[str, Any]:
    base64 = "data" if fields.get("type") == "base64" else None
    opaque = ("encrypted_content", "encrypted_stdout", base64)
    return {name: each for name, each in fields.items() if name not in opaque}


def _text(part: Part) -> str:
    kind = part["type"]
    if kind in _TEXT_PARTS:
        field = "refusal" if kind == "refusal" else "text"
        return validation.text(part.get(field), f"The {field} of a part", blank=True)
    if kind == "search_result":
        return _quoted(part, part.get("content"))
    if kind in _MEDIA:
        source = _inner(part, "source")
        if source.get("type") in ("text", "content"):  # A document in plain text.
            return _quoted(part, source.get("data") or source.get("content"))
        return _marker(part)
    if kind in _UNSAID:
        return ""
    raise InvalidInputError(
        f"content has a part of type {shown(kind)}, which cannot be read here. "
        "Give it as a part of type 'text', or leave it out."
    )


def _quoted(part: Part, content: object) -> str:
    # One level only, so that parts which hold each other cannot recurse.
    texts = [
        _marker(inner) if inner["type"] in _MEDIA else _text({**inner, "type": "text"})
        for inner in parts_of(content)
    ]
    return "\n".join([_marker(part), *texts])


def _marker(part: Part) -> str:
    """Return `[image]`, `[audio]` or `[file]`, with the name or address if the part has one."""
    about = {**part, **_inner(part, "source"), **_inner(part, part["type"])}
    names = (about.get(n) for n in ("title", "filename", "url", "image_url", "file_url", "file_id"))
    name = next((n for n in names if n and isinstance(n, str) and not n.startswith("data:")), None)
    kind = _MEDIA.get(part["type"], "search result")
    return f"[{kind}: {name}]" if name else f"[{kind}]"


def _inner(part: Part, name: str) -> Part:
    inner = as_mapping(part.get(name))
    return inner if isinstance(inner, Mapping) else {}
