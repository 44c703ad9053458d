"""Where `connect` keeps a server's token: in the user's data folder, and never in a project."""

import hashlib
import os
from pathlib import Path

from harkback.core.location import TOKEN_VARIABLE
from harkback.errors import InvalidInputError
from harkback.textio import decode


def from_environment() -> str | None:
    return os.environ.get(TOKEN_VARIABLE) or None


def read(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except OSError as error:
        raise InvalidInputError(
            f"The token cannot be read from {file}: {error.strerror}. Run `harkback connect` again."
        ) from error


def file_for(client: str, project: Path | None, url: str) -> Path:
    """Name the file by the server too, so that no server is ever sent another's token."""
    return _folder() / f"{_digest(client, project)}-{_digest(url)}"


def save(file: Path, token: str) -> None:
    from harkback.vscode import disk  # Only `connect` needs it, and hooks import this module.

    disk.write(file, token.encode())  # A new file is for its owner alone.


def delete(client: str, project: Path | None, *, but: Path | None = None) -> None:
    """Delete the tokens that a client was connected with."""
    for file in set(_folder().glob(f"{_digest(client, project)}-*")) - {but}:
        file.unlink()


def _folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("harkback", appauthor=False) / "tokens"


def _digest(*parts: object) -> str:
    return hashlib.sha256(os.fsencode("\0".join(map(str, parts)))).hexdigest()[:16]
