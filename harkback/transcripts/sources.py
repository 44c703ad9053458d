"""Find the files to import in folders, archives, compressed files and streams."""

import gzip
import lzma
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO, Any

from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.memory.transfer.sync import OnRemark
from harkback.storage.sqlite.folder import DATABASE
from harkback.textio import copy_as_bytes

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_ARCHIVE_DEPTH = 3
MAX_MEMBERS = 100_000
MAX_EXPANSION = 500
"""The highest compression ratio allowed. Chats compress about 10-fold, one repeated byte 1,000."""
EXPANSION_ALLOWED = 50_000_000
"""The unpacked size in bytes up to which any ratio is allowed."""

READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)

_BLOCK = 1 << 18
_MAX_SPOOLED_BYTES = 64_000_000
# harkback-backups is where `harkback vscode` keeps outdated and removed chats.
_SKIPPED_FOLDERS = {".git", ".venv", "node_modules", "__MACOSX", "__pycache__", "harkback-backups"}
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


@dataclass(frozen=True, kw_only=True)
class Source:
    """One file, which can be read any number of times until the next source is requested."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int
    """The size in bytes, before unpacking if `is_packed`."""
    is_named: bool
    """Whether the user named this file, rather than a folder or an archive that holds it."""
    path: Path | None = None
    """The path, treating each archive as a folder. A stream has none."""
    modified: datetime | None = None
    is_packed: bool = False
    depth: int = 0

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix

    def blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            done = 0
            while block := stream.read(_BLOCK):
                if self.is_packed:
                    _check_expansion(done := done + len(block), self.size)
                yield block

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(4096)


class Sources:
    def __init__(self, on_error: OnRemark, on_skip: OnRemark) -> None:
        self._on_error, self._on_skip = on_error, on_skip

    def under(self, given: Path | IO[Any]) -> Iterator[Source]:
        with self.reporting(name_of(given)):
            if not isinstance(given, Path):
                yield from self._from_stream(given, name_of(given))
            elif given.is_dir():
                yield from self._from_folder(given)
            elif given.is_file():
                yield from self._from_file(given, is_named=True)
            else:
                with given.open("rb") as pipe:
                    yield from self._from_stream(pipe, str(given))

    @contextmanager
    def reporting(self, name: str) -> Iterator[None]:
        """Report an error in reading the file `name`, and let the import continue."""
        try:
            yield
        except InvalidInputError as error:
            self._on_error(name, None, str(error))
        except READ_ERRORS as error:
            if cause := getattr(error, "strerror", None):
                self._on_error(name, None, f"Cannot read it: {cause}. Check the path.")
            else:
                self._on_error(name, None, f"It is damaged or cut off ({error}). Get it again.")

    def _from_folder(self, top: Path) -> Iterator[Source]:
        def unreadable(error: OSError) -> None:
            self._on_error(error.filename, None, f"Cannot list it: {error.strerror}.")

        for parent, folders, files in os.walk(top, onerror=unreadable):
            if DATABASE in files:
                self._on_skip(parent, None, "It is a Harkback store. Import its export instead.")
                folders.clear()
                continue
            for name in sorted(folders):
                if name in _SKIPPED_FOLDERS or os.path.islink(os.path.join(parent, name)):
                    remark = "Such a folder is read only when it is named."
                    self._on_skip(os.path.join(parent, name), None, remark)
                    folders.remove(name)
            folders.sort()
            for path in (Path(parent, name) for name in sorted(files)):
                with self.reporting(str(path)):
                    if path.is_file():
                        yield from self._from_file(path, is_named=False)
                    else:
                        self._on_skip(str(path), None, "It is not an ordinary file.")

    def _from_file(self, path: Path, *, is_named: bool) -> Iterator[Source]:
        # Closing a database's file would drop every lock that this process holds on it.
        if path.resolve().name.startswith(DATABASE):
            raise InvalidInputError("It is part of a Harkback store. Import its export instead.")
        status = path.stat()
        yield from self._unpacked(
            Source(
                name=str(path),
                open=lambda: path.open("rb"),
                size=status.st_size,
                is_named=is_named,
                path=path,
                # On Windows, `fromtimestamp` raises for a time before 1970.
                modified=datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=status.st_mtime),
            )
        )

    def _from_stream(self, stream: IO[Any], name: str) -> Iterator[Source]:
        with tempfile.SpooledTemporaryFile(_MAX_SPOOLED_BYTES) as copy:
            copy_as_bytes(stream, copy)

            @contextmanager
            def from_the_start() -> Iterator[IO[bytes]]:
                copy.seek(0)
                yield copy

            source = Source(name=name, open=from_the_start, size=copy.tell(), is_named=True)
            yield from self._unpacked(source)

    def _unpacked(self, source: Source) -> Iterator[Source]:
        head = source.head()
        unpack = next((u for mark, u in _COMPRESSIONS.items() if head.startswith(mark)), None)
        # Word and Excel files, which people upload to chats, are ZIPs too.
        is_zip = head.startswith((b"PK\3\4", b"PK\5\6"))
        if not (unpack or (is_zip and (source.is_named or source.suffix == ".zip"))):
            yield source
        elif source.depth == MAX_ARCHIVE_DEPTH:
            raise InvalidInputError(
                f"Archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack it first."
            )
        elif unpack:

            @contextmanager
            def unpacking() -> Iterator[IO[bytes]]:
                with source.open() as packed, unpack(packed) as stream:
                    yield stream

            inner = replace(source, open=unpacking, is_packed=True, depth=source.depth + 1)
            yield from self._unpacked(inner)
        else:
            with seekable(source) as stream, _archive(stream) as archive:
                yield from self._from_archive(source, archive)

    def _from_archive(self, outer: Source, archive: zipfile.ZipFile) -> Iterator[Source]:
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        if len(members) > MAX_MEMBERS:
            raise InvalidInputError(f"It holds over {MAX_MEMBERS:,} files. Unpack it first.")
        _check_expansion(sum(member.file_size for member in members), outer.size)
        for member in members:
            _check_expansion(member.file_size, member.compress_size)
        for member in sorted(members, key=lambda m: (m.filename.count("/"), m.filename)):
            name = f"{outer.name}/{member.filename}"
            with self.reporting(name):
                source = Source(
                    name=name,
                    open=partial(_open_member, archive, member),
                    size=member.compress_size,
                    is_named=False,
                    path=outer.path and Path(name),
                    modified=_modified(member),
                    is_packed=True,
                    depth=outer.depth + 1,
                )
                yield from self._unpacked(source)


def name_of(given: Path | IO[Any]) -> str:
    return str(given) if isinstance(given, Path) else "the input"


def checked_inputs(given: Any) -> list[Path | IO[Any]]:
    several = given if isinstance(given, list | tuple) else [given]
    return [one if hasattr(one, "read") else validation.path(one, "paths") for one in several]


def _check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(EXPANSION_ALLOWED, MAX_EXPANSION * packed):
        raise InvalidInputError(
            f"It unpacks to more than {MAX_EXPANSION} times its size, which is past the limit. "
            "If you trust it, unpack it first."
        )


@contextmanager
def seekable(source: Source) -> Iterator[IO[bytes]]:
    """Open a source, copying it first if it is packed: seeking back would unpack it again."""
    if not source.is_packed:
        with source.open() as stream:
            yield stream
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(source.blocks())
        copy.seek(0)
        yield copy


def _archive(stream: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream)
    except (NotImplementedError, ValueError) as error:
        raise zipfile.BadZipFile(error) from error


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (RuntimeError, ValueError) as error:
        raise InvalidInputError(
            "It is encrypted, or packed in a way that Python cannot read. Unpack it first."
        ) from error


def _modified(member: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*member.date_time, tzinfo=UTC)
    except ValueError:
        return None
