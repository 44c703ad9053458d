"""Turn the bytes of users' files and pipes into text. The submodules parse JSON from that text."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

_LATIN_START = re.compile("[\x01-\xff]{2}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODED_SURROGATES = re.compile(rb"(?:\xed[\xa0-\xbf][\x80-\xbf])+")
_LENIENT = "harkback-lenient"
_BLOCK = 1 << 18


def encoding_of(head: bytes) -> str:
    """Return the codec for data that starts with `head`. The codec drops a byte order mark."""
    encoding = json.detect_encoding(head)
    # Without a mark, `json` goes by the zero bytes of Latin letters. UTF-8 can start with zeros
    # too, as a log does after a crash, so trust the guess only if the text starts with them.
    is_guess = encoding.endswith(("-le", "-be"))
    if is_guess and not _LATIN_START.match(head[:8].decode(encoding, "replace")):
        return "utf-8"
    return encoding


def decode(data: bytes) -> str:
    """Decode a whole file without ever raising: bytes that are not UTF-8 are Windows-1252."""
    return data.decode(encoding_of(data), _LENIENT)


def decode_blocks(blocks: Iterator[bytes]) -> Iterator[str]:
    """Decode a stream as `decode` does a file. The first block needs eight bytes or more."""
    head = next(blocks, b"")
    return codecs.iterdecode(chain([head], blocks), encoding_of(head), _LENIENT)


def lossless_codec(head: bytes) -> tuple[str, str]:
    """Return an encoding and an error handler whose text encodes back to the same bytes.

    A byte order mark stays in the text, and invalid bytes become lone surrogates.
    """
    encoding = encoding_of(head).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if head.startswith(codecs.BOM_LE) else "-be"
    return encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass"


def well_formed(text: str) -> str:
    """Replace each lone surrogate with U+FFFD. JSON can escape one, but UTF-8 cannot hold it."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def copy_as_bytes(stream: IO[Any], to: IO[bytes]) -> None:
    """Copy a binary stream as it is, or a text stream as UTF-8."""
    while block := stream.read(_BLOCK):
        to.write(block.encode(errors="surrogatepass") if isinstance(block, str) else block)


def _replace_invalid(error: UnicodeError) -> tuple[str, int]:
    """Read only the invalid bytes as Windows-1252, so that one cannot garble a UTF-8 file."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    if halves := _ENCODED_SURROGATES.match(error.object, error.start):
        return well_formed(halves[0].decode("utf-8", "surrogatepass")), halves.end()
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_LENIENT, _replace_invalid)
