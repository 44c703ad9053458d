"""Load a model by name: on ONNX if it can be converted, else on sentence-transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from harkback.errors import InvalidInputError, ModelError
from harkback.models.cache import DamagedModelError, PreparedModel, is_prepared, prepare, repair
from harkback.models.endpoint import Endpoint
from harkback.models.lazy import shared
from harkback.models.openai_embedder import OpenAIEmbedder
from harkback.models.protocols import Embedder, Reranker
from harkback.models.spec import ModelSpec
from harkback.textio.shell import quoted


def load_embedder(spec: ModelSpec) -> Embedder:
    """Load an embedder. Callers that name the same model share one object."""
    if spec.is_endpoint:
        return shared(spec, lambda: _new_endpoint_embedder(spec))
    with _translate_errors(spec, scorer=False):
        model = prepare(spec, scorer=False)
        return shared((model.fingerprint(), spec.torch), lambda: _new_embedder(spec, model))


def load_reranker(spec: ModelSpec) -> Reranker:
    _reject_endpoint(spec)
    with _translate_errors(spec, scorer=True):
        model = prepare(spec, scorer=True)
        return shared((model.fingerprint(), spec.torch), lambda: _new_reranker(spec, model))


def fetch_model(spec: ModelSpec, *, scorer: bool) -> str:
    """Prepare or repair a model, check that it loads, and return its revision."""
    if spec.is_endpoint and not scorer:
        _probe(_new_endpoint_embedder(spec))
        return ""
    _reject_endpoint(spec)
    with _translate_errors(spec, scorer=scorer):
        repair(spec, scorer=scorer)
        model = prepare(spec, scorer=scorer)
        (_new_reranker if scorer else _new_embedder)(spec, model)
    return model.manifest.revision


def require_prepared(spec: ModelSpec) -> None:
    """Raise if loading this embedder would first have to download or convert it."""
    if not (spec.is_endpoint or is_prepared(spec, scorer=False)):
        fetch = _fetch_command(spec, scorer=False)
        raise ModelError(f"The model {spec.name} is not ready on this machine. Run {fetch}.")


def needs_torch(spec: ModelSpec) -> bool:
    """Tell whether a prepared embedder needs PyTorch, which takes seconds to import."""
    return not spec.is_endpoint and (spec.torch or not prepare(spec, scorer=False).manifest.onnx)


def _probe(embedder: Embedder) -> None:
    """Check that the embedder's server answers."""
    try:
        _ = embedder.dimensions
    except ModelError as error:
        raise ModelError(f"Cannot use the model {embedder.name}: {error}.") from error


def _new_endpoint_embedder(spec: ModelSpec) -> Embedder:
    options = asdict(Endpoint.parse(spec.name))
    try:
        return OpenAIEmbedder(options.pop("model"), base_url=options.pop("url"), **options)
    except InvalidInputError as error:  # A bad key in the environment must not block writes.
        raise ModelError(f"Cannot use the model {spec.name}. {error}") from error


def _reject_endpoint(spec: ModelSpec) -> None:
    if spec.is_endpoint:
        raise ModelError(f"{spec.name} can only embed. Name a cross-encoder as the reranker.")


def _new_embedder(spec: ModelSpec, model: PreparedModel) -> Embedder:
    if model.manifest.onnx and not spec.torch:
        from harkback.models.onnx_models import OnnxEmbedder

        return OnnxEmbedder(spec, model)
    from harkback.models.torch_models import TorchEmbedder

    return TorchEmbedder(spec, model.manifest.revision)


def _new_reranker(spec: ModelSpec, model: PreparedModel) -> Reranker:
    if model.manifest.onnx and not spec.torch:
        from harkback.models.onnx_models import OnnxReranker

        return OnnxReranker(model)
    from harkback.models.torch_models import TorchReranker

    return TorchReranker(spec, model.manifest.revision)


def _fetch_command(spec: ModelSpec, *, scorer: bool) -> str:
    named = quoted(f"{spec.name}@{spec.revision}" if spec.revision else spec.name)
    return f"`harkback models fetch --{'reranker' if scorer else 'embedder'} {named}`"


@contextmanager
def _translate_errors(spec: ModelSpec, *, scorer: bool) -> Iterator[None]:
    fetch = _fetch_command(spec, scorer=scorer)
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
