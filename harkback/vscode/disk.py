"""Atomic, durable file writes."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from harkback.storage import files


def write(path: Path, content: bytes | Path) -> None:
    """Write bytes, or copy a file, to `path`. Its permissions are kept and symlinks followed."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = path.with_name(f".harkback-{secrets.token_hex(4)}.tmp")
    created = files.create(staging)
    try:
        with files.synced(created) as target:
            if isinstance(content, Path):
                with content.open("rb") as source:
                    shutil.copyfileobj(source, target)
            else:
                target.write(content)
        if path.exists():
            shutil.copymode(path, staging)
        elif isinstance(content, Path):
            shutil.copystat(content, staging)
        files.replace(staging, path)
    finally:
        with suppress(FileNotFoundError):
            staging.chmod(0o600)  # Windows deletes no read-only file.
            files.delete(staging)
    files.sync_folder(path.parent)
