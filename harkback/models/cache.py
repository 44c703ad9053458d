"""The folder of prepared models: built once, then read with no network and no lock."""

import hashlib
import json
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from harkback.models import checkpoint
from harkback.models.checkpoint import Manifest
from harkback.models.spec import ModelSpec

GRAPH = "model.onnx"
# Raise this when the graph or the manifest changes, and models are prepared anew.
_LAYOUT = "v1"


@dataclass(frozen=True)
class PreparedModel:
    folder: Path
    manifest: Manifest


def models_folder() -> Path:
    if chosen := os.environ.get("HARKBACK_MODELS"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("harkback", appauthor=False) / "models"


def prepare(spec: ModelSpec, *, scorer: bool) -> PreparedModel:
    """Return the model ready to run, downloading and converting it on its first use."""
    home = models_folder() / _LAYOUT / ("rerankers" if scorer else "embedders") / _label(spec)
    # A pointer holds the manifest of what a name resolved to. It is written last.
    pointer = home / f"{spec.revision or 'default'}.json"
    if not pointer.exists():
        from filelock import FileLock

        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if not pointer.exists():
                manifest = _build(spec, home, scorer)
                _write_pointer(home / f"{manifest.revision}.json", manifest)
                _write_pointer(pointer, manifest)
    manifest = Manifest(**json.loads(pointer.read_bytes()))
    return PreparedModel(home / manifest.revision, manifest)


def _label(spec: ModelSpec) -> str:
    if not spec.is_folder:
        return spec.name.replace("/", "--")
    # Sizes and times notice a replaced model without reading its weights at every start.
    files = [(str(path), path.stat()) for path in sorted(Path(spec.name).glob("*.*"))]
    state = repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in files])
    return f"folder--{hashlib.sha256(state.encode()).hexdigest()[:16]}"


def _build(spec: ModelSpec, home: Path, scorer: bool) -> Manifest:
    source, manifest = checkpoint.locate(spec, scorer=scorer)
    if not (source / checkpoint.WEIGHTS).exists():
        return Manifest(manifest.revision, onnx=False)
    target = home / manifest.revision
    if manifest.onnx and not target.exists():
        from harkback.models.bert_graph import build_graph

        staging = home / "staging"
        staging.mkdir(exist_ok=True)
        config = checkpoint.read_json(source / "config.json")
        build_graph(source / checkpoint.WEIGHTS, config, staging / GRAPH, scorer=scorer)
        shutil.copyfile(source / checkpoint.TOKENIZER, staging / checkpoint.TOKENIZER)
        staging.rename(target)
    return manifest


def _write_pointer(path: Path, manifest: Manifest) -> None:
    staging = path.with_suffix(".partial")
    staging.write_text(json.dumps(asdict(manifest)), encoding="utf-8")
    staging.replace(path)
