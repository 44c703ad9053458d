"""Harkback's own parsers of text, each with samples and what must hold for any input."""

import json
import re
import shlex
import tomllib
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from harkback import InvalidInputError
from harkback.core import validation
from harkback.core.touched import shell
from harkback.core.where.syntax import parse_where
from harkback.interfaces.connect import jsonc, toml_servers
from harkback.retrieval.query.dates import find_dates
from harkback.textio import decode, decode_blocks, json_lines, json_stream, well_formed
from harkback.transcripts import own_output, private
from harkback.transcripts.formats import tags
from harkback.transcripts.times import stored_time
from tests.support.faults.fuzzing import Parser

_ITEM = {"id": "a\n", "at": [-1.5e-7, 123456, True, None], "text": 'é "茶" \U0001f375', "x": {}}
_JSON = [
    json.dumps([_ITEM, _ITEM, 12345.5, "text", False]),
    json.dumps([_ITEM, {"messages": [_ITEM]}], indent=2),
    f"{json.dumps(_ITEM)}\n{json.dumps(_ITEM, ensure_ascii=False)}\n",
    json.dumps(_ITEM, indent=1),
]
_SERVER = {"command": "C:\\Ana's", "args": ["mcp", 'é"'], "env": {"A": "b"}}
_NOT_JSON = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/|\ufeff', re.DOTALL)
_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])', re.DOTALL)


def _spelled(value: Any) -> str:
    """Spell a value so that NaN equals itself, and a lone surrogate its replacement."""
    return well_formed(json.dumps(value, ensure_ascii=False))


def _streamed(text: str, size: int = 1 << 18) -> tuple[list[json_stream.Entry], list[int]]:
    blocks = (text[start : start + size] for start in range(0, len(text), size))
    entries: list[json_stream.Entry] = []
    errors: list[int] = []
    with suppress(InvalidInputError):
        entries += json_stream.JsonStream(blocks, lambda line, *_: errors.append(line))
    return entries, errors


def _check_stream(text: str) -> None:
    entries, errors = _streamed(text)
    for size in (1, 7):
        assert _spelled(_streamed(text, size)) == _spelled((entries, errors)), size
    with suppress(json.JSONDecodeError):
        if isinstance(value := json.loads(text), list | dict):
            expected = value if isinstance(value, list) else [value]
            assert (_spelled([one.value for one in entries]), errors) == (_spelled(expected), [])


def _lines(text: str) -> list[Any] | None:
    with suppress(json_lines.JsonError):
        return [value for _, value in json_lines.read(text.split("\n"))]
    return None


def _check_lines(text: str) -> None:
    values = _lines(text)
    with suppress(json.JSONDecodeError):
        assert _spelled(values) == _spelled([json.loads(one) for one in text.split("\n") if one])


def _decoded(text: str) -> None:
    data = text.encode("latin-1", "ignore")
    blocks = (data[start : start + 9] for start in range(0, len(data), 9))
    assert "".join(decode_blocks(blocks)) == decode(data)


def _edited_jsonc(text: str) -> tuple[str, str] | None:
    try:
        document = jsonc.Document(text)
        document.get(("servers", "new"), dict)
    except InvalidInputError:
        return None
    document.set(("servers", "new"), _SERVER)
    added = document.text
    document.remove(("servers", "new"))
    return added, document.text


def _check_jsonc(text: str) -> None:
    def loaded(text: str) -> Any:
        plain = _NOT_JSON.sub(lambda found: found[1] or " ", text)
        plain = _LAST_COMMA.sub(lambda found: found[1] or "", plain)
        return {"servers": {}} | json.loads(plain.strip() or "{}", strict=False)

    if edited := _edited_jsonc(text):
        old, added, removed = map(loaded, (text, *edited))
        assert _spelled(added) == _spelled(old | {"servers": old["servers"] | {"new": _SERVER}})
        assert _spelled(removed) == _spelled(old)
        assert edited[0].count("//") == text.count("//")
    else:
        with suppress(json.JSONDecodeError):
            value = json.loads(text)
            assert not (isinstance(value, dict) and isinstance(value.get("servers", {}), dict))


def _edited_toml(text: str) -> None:
    def loaded(text: str) -> tuple[Any, str]:
        data = tomllib.loads(text.removeprefix("\ufeff"))
        servers = data.pop("mcp_servers", {})
        return servers.pop("harkback", None), repr((data, servers))

    with suppress(InvalidInputError):
        added = toml_servers.with_server(text, "harkback", _SERVER)
        old, rest = loaded(text)
        assert loaded(added) == ((old or {}) | _SERVER, rest)
        assert loaded(toml_servers.without_server(added, "harkback")) == (None, rest)


def _dated(query: str) -> None:
    dates = find_dates(query, datetime(2025, 3, 14, 9, tzinfo=UTC))
    assert all(period.start <= period.stop for period in dates.periods)
    assert len(dates.rest) <= len(query.lower())


def _timed(text: str) -> None:
    try:
        stored = stored_time(text)
    except ValueError:
        return
    assert stored is None or stored_time(validation.from_stored_time(stored).isoformat()) == stored


