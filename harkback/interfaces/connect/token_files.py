"""Where `connect` keeps a server's token: in the user's data folder, and never in a project."""

import os
from pathlib import Path

from harkback.core.location import TOKEN_VARIABLE, data_folder
from harkback.errors import InvalidInputError
from harkback.interfaces.connect.stores import file_name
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
    return _folder() / f"{file_name(client, project)}-{file_name(url)}"


def save(file: Path, token: str) -> None:
    from harkback.vscode import disk  # Only `connect` needs it, and hooks import this module.

    disk.write(file, token.encode())  # A new file is for its owner alone.


def saved(client: str, project: Path | None) -> list[Path]:
    """Return the tokens that a client was connected with."""
    return list(_folder().glob(f"{file_name(client, project)}-*"))


def _folder() -> Path:
    return data_folder() / "tokens"
