"""Turn a model's name into a running model: ONNX where it fits, else sentence-transformers."""

from collections.abc import Iterator
from contextlib import contextmanager

from harkback.errors import ModelError
from harkback.models.cache import prepare
from harkback.models.protocols import Embedder, Reranker
from harkback.models.spec import ModelSpec


def load_embedder(spec: ModelSpec) -> Embedder:
    with _explained(spec):
        model = prepare(spec, scorer=False)
        if model.manifest.onnx and not spec.torch:
            from harkback.models.onnx_models import OnnxEmbedder

            return OnnxEmbedder(spec, model)
        from harkback.models.torch_models import TorchEmbedder

        return TorchEmbedder(spec, model.manifest.revision)


def load_reranker(spec: ModelSpec) -> Reranker:
    with _explained(spec):
        model = prepare(spec, scorer=True)
        if model.manifest.onnx and not spec.torch:
            from harkback.models.onnx_models import OnnxReranker

            return OnnxReranker(model)
        from harkback.models.torch_models import TorchReranker

        return TorchReranker(spec, model.manifest.revision)


@contextmanager
def _explained(spec: ModelSpec) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"Cannot load the model {spec.name}: {error}.") from error
    except Exception as error:  # The hub, tokenizers and onnxruntime share no base error.
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise ModelError(
            f"Cannot load the model {spec.name}: {cause}. Check the name, and run "
            "`harkback models fetch` where huggingface.co can be reached."
        ) from error
