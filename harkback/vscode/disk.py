"""Atomic, durable file writes."""

import os
import shutil
import tempfile
from pathlib import Path

from harkback.storage.sqlite.connection import sync_folder


def write(path: Path, content: bytes | Path) -> None:
    """Write bytes, or copy a file, to `path`. Its permissions are kept and symlinks followed."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, staging = tempfile.mkstemp(prefix=".harkback-", suffix=".tmp", dir=path.parent)
    try:
        with open(descriptor, "wb") as target:
            if isinstance(content, Path):
                with content.open("rb") as source:
                    shutil.copyfileobj(source, target)
            else:
                target.write(content)
            target.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, staging)
        elif isinstance(content, Path):
            shutil.copystat(content, staging)
        os.replace(staging, path)
    finally:
        Path(staging).unlink(missing_ok=True)
    sync_folder(path.parent)
