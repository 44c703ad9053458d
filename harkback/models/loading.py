"""Turn a model's name into a running model: ONNX where it fits, else sentence-transformers."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from harkback.errors import ModelError
from harkback.models.cache import DamagedModelError, mend, prepare
from harkback.models.protocols import Embedder, Reranker
from harkback.models.spec import ModelSpec


def load_embedder(spec: ModelSpec) -> Embedder:
    with _explained(spec, scorer=False):
        model = prepare(spec, scorer=False)
        if model.manifest.onnx and not spec.torch:
            from harkback.models.onnx_models import OnnxEmbedder

            return OnnxEmbedder(spec, model)
        from harkback.models.torch_models import TorchEmbedder

        return TorchEmbedder(spec, model.manifest.revision)


def load_reranker(spec: ModelSpec) -> Reranker:
    with _explained(spec, scorer=True):
        model = prepare(spec, scorer=True)
        if model.manifest.onnx and not spec.torch:
            from harkback.models.onnx_models import OnnxReranker

            return OnnxReranker(model)
        from harkback.models.torch_models import TorchReranker

        return TorchReranker(spec, model.manifest.revision)


def fetch_model(spec: ModelSpec, *, scorer: bool) -> str:
    """Prepare a model, or rebuild it if it is damaged, and prove that it loads. Its revision."""
    with _explained(spec, scorer=scorer):
        mend(spec, scorer=scorer)
    return str(vars(load_reranker(spec) if scorer else load_embedder(spec))["revision"])


@contextmanager
def _explained(spec: ModelSpec, *, scorer: bool) -> Iterator[None]:
    named = shlex.quote(f"{spec.name}@{spec.revision}" if spec.revision else spec.name)
    fetch = f"`harkback models fetch --{'reranker' if scorer else 'embedder'} {named}`"
    try:
        yield
    except DamagedModelError as error:
        raise ModelError(
            f"Cannot load the model {spec.name}: {error}. {fetch} rebuilds it."
        ) from error
    except ModelError as error:
        raise ModelError(f"Cannot load the model {spec.name}: {error}.") from error
    except Exception as error:  # The hub, tokenizers and onnxruntime share no base error.
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        remedy = (
            "Check the folder's files."
            if spec.is_folder
            else f"Check the name, and run {fetch} where huggingface.co can be reached."
        )
        raise ModelError(f"Cannot load the model {spec.name}: {cause}. {remedy}") from error
