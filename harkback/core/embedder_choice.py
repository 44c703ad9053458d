"""Load a Store's embedder, and check that it is the one that made the store's vectors."""

import os
from dataclasses import replace

from harkback.core import validation
from harkback.errors import EmbedderMismatchError, InvalidInputError, ModelError, shown
from harkback.models.lazy import Lazy
from harkback.models.loading import load_embedder, probe
from harkback.models.openai_embedder import OpenAIEmbedder
from harkback.models.protocols import Embedder
from harkback.models.spec import ModelSpec
from harkback.storage.tables.vectors import EmbedderRow

EmbedderArgument = Embedder | str | os.PathLike[str]

_MAX_DIMENSIONS = 16_000


class EmbedderChoice:
    """An embedder as a caller gave it. One given by name loads only when it is needed."""

    def __init__(self, given: EmbedderArgument) -> None:
        self._spec: ModelSpec | None = None
        if isinstance(given, str | os.PathLike):
            self._spec = ModelSpec.parse(given)
            self.identity = EmbedderRow(self._spec.name, self._spec.revision, None, loadable=True)
            self._model = Lazy(self._load)
        elif type(given) is OpenAIEmbedder:  # A subclass may give vectors that its name does not.
            self.identity = EmbedderRow(given.name, None, None, loadable=True)
            self._model = Lazy(lambda: self._loaded(probe(given)))
        else:
            self.identity = _identity(given, loadable=False)
            self._model = Lazy(lambda: given)

    @classmethod
    def remembered(cls, stored: EmbedderRow) -> "EmbedderChoice":
        """Return the embedder that the store names."""
        if not stored.loadable:
            raise ModelError(
                f"This store's embedder, {stored}, is a program's own object. Pass it as "
                "Store(embedder=...), or change it with `harkback reindex --embedder NAME`."
            )
        try:
            choice = cls(stored.name)
        except InvalidInputError as error:
            raise ModelError(
                f"This store's embedder was in the folder {stored.name}, which is gone. "
                "Put it back, or change it with `harkback reindex --embedder NAME`."
            ) from error
        choice.pin(stored)
        return choice

    def pin(self, stored: EmbedderRow) -> None:
        """Resolve a bare model name to the store's revision, whatever the hub has by now."""
        spec = self._spec
        if (
            spec
            and spec.name == stored.name
            and stored.loadable
            and not (spec.revision or spec.is_folder)
        ):
            self._spec = replace(spec, revision=stored.revision)

    def load(self, *, retry_now: bool = False) -> Embedder:
        """Load the model. Afterwards, `identity` has its revision and dimensions."""
        return self._model.get(retry_now=retry_now)

    def fits(self, stored: EmbedderRow) -> bool:
        """Return whether this is the stored embedder, comparing all that is known of both."""
        if self.identity.name != stored.name:
            return False
        if (
            self._spec
            and self._spec.revision
            and stored.revision not in (None, self._spec.revision)
        ):
            self.load()  # A tag or branch may resolve to the stored commit.
        pairs = [
            (self.identity.revision, stored.revision),
            (self.identity.dimensions, stored.dimensions),
        ]
        return all(ours == theirs for ours, theirs in pairs if None not in (ours, theirs))

    def require(self, stored: EmbedderRow) -> None:
        if not self.fits(stored):
            raise EmbedderMismatchError(
                f"This store's embedder is {stored}, not {self.identity}. Open it with that one, "
                "or change it with `harkback reindex --embedder NAME` "
                "or Store(path).reindex(embedder)."
            )

    def _load(self) -> Embedder:
        assert self._spec is not None
        return self._loaded(load_embedder(self._spec))

    def _loaded(self, embedder: Embedder) -> Embedder:
        self.identity = _identity(embedder, loadable=True)
        return embedder


def _identity(embedder: Embedder, *, loadable: bool) -> EmbedderRow:
    needed = ("name", "dimensions", "embed_documents", "embed_query")
    if missing := [name for name in needed if not hasattr(embedder, name)]:
        raise InvalidInputError(
            f"embedder is {shown(embedder)}, which has no {missing[0]}. "
            f"Pass a model's name, or an object with {', '.join(needed)}."
        )
    return EmbedderRow(
        validation.label(embedder.name, "The embedder's name"),
        validation.optional_label(getattr(embedder, "revision", None), "The embedder's revision"),
        validation.whole_number(
            embedder.dimensions, "The embedder's dimensions", 1, _MAX_DIMENSIONS
        ),
        loadable,
    )
