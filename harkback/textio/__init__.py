"""Turn bytes into text, and text into JSON values, for every file and pipe that users give."""

from harkback.textio.decoding import (
    copy_as_bytes,
    decode,
    decode_blocks,
    encoding_of,
    lossless_codec,
    well_formed,
)

__all__ = [
    "copy_as_bytes",
    "decode",
    "decode_blocks",
    "encoding_of",
    "lossless_codec",
    "well_formed",
]
