"""Find a model's original files, and read whether the ONNX path can run them."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harkback.errors import ModelError
from harkback.models.spec import ModelSpec

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
_CONFIGURATION = ["*.json"]
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Manifest:
    """All that running a prepared model needs to know, beside its graph and tokenizer."""

    revision: str
    onnx: bool
    dimensions: int = 0
    max_tokens: int = 0
    pooling: str = ""
    prompts: dict[str, str] = field(default_factory=dict)


def locate(spec: ModelSpec, *, scorer: bool) -> tuple[Path, Manifest]:
    """Return the model's folder, downloading what the ONNX path needs and does not have."""
    if spec.is_folder:
        return Path(spec.name), _describe(Path(spec.name), _digest(Path(spec.name)), scorer)
    folder = _downloaded(spec)
    if folder is None:
        revision = _resolve(spec)
        folder = _download(spec, revision, _CONFIGURATION)
        if _describe(folder, revision, scorer).onnx:
            _download(spec, revision, [WEIGHTS])
    return folder, _describe(folder, folder.name, scorer)


def read_json(path: Path) -> Any:
    """A model leaves out the files whose defaults suit it."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def silence_hub_telemetry() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def _downloaded(spec: ModelSpec) -> Path | None:
    """The model in Hugging Face's own cache. Weights come last, so they mark it complete."""
    silence_hub_telemetry()
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(spec.name, WEIGHTS, revision=spec.revision)
    if isinstance(weights, str) and Path(weights).with_name(TOKENIZER).exists():
        return Path(weights).parent
    return None


def _resolve(spec: ModelSpec) -> str:
    from huggingface_hub import model_info

    # Unlike a download, this neither retries nor waits long on a machine with no network.
    return str(model_info(spec.name, revision=spec.revision, timeout=_CONNECT_SECONDS).sha)


def _download(spec: ModelSpec, revision: str, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(spec.name, revision=revision, allow_patterns=files))


def _digest(folder: Path) -> str:
    """A folder has no commit, so its weights stand for its revision."""
    weights = sorted([*folder.glob("*.safetensors"), *folder.glob("*.bin")])
    if not weights:
        raise ModelError(f"{folder} holds no model weights")
    digest = hashlib.sha256()
    for path in weights:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


def _describe(folder: Path, revision: str, scorer: bool) -> Manifest:
    config = read_json(folder / "config.json")
    pooling = "" if scorer else _pooling(folder)
    fits = (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and (folder / TOKENIZER).exists()
        and (len(config.get("id2label", ())) == 1 if scorer else bool(pooling))
    )
    if not fits:
        return Manifest(revision, onnx=False)
    positions = config["max_position_embeddings"]
    window = read_json(folder / "sentence_bert_config.json").get("max_seq_length") or positions
    return Manifest(
        revision,
        onnx=True,
        dimensions=config["hidden_size"],
        max_tokens=min(window, positions),
        pooling=pooling,
        prompts=read_json(folder / "config_sentence_transformers.json").get("prompts") or {},
    )


def _pooling(folder: Path) -> str:
    """`mean` or `cls`, or nothing if the model does more than pool and normalise."""
    modules = read_json(folder / "modules.json")
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if set(paths) - {"Normalize"} != {"Transformer", "Pooling"}:
        return ""
    settings = read_json(folder / paths["Pooling"] / "config.json")
    chosen = [value for name, value in settings.items() if name == "pooling_mode"] or [
        name.split("_")[2] for name, value in settings.items() if value and "_mode_" in name
    ]
    plain = settings.get("include_prompt", True) and not settings.get(
        "pooling_mode_mean_sqrt_len_tokens"
    )
    return str(chosen[0]) if plain and chosen in (["mean"], ["cls"]) else ""