def _untagged(text: str) -> None:
    assert len(private.masked(text)) == len(text)
    hidden = "secret" in text and "secret" not in private.without_private(text)
    rest, elements = tags.split(text, r"[\w-]+", wrappers=("task",))
    own = own_output.without_blocks(text)
    for part in (own, tags.inside(text, "task"), tags.unwrapped(text, "task"), rest):
        assert len(part or "") <= len(text)
    assert all(content in text for _, content in elements)
    if hidden and "secret" not in private.masked(text):  # No cut may part it from its tags.
        parts = [own, rest, *(content for _, content in elements)]
        assert not any("secret" in private.without_private(part) for part in parts)


def _shell_files(script: str) -> list[str]:
    return [*shell.patched_files(script, "/app"), *shell.script_files(script, "/app")]


def _check_shell(script: str) -> None:
    _shell_files(script)
    if name := re.sub(r"[\\/\s.~:]|[^\0-\x7f]", "", script)[:80]:
        assert _shell_files(f"cat {shlex.quote('a' + name)}") == [f"/app/a{name}"]


def _filtered(given: Any) -> None:
    with suppress(InvalidInputError):
        parse_where(given)


PARSERS = [
    Parser("JSON stream", ("textio/json_stream.py",), _JSON, _streamed, _check_stream),
    Parser("JSON lines", ("textio/json_lines.py",), _JSON[2:], _lines, _check_lines),
    Parser(
        "encodings",
        ("textio/__init__.py",),
        ["é 茶 \U0001f375 \ud83d.".encode(codec, "surrogatepass").decode("latin-1")
         for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")],
        _decoded,
    ),
    Parser(
        "JSONC",
        ("interfaces/connect/jsonc.py",),
        [
            '// a\n{\r\n\t"a": [1, {"b": 2,},{}, /* c */ ], // d\r\n\t"servers": {"x": {},},\r\n}',
            '{"a": "http://b/*c*/", "servers": { /* none */ }, "e": [[1,], "\\""]}',
            json.dumps({"servers": {"x": _ITEM}, "y": 1}, indent=4),
            "\ufeff/* Nothing yet */",
        ],
        _edited_jsonc,
        _check_jsonc,
    ),
    Parser(
        "TOML",
        ("interfaces/connect/toml_servers.py",),
        [
            'a = """\n[b]\n"""\nc = [\n1, # ]\n"]",\n]\n[mcp_servers.x]\nd = \'#\'\n# e\n[[f]]\n',
            '[mcp_servers.harkback]\r\nargs = [\r\n"a"]\r\n[mcp_servers.harkback.env]\r\nA = "c"',
            "mcp_servers = { a = { b = 1979-05-27 } }\nc = '''it's\n'''\n",
            'mcp_servers.harkback.command = "a"\nmcp_servers."b.c".d = 1\n',
        ],
        _edited_toml,
    ),
    Parser(
        "date phrases",
        ("retrieval/query/dates.py", "retrieval/query/periods.py"),
        [
            "between 3 May 2023 and June 5th, 2024, or from q1 to q3 of last year",
            "since 2024-02-29t10:00z, twenty-one weeks ago, the week before last summer",
            "in the last 12 days after the 2nd half of 1999 until yesterday, on friday",
        ],
        _dated,
    ),
    Parser(
        "times",
        ("transcripts/times.py",),
        ["2025-03-14T09:00:00.5+01:00", "20250314", "1741942800.5", "14.03.25 9:00 PM PDT",
         "Fri Mar 14 2025 10:00:00 GMT+0100 (CET)", "2025-03-14_09-00"],
        _timed,
    ),
    Parser(
        "tags",
        ("transcripts/formats/tags.py", "transcripts/private.py", "transcripts/own_output.py",
         "retrieval/context/render.py"),
        [
            '<task a="b">\nOne <private></task> secret</private></task>\n<file>two</file>',
            "<hook_context><recalled-memory>a<private></recalled-memory>secret</private> b",
        ],
        _untagged,
    ),
    Parser(
        "shell",
        ("core/touched/shell.py", "core/touched/paths.py"),
        [
            "cd src && (cd ..; cat 'a b' \"c\\\"\" \\\n d\\ e) 2>&1 >> f # g\nsed -i s/a/b/ h",
            "bash -lc \"git mv a b\" <<< x; apply_patch <<'E'\n*** Add File: a\nE\ncat <<F <<G\n",
            "--- a/one.py\t2025\n+++ b/one.py\n@@\n",
        ],
        _shell_files,
        _check_shell,
    ),
    Parser(
        "filters",
        ("core/where/syntax.py",),
        [
            {"$or": [{"a.b": {"$gte": 1, "$not": {"$in": [2, "c"]}}}, {"$not": {"d": [None]}}]},
            {"a": {"$exists": True, "$contains": "b"}, "c": {"d": {"e": 1.5}}},
        ],
        _filtered,
    ),
]  # fmt: skip
