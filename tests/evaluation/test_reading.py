import gzip
import lzma

import pytest

from harkback.errors import InvalidInputError
from harkback.evaluation.reading import read_json, read_json_lines

LINES = '{"a": "café"}\n{"a": "one\u2028line"}\n'
SAVED = {
    "clean": LINES.encode(),
    "byte order mark": LINES.encode("utf-8-sig"),
    "utf-16": LINES.encode("utf-16"),
    "utf-16 without a mark": LINES.encode("utf-16-be"),
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "blank lines": ("\n" + LINES.replace("\n", "\n \t\n")).encode(),
    "no last line end": LINES.rstrip().encode(),
    "joined files": LINES.replace("{", "\ufeff{").encode(),
    "gzip": gzip.compress(LINES.encode()),
    "xz": lzma.compress(LINES.encode("utf-16")),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, how):
    (path := tmp_path / "file").write_bytes(SAVED[how])

    assert [line["a"].text() for line in read_json_lines(path)] == ["café", "one\u2028line"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"a": "x"}\r\n\r\n{"a": ', r"file, line 3, column 6: not JSON .* on each line"),
        (b'{"a": "x"}\n{"a": "caf\xe9"}', r"file, line 2: .* Save the file as UTF-8"),
        (b'\n{"a": 3}', r"file, line 2, a: expected text in quotes, not 3\."),
        (b'{"a": null}', r'file, line 1: "a" is missing'),
        (b'["a"]', r"file, line 1: expected an object"),
        (b'{"a": "\\ud83d"}', r"file, line 1, a: .* surrogate"),
        (b"\r\n", r"file is empty"),
        (b"[" * 100_000, r"file, line 1: .* too deep"),
        (SAVED["xz"][:-9], r"Cannot unpack .* Download it again"),
        (SAVED["gzip"][:-9], r"Cannot unpack .* Download it again"),
    ],
    ids=range(10),
)
def test_bad_input_is_placed_and_explained(tmp_path, content, message):
    (path := tmp_path / "file").write_bytes(content)

    with pytest.raises(InvalidInputError, match=message):
        [line["a"].text() for line in read_json_lines(path)]


def test_a_value_in_a_json_file_is_placed_by_its_path(tmp_path):
    (path := tmp_path / "file").write_text('[{}, {"dates": ["soon"]}]')

    with pytest.raises(InvalidInputError, match=r'\[1\]\.dates\[0\]: expected a date like "2023-'):
        read_json(path).items()[1]["dates"].items()[0].time()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidInputError, match=r"Cannot read .*absent\.json: No such file"):
        read_json(tmp_path / "absent.json")
