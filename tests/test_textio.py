"""Bytes to text, and text to JSON values, in the cases that defeat a guess."""

import io
import sys

import pytest

from harkback.errors import InvalidInputError
from harkback.interfaces.cli.commands.write import read_text
from harkback.textio import decode, decode_blocks, json_lines, lossless_codec

UNMARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
SHORT = ["é", "5 €", "naïve", "“Hi” \u2013 ok"]
MIXED = '{"a": "Grüße, 茶 \U0001f375"}\r\n'

CASES = [
    (b"", ""),
    *((text.encode(codec), text) for text in SHORT for codec in ("utf-8", "cp1252", "utf-16")),
    *((MIXED.encode(codec), MIXED) for codec in UNMARKED),
    *(("\ufeff日本語のメモ".encode(codec), "日本語のメモ") for codec in UNMARKED),
    *(("# 茶の本".encode(codec), "# 茶の本") for codec in UNMARKED),
    *((text.encode(codec), text) for text in ("Réunion", "Über") for codec in UNMARKED),
    ("日本語のメモ".encode(), "日本語のメモ"),
    # One stray or torn character costs nothing around it.
    (MIXED.encode() + b"caf\xe9 " + MIXED.encode(), f"{MIXED}café {MIXED}"),
    (MIXED.encode() + "茶".encode()[:2], f"{MIXED}èŒ"),
    (MIXED.encode("utf-16")[:-1], f"{MIXED[:-1]}\ufffd"),
    (b"in no code page: \x81", "in no code page: \ufffd"),
    ("half \ud83d".encode("utf-16", "surrogatepass"), "half \ufffd"),
    ("half \ud83d a pair".encode(errors="surrogatepass"), "half \ufffd a pair"),
    (b"ab\0cd\0", "ab\0cd\0"),
    (b".\0./notes.md\0", ".\0./notes.md\0"),
    *((b"\0" * count + MIXED.encode(), "\0" * count + MIXED) for count in (1, 2, 3, 512)),
]


def blocks(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


@pytest.mark.parametrize(("data", "text"), CASES, ids=range(len(CASES)))
def test_a_file_decodes_the_same_whole_and_cut_anywhere(data, text):
    assert decode(data) == text
    for size in range(8, 30):
        assert "".join(decode_blocks(blocks(data, size))) == text, size


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_the_first_accent_may_follow_megabytes_of_ascii(codec):
    text = "plain words\n" * 300_000 + "café, 5 €"
    assert "".join(decode_blocks(blocks(text.encode(codec), 1 << 18))) == text


@pytest.mark.parametrize(
    "data",
    [
        *((mark + MIXED).encode(codec) for mark in ("", "\ufeff") for codec in UNMARKED),
        b'{"a": "caf\xe9"}',
    ],
    ids=range(11),
)
def test_an_edit_through_the_lossless_codec_keeps_the_other_bytes(data):
    codec = lossless_codec(data)
    text = data.decode(*codec)
    assert text.removeprefix("\ufeff").startswith('{"a": ')
    assert text.encode(*codec) == data


@pytest.fixture
def piped(monkeypatch):
    def read(data, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return read_text("-", **options)

    return read


@pytest.mark.parametrize("text", [".\0./notes.md\0", "a\0b\0", "\0ab", "a\0", "é"])
def test_nuls_on_standard_input_are_not_taken_for_utf_16(piped, text):
    assert piped(text.encode()) == text


@pytest.mark.parametrize("codec", UNMARKED)
def test_standard_input_follows_a_byte_order_mark(piped, codec):
    assert piped("\ufeff5 €".encode(codec)) == "5 €"


def test_standard_input_read_exactly_keeps_its_mark_and_must_be_utf_8(piped):
    assert piped("\ufeffé".encode(), exactly=True) == "\ufeffé"
    with pytest.raises(InvalidInputError, match="not utf-8 at byte 0"):
        piped("é".encode("utf-16"), exactly=True)


def test_json_lines_are_numbered_through_blanks_padding_and_indentation():
    lines = ['\ufeff{"a": 1}', " ", "{", '  "b": {', "  }", "}", '"\\ud83d"\x1a']
    assert list(json_lines.read(lines)) == [(1, {"a": 1}), (3, {"b": {}}), (7, "\ud83d")]


@pytest.mark.parametrize(
    ("lines", "place"),
    [
        (["{}", '{"a": ', "{}"], (2, 6)),
        (["{}", "{", "", '  "a": oops', "}"], (4, 8)),
        (["{}", "\0\0\0\0{}"], (2, 1)),
        (["{}{}"], (1, 3)),
        (["", "[" * 100_000], (2, None)),
    ],
    ids=["cut", "indented", "zeroed", "run together", "deep"],
)
def test_json_lines_stop_at_the_first_error_and_say_where(lines, place):
    with pytest.raises(json_lines.JsonError) as caught:
        list(json_lines.read(lines))
    assert (caught.value.line, caught.value.column) == place
