"""The on-disk cache of converted models: built once, then read with no network and no lock."""

import hashlib
import json
import os
import shutil
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from harkback.errors import ModelError
from harkback.models import checkpoint
from harkback.models.checkpoint import Manifest
from harkback.models.spec import ModelSpec
from harkback.storage import files

GRAPH = "model.onnx"
# Bump this when the graph or the manifest changes, so that models are converted again.
_LAYOUT = "v2"
_TABLES = "model.weights"
_FILES = (_TABLES, GRAPH, checkpoint.TOKENIZER)
_CHECKSUMS = "checksums.json"


class DamagedModelError(ModelError):
    """A prepared model cannot be read. `repair` rebuilds it."""


@dataclass(frozen=True)
class PreparedModel:
    folder: Path
    manifest: Manifest

    def fingerprint(self) -> str:
        """Fingerprint the files, so that a model loaded before a repair is not reused."""
        return _fingerprint([self.folder / name for name in _FILES])


def models_folder() -> Path:
    if chosen := os.environ.get("HARKBACK_MODELS"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("harkback", appauthor=False) / "models"


def prepare(spec: ModelSpec, *, scorer: bool) -> PreparedModel:
    """Return the model ready to run, downloading and converting it on its first use."""
    home = _cache_folder(spec, scorer)
    pointer = _pointer(home, spec.revision)
    if not pointer.exists():
        from filelock import FileLock

        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if not pointer.exists():
                _write_pointers(pointer, _build(spec, home, scorer))
    manifest = _read_pointer(pointer)
    return PreparedModel(home / manifest.revision, manifest)


def is_prepared(spec: ModelSpec, *, scorer: bool) -> bool:
    return _pointer(_cache_folder(spec, scorer), spec.revision).exists()


def repair(spec: ModelSpec, *, scorer: bool) -> None:
    """Rebuild a prepared model if it is damaged. Checksums are too slow to verify at each start."""
    home = _cache_folder(spec, scorer)
    pointer = _pointer(home, spec.revision)
    if not pointer.exists():
        return
    with suppress(DamagedModelError):
        manifest = _read_pointer(pointer)
        spec = replace(spec, revision=manifest.revision)  # A repair must not upgrade the model.
        consistent = _read_pointer(_pointer(home, manifest.revision)) == manifest
        if consistent and (not manifest.onnx or _is_intact(home / manifest.revision)):
            return
    from filelock import FileLock

    with FileLock(home / "lock"):
        _write_pointers(pointer, _build(spec, home, scorer))


def _cache_folder(spec: ModelSpec, scorer: bool) -> Path:
    return models_folder() / _LAYOUT / ("rerankers" if scorer else "embedders") / _label(spec)


def _label(spec: ModelSpec) -> str:
    if not spec.is_folder:
        return spec.name.replace("/", "--")
    paths = sorted([*Path(spec.name).glob("*.*"), *Path(spec.name).glob("*/config.json")])
    return f"folder--{hashlib.sha256(_fingerprint(paths).encode()).hexdigest()[:16]}"


def _fingerprint(paths: list[Path]) -> str:
    """Fingerprint files by size and mtime, to notice a replaced model without reading it."""
    stats = [(str(path), path.stat() if path.exists() else None) for path in paths]
    return repr([(name, stat.st_size, stat.st_mtime_ns) if stat else name for name, stat in stats])


def _build(spec: ModelSpec, home: Path, scorer: bool) -> Manifest:
    source, manifest = checkpoint.locate(spec, scorer=scorer)
    if not (source / checkpoint.WEIGHTS).exists():
        return Manifest(manifest.revision, onnx=False)
    target = home / manifest.revision
    if manifest.onnx and not _is_intact(target):
        staging = home / "staging"
        staging.mkdir(exist_ok=True)
        _convert(spec, source, staging, scorer)
        (staging / _CHECKSUMS).write_text(json.dumps(_checksums(staging)), encoding="utf-8")
        target.mkdir(exist_ok=True)
        # File by file, so that a process that is loading the model never finds one missing.
        # A sound one stays, since Windows cannot replace the weights while a process maps them.
        for name in (*_FILES, _CHECKSUMS):
            new, old = staging / name, target / name
            if not old.exists() or old.read_bytes() != new.read_bytes():
                files.replace(new, old)
        shutil.rmtree(staging)
    return manifest


def _convert(spec: ModelSpec, source: Path, target: Path, scorer: bool) -> None:
    from safetensors import SafetensorError

    from harkback.models.bert_graph import build_graph

    try:
        config = checkpoint.read_json(source / "config.json")
        checkpoint.read_json(source / checkpoint.TOKENIZER)
        build_graph(
            source / checkpoint.WEIGHTS, config, target / GRAPH, target / _TABLES, scorer=scorer
        )
    except (SafetensorError, json.JSONDecodeError) as error:
        # Hub snapshots are only links, so the model's whole cache entry must be deleted.
        remedy = "Replace them" if spec.is_folder else f"Delete {source.parent.parent}, and retry"
        raise ModelError(f"its files in {source} are damaged ({error}). {remedy}") from error
    shutil.copyfile(source / checkpoint.TOKENIZER, target / checkpoint.TOKENIZER)


def _checksums(folder: Path) -> dict[str, int]:
    return {name: zlib.crc32((folder / name).read_bytes()) for name in _FILES}


def _is_intact(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _CHECKSUMS).read_bytes()) == _checksums(folder))
    except (FileNotFoundError, ValueError):
        return False


def _pointer(home: Path, revision: str | None) -> Path:
    """Return the path of a revision's manifest. It is written last, to mark a complete build."""
    return home / f"{revision or 'default'}.json"


def _read_pointer(path: Path) -> Manifest:
    try:
        return Manifest(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise DamagedModelError(f"{path} is damaged") from error


def _write_pointers(pointer: Path, manifest: Manifest) -> None:
    for path in (_pointer(pointer.parent, manifest.revision), pointer):
        staging = path.with_suffix(".partial")
        staging.write_text(json.dumps(asdict(manifest)), encoding="utf-8")
        files.replace(staging, path)
