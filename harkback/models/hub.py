"""Access to the Hugging Face hub and its cache, which other programs may have partly filled."""

import fnmatch
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harkback.errors import ModelError
from harkback.models.spec import ModelSpec

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Listing:
    commit: str
    files: list[str]


def silence_telemetry() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Windows gives few users symbolic links, and the hub's client works as well without them.
    os.environ.setdefault("HF_HUB_DISABLE_SYMLINKS_WARNING", "1")


def resolve(spec: ModelSpec) -> Listing:
    """Ask the hub for the model's commit and list of files."""
    silence_telemetry()
    from huggingface_hub import errors, model_info

    try:
        # Unlike a download, this neither retries nor waits long on a machine with no network.
        info = model_info(spec.name, revision=spec.revision, timeout=_CONNECT_SECONDS)
    except errors.RevisionNotFoundError as error:
        raise ModelError(f"it has no revision {spec.revision}. Check the spelling") from error
    except errors.RepositoryNotFoundError as error:
        raise ModelError(
            "Hugging Face has no such model. Check the spelling, or set HF_TOKEN if it is private"
        ) from error
    return Listing(str(info.sha), [file.rfilename for file in info.siblings or ()])


def download(spec: ModelSpec, listing: Listing, pattern: str) -> Path:
    """Fetch the matching files that the model has and the cache lacks."""
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(spec.name, revision=listing.commit, allow_patterns=pattern))
    # If the network fails, the client returns whatever the cache holds.
    for file in fnmatch.filter(listing.files, pattern):
        if not (folder / file).exists():
            raise ModelError(f"its file {file} did not download. Check the network, and try again")
    return folder


def cached(spec: ModelSpec, files: Sequence[str]) -> Path | None:
    """Return the model's cached folder, or None if it is absent or known to lack one of `files`."""
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(
            snapshot_download(
                spec.name, revision=spec.revision, allow_patterns=list(files), local_files_only=True
            )
        )
    except errors.LocalEntryNotFoundError:
        return None


def is_known(spec: ModelSpec, revision: str, file: str) -> bool:
    """Return True if the cache holds this file, or records that the model does not have it."""
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(spec.name, file, revision=revision) is not None
