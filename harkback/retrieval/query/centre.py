"""An embedder's centre: the mean vector of texts about nothing in particular.

Unrelated texts have a cosine near 0.75 with one embedder and near 0.05 with another. With the
centre subtracted, their cosine is low with any embedder.
"""

import numpy as np
from numpy.typing import NDArray

from harkback.core.embedding import Embedding
from harkback.models import centres, checked
from harkback.models.protocols import Embedder
from harkback.models.spec import is_default_embedder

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


def centre_of(embedder: Embedder) -> NDArray[np.float32]:
    centre: NDArray[np.float32] = checked.embed_documents(embedder, SMALL_TALK).mean(axis=0)
    return centre


def is_centre_missing(embedding: Embedding) -> bool:
    stored = embedding.stored()
    return (
        not is_default_embedder(stored.name)
        and centres.saved(stored.name, stored.dimensions) is None
    )


def stores_centre(
    embedding: Embedding, sampled: NDArray[np.float32] | None = None
) -> NDArray[np.float32]:
    """Return the centre of a store's embedder. `sampled` has SMALL_TALK's vectors, if made."""
    embedder, row = embedding.current()
    if (centre := centres.saved(row.name, row.dimensions)) is None:
        centre = centre_of(embedder) if sampled is None else sampled.mean(axis=0)
        centres.save(row.name, centre)
    return centre
