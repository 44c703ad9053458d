"""The small fitted networks of ranking, which `python -m eval.fit` writes to `networks.npz`."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harkback.indexes.vector.cosine import products

FILE = Path(__file__).with_name("networks.npz")
Array = NDArray[np.float32]
Signals = dict[str, ArrayLike]
"""By name, a number for every item or one for all."""


@dataclass(frozen=True)
class Inputs:
    """What a network reads about `size` items. Whatever is left out counts as zero."""

    size: int
    signals: dict[str, Signals]
    """In groups. A network's names are those of the group and the signal, joined by a dot."""
    vectors: dict[str, Array] = field(default_factory=dict)
    """Vectors of the default embedder less its centre: a row for every item, or one for all.

    If there are two, the network also reads their affinity.
    """


class Network:
    """A perceptron with one hidden layer.

    It reads a vector through a few linear probes, and a pair of vectors through a low-rank bilinear
    form, their affinity. That relates "where do I live?" to "unpacked at last", as cosines do not.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.names: list[str] = arrays["names"].tolist()
        self._rows: dict[str, dict[str, int]] = {}
        for row, (group, _, name) in enumerate(name.partition(".") for name in self.names):
            self._rows.setdefault(group, {})[name] = row
        self._probes, self._factors = (
            {name: each.astype(np.float32) for name, each in _under(prefix, arrays).items()}
            for prefix in ("probes.", "factors.")
        )
        self._hidden, self._hidden_bias = arrays["hidden"], arrays["hidden_bias"]
        self._output, self._linear, self._bias = arrays["output"], arrays["linear"], arrays["bias"]

    def table(self, inputs: Inputs) -> Array:
        """Return a row for each item, and a column for each of `names`."""
        columns = np.zeros((len(self.names), inputs.size), np.float32)
        for group, signals in inputs.signals.items():
            rows = self._rows.get(group, {})
            for name, values in signals.items():
                if name in rows:  # A new signal is not read until the next fit.
                    columns[rows[name]] = values
        for name, vectors in inputs.vectors.items():
            first, probes = self._rows[name]["0"], self._probes[name]
            columns[first : first + probes.shape[1]] = products(vectors, probes).T
        if len(inputs.vectors) == 2:
            (name, vectors), (other_name, others) = inputs.vectors.items()
            mapped = products(products(vectors, self._factors[name]), self._factors[other_name].T)
            columns[self._rows["affinity"]["0"]] = np.vecdot(mapped, others)
        return columns.T

    def log_odds(self, table: Array) -> Array:
        hidden = np.maximum(products(table, self._hidden) + self._hidden_bias, 0)
        summed: Array = np.vecdot(hidden, self._output) + np.vecdot(table, self._linear)
        summed += self._bias
        return summed

    def chances(self, inputs: Inputs) -> NDArray[np.float64]:
        return probability(self.log_odds(self.table(inputs)))

    def contributions(self, table: Array, groups: Iterable[str]) -> dict[str, Array]:
        """Return what the items' log odds lose if a group of signals takes its mean values."""
        log_odds, mean, lost = self.log_odds(table), table.mean(axis=0), {}
        for group in groups:
            columns, without = list(self._rows[group].values()), table.copy()
            without[:, columns] = mean[columns]
            lost[group] = log_odds - self.log_odds(without)
        return lost


Purpose = Literal["ranking", "replacement", "judge", "profile"]
"""Whether a record bears on the query, whether a later record replaces an earlier one, whether a
hit bears on the query given a second embedder's opinion, and whether a later statement replaces one
in a profile."""


@functools.cache
def network(purpose: Purpose) -> Network:
    with np.load(FILE) as saved:
        return Network(_under(f"{purpose}/", saved))


def _under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


@functools.cache
def default_centre() -> Array:
    """Return the centre of the default embedder, whose vectors the probes were fitted on."""
    with np.load(FILE) as saved:
        centre: Array = saved["centre"]
    return centre


def probability(log_odds: ArrayLike) -> NDArray[np.float64]:
    chances: NDArray[np.float64] = 1 / (1 + np.exp(-np.maximum(log_odds, -30, dtype=np.float64)))
    return chances


def to_log_odds(probabilities: ArrayLike) -> NDArray[np.float64]:
    bounded = np.clip(probabilities, 1e-13, 1 - 1e-13)
    log_odds: NDArray[np.float64] = np.log(bounded / (1 - bounded))
    return log_odds
