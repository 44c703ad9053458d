"""Configuration files keep every byte that is not Harkback's."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback import InvalidInputError
from harkback.interfaces.connect import toml_servers
from harkback.interfaces.connect.jsonc import Document

FIELDS = {"command": "C:\\Ana's\\harkback", "args": ["mcp", 'é"'], "env": {"A": "b"}}
GAPS = st.sampled_from(["", "", " ", "\n  ", "\r\n\t", " // a, } \n", '/* "x": [ */', " \n\n"])
SCALARS = st.sampled_from(['"http://a/*b*/"', '"\\"\\\\"', "1.50", "null", '"é"', "-1e3"])


@st.composite
def containers(draw, values, keyed):
    """Its text, with comments and perhaps a trailing comma, and the same as plain JSON."""
    names = draw(st.lists(st.sampled_from("abcd"), unique=True, max_size=3))
    loose, plain = [], []
    for name in names:
        (spelled, value), key = draw(values), f'"{name}":' * keyed
        loose.append(draw(GAPS) + key + draw(GAPS) + spelled + draw(GAPS))
        plain.append(key + value)
    ending = "," * (bool(names) and draw(st.booleans())) + draw(GAPS)
    opener, closer = "{}" if keyed else "[]"
    return opener + ",".join(loose) + ending + closer, opener + ",".join(plain) + closer


VALUES = st.recursive(
    SCALARS.map(lambda text: (text, text)),
    lambda inner: containers(inner, True) | containers(inner, False),
    max_leaves=6,
)


def comments(text):
    return text.count("// a, } "), text.count('/* "x": [ */')


@given(containers(VALUES, True))
def test_adding_to_any_object_keeps_its_values_and_comments(texts):
    text, data = texts[0], json.loads(texts[1])
    document = Document(text)
    document.set(("servers", "harkback"), FIELDS)
    assert document.get((), dict) == data | {"servers": {"harkback": FIELDS}}
    assert comments(document.text) == comments(text)
    document.remove(("servers", "harkback"))
    assert (document.get((), dict), comments(document.text)) == (data, comments(text))
    assert not data or document.text == text


@given(containers(SCALARS.map(lambda text: (text, text)), True), st.sampled_from("abcd"))
def test_removing_from_any_place_leaves_the_rest(texts, name):
    document, data = Document(texts[0]), json.loads(texts[1])
    document.remove((name,))
    assert document.get((), dict) == {key: data[key] for key in data if key != name}


def test_an_addition_is_laid_out_as_the_file_is():
    document = Document('{\r\n\t"a": 1 // one\r\n}\r\n')
    document.set(("b", 0), 2)
    assert document.text == '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}\r\n'


@pytest.mark.parametrize(
    "text", ['{"a": 1', '{"a" 1}', "{,}", '{"a": 1 "b": 2}', "{} {}", "[]", "/* {}", "{'a': 1}"]
)
def test_what_is_not_a_json_object_is_refused(text):
    with pytest.raises(InvalidInputError):
        Document(text)


@pytest.mark.parametrize(
    "text",
    [
        'model = "x"  # no line end',
        '[mcp_servers.a]\r\ncommand = "a"\r\n\r\n# About b\r\n[b]\r\nc = 1\r\n',
        'mcp_servers.a.command = "a"\n',
        'mcp_servers = { a = { command = "a" } }\n',
        'note = """\n[mcp_servers.harkback]\n"""\n[[list]]\n[mcp_servers]\n',
    ],
)
def test_toml_gains_a_server_changes_it_and_loses_it(text):
    added = toml_servers.with_server(text, "harkback", FIELDS)
    changed = toml_servers.with_server(added, "harkback", FIELDS | {"args": ["other"]})
    assert tomllib.loads(changed)["mcp_servers"]["harkback"] == FIELDS | {"args": ["other"]}
    assert changed.count("\r\n") in (0, changed.count("\n"))
    removed = toml_servers.without_server(changed, "harkback")
    assert removed.replace(" ", "").strip() == text.replace(" ", "").strip()


def test_what_follows_a_toml_server_outlives_it():
    after = "\n# About b\n[b]\nc = 1\n"
    ours = '[mcp_servers.harkback]\nargs = [\n"a",\n]\n[mcp_servers."harkback".env]\nA = "b"\n'
    assert toml_servers.without_server(f"a = 1\n\n{ours}{after}", "harkback") == f"a = 1\n{after}"
