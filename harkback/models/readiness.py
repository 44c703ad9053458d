"""What can be known of a model without loading it."""

from harkback.errors import ModelError
from harkback.models.cache import _home, _pointer, prepare
from harkback.models.spec import ModelSpec


def require_prepared(spec: ModelSpec) -> None:
    """Raise if loading this embedder would begin by downloading or converting it."""
    if not spec.is_endpoint and not _pointer(_home(spec, False), spec.revision).exists():
        named = f"{spec.name}@{spec.revision}" if spec.revision else spec.name
        raise ModelError(
            f"The model {spec.name} is not ready on this machine. "
            f"Run `harkback models fetch --embedder {named}`."
        )


def needs_torch(spec: ModelSpec) -> bool:
    """Of a prepared embedder. Importing PyTorch takes several seconds."""
    return not spec.is_endpoint and (spec.torch or not prepare(spec, scorer=False).manifest.onnx)
