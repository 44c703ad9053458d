"""From bytes to text, however an editor, shell or JavaScript runtime saved them."""

import codecs
import re

_MARKS = (
    # UTF-32 first: its little-endian mark begins with that of UTF-16.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODED_SURROGATES = re.compile(rb"(?:\xed[\xa0-\xbf][\x80-\xbf])+")
_LENIENT = "harkback-lenient"


def encoding_of(head: bytes) -> str:
    """The codec for a file that begins with these bytes. It drops a byte order mark."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each ASCII character.
    zeros = [byte == 0 for byte in head[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8-sig"


def decoder(head: bytes) -> codecs.IncrementalDecoder:
    """For a file that begins with these bytes, read a block at a time. It never raises."""
    return codecs.getincrementaldecoder(encoding_of(head))(_LENIENT)


def decode(data: bytes) -> str:
    """A whole file. Line ends stay as they are."""
    return data.decode(encoding_of(data), _LENIENT)


def well_formed(text: str) -> str:
    """With U+FFFD for each lone surrogate: JSON can spell one, and UTF-8 cannot hold it."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _mend(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are most often Windows-1252, from an editor's "ANSI"."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    if halves := _ENCODED_SURROGATES.match(error.object, error.start):
        return well_formed(halves[0].decode("utf-8", "surrogatepass")), halves.end()
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_LENIENT, _mend)
