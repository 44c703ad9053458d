"""Find a model's original files, and decide whether it can be converted to ONNX."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harkback.errors import ModelError
from harkback.models import hub
from harkback.models.spec import ModelSpec

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
_MODULES = "modules.json"
_WINDOW = "sentence_bert_config.json"
_PROMPTS = "config_sentence_transformers.json"


@dataclass(frozen=True)
class Manifest:
    """The settings needed to run a prepared model, apart from its graph and tokenizer."""

    revision: str
    onnx: bool
    dimensions: int = 0
    max_tokens: int = 0
    pooling: str = ""
    prompts: dict[str, str] = field(default_factory=dict)


def locate(spec: ModelSpec, *, scorer: bool) -> tuple[Path, Manifest]:
    """Return the model's folder and manifest, downloading any files that conversion needs."""
    if spec.is_folder:
        return Path(spec.name), _describe(Path(spec.name), _digest(Path(spec.name)), scorer)
    try:
        # Only the hub can tell a file that is not cached from one that the model does not have.
        listing = hub.resolve(spec)
    except Exception:  # The hub client's errors have no common base class.
        if (folder := _usable_offline(spec, scorer)) is None:
            raise
    else:
        folder = hub.download(spec, listing, "*.json")
        if _describe(folder, listing.commit, scorer).onnx:
            hub.download(spec, listing, WEIGHTS)
    return folder, _describe(folder, folder.name, scorer)


def read_json(path: Path) -> Any:
    """Read a configuration file. A missing one means that its defaults apply."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def _usable_offline(spec: ModelSpec, scorer: bool) -> Path | None:
    """Return the cached folder if it is complete enough for a manifest, which is never redone."""
    folder = hub.cached(spec, [_WINDOW, _PROMPTS])
    if folder is None:
        return None
    needed = ["config.json"]
    if read_json(folder / "config.json").get("model_type") == "bert":
        needed += [TOKENIZER, WEIGHTS] if scorer else [TOKENIZER, WEIGHTS, _MODULES]
        if pooling := _modules(folder).get("Pooling"):
            needed.append(f"{pooling}/config.json")
    return folder if all(hub.is_known(spec, folder.name, file) for file in needed) else None


def _digest(folder: Path) -> str:
    """Hash a local model's weights, to serve as its revision."""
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
    window = read_json(folder / _WINDOW).get("max_seq_length") or positions
    return Manifest(
        revision,
        onnx=True,
        dimensions=config["hidden_size"],
        max_tokens=min(window, positions),
        pooling=pooling,
        prompts=read_json(folder / _PROMPTS).get("prompts") or {},
    )


def _modules(folder: Path) -> dict[str, str]:
    """Map each module of a sentence-transformers model to its subfolder."""
    modules = read_json(folder / _MODULES)
    return {module["type"].rpartition(".")[2]: module["path"] for module in modules}


def _pooling(folder: Path) -> str:
    """Return `mean` or `cls`, or "" if the model does more than pool and normalise."""
    paths = _modules(folder)
    if set(paths) - {"Normalize"} != {"Transformer", "Pooling"}:
        return ""
    settings = read_json(folder / paths["Pooling"] / "config.json")
    chosen = [value for name, value in settings.items() if name == "pooling_mode"] or [
        name.split("_")[2] for name, value in settings.items() if value and "_mode_" in name
    ]
    scaled = settings.get("pooling_mode_mean_sqrt_len_tokens")
    plain = settings.get("include_prompt", True) and not scaled
    return str(chosen[0]) if plain and chosen in (["mean"], ["cls"]) else ""
