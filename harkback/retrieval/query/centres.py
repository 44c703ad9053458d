"""The mean vectors of texts about nothing in particular, from which relevance is measured.

Unrelated texts have a cosine near 0.75 with one embedder and near 0.05 with another. With these
centres subtracted, their cosine is low with any embedder.
"""

import hashlib
import os
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.core.embedding import Embedding
from harkback.errors import ModelError
from harkback.models import checked
from harkback.models.cache import models_folder

SMALL_TALK = [
    "Thanks, that sounds good to me.",
    "I will look into it and get back to you.",
    "There are several ways to think about this.",
    "We talked about it for a while yesterday.",
    "The train to the coast leaves at half past nine.",
    "Copper is a good conductor of heat.",
    "My neighbour painted her fence green.",
    "The function returns an empty list on failure.",
    "What happened next?",
    "Where did they go?",
    "Which one did we use?",
    "What do I like?",
]


class Centres(NamedTuple):
    """The mean vectors of `SMALL_TALK`, embedded as queries and as documents."""

    queries: NDArray[np.float32]
    documents: NDArray[np.float32]


def compute_centres(embedding: Embedding, generation: int) -> Centres:
    embedder, row = embedding.current()
    if row.generation != generation:
        raise ModelError(f"Another process changed the embedder to {row}.")
    queries = np.array([checked.embed_query(embedder, text) for text in SMALL_TALK])
    documents = checked.embed_documents(embedder, SMALL_TALK)
    return Centres(queries.mean(axis=0), documents.mean(axis=0))


def saved_centres(embedding: Embedding) -> Centres:
    """Read the centres from the models' folder, computing and saving them the first time.

    Computing them takes longer than loading the model, which is more than a hook can spare.
    """
    stored = embedding.stored()
    if not (stored.loadable and stored.dimensions and stored.revision):
        return compute_centres(embedding, stored.generation)
    digest = hashlib.sha256(repr((str(stored), SMALL_TALK)).encode()).hexdigest()[:32]
    path = models_folder() / "centres" / digest
    with suppress(OSError, ValueError):
        return Centres(*np.frombuffer(path.read_bytes(), "<f4").reshape(2, stored.dimensions))
    centres = compute_centres(embedding, stored.generation)
    with suppress(OSError):  # The models' folder may be shared, and read-only.
        path.parent.mkdir(exist_ok=True)
        staging = path.with_suffix(f".{os.getpid()}")
        staging.write_bytes(np.array(centres, "<f4").tobytes())
        staging.replace(path)
    return centres
