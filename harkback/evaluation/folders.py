"""Find a data set's JSON files, whether it is unpacked or still in its tar archive."""

import lzma
import re
import tarfile
import zlib
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.evaluation.reading import Value, parse_json, read_json


class JsonFolder:
    """A folder or an archive. An archive is read into memory, and nothing is written to disk."""

    def __init__(self, path: Path) -> None:
        self._root = path.resolve()
        self._packed = None if path.is_dir() else _unpack(self._root)
        files = self._root.rglob("*.json") if self._packed is None else self._packed
        # Hidden files include the "._name.json" that macOS puts beside each file.
        self._files = sorted((file for file in files if file.name[0] != "."), key=_natural)

    def find(self, pattern: str, under: Path | None = None) -> list[Path]:
        """Return the files whose paths end in the glob pattern, with 2 before 10. Never none."""
        under = under or self._root
        depth, parts = len(under.parts), under.parts
        found = [f for f in self._files if f.parts[:depth] == parts and f.match(pattern)]
        if not found:
            raise InvalidInputError(
                f"{under} has no {pattern}. Give the data set's folder, or its tar archive."
            )
        return found

    def read(self, file: Path) -> Value:
        if self._packed is None:
            return read_json(file)
        if file not in self._packed:
            raise InvalidInputError(f"Cannot read {file}: the archive lacks it. Download it again.")
        return parse_json(self._packed[file], file)


def _unpack(path: Path) -> dict[Path, bytes]:
    try:
        with tarfile.open(path) as archive:
            return {
                path / member.name.lstrip("/"): file.read()
                for member in archive
                if member.isfile()
                and member.name.endswith(".json")
                and (file := archive.extractfile(member))
            }
    except (tarfile.TarError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InvalidInputError(
            f"{path} is not a whole tar archive. Give the data set's folder, or download it again."
        ) from error
    except OSError as error:
        cause = error.strerror or error
        raise InvalidInputError(f"Cannot read {path}: {cause}. Check the path.") from error


def _natural(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), path.as_posix())
