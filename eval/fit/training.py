"""Train an ensemble of small networks with PyTorch, and merge it into one for `Network`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from eval.fit.sources import Source
from harkback.retrieval.networks import Array, Inputs, Signals

# Each member of an ensemble leaves out one fold, on which it then gives honest predictions.
FOLDS = 4
# Vectors less the centre are about this many times shorter than standardised signals.
_VECTOR_SCALE = 8.0
_AFFINITY_SCALE = 4.0
# The affinity's matrix is trained whole, and shipped as two factors of this rank.
_AFFINITY_RANK = 32
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Example:
    inputs: Inputs
    labels: NDArray[np.bool_]
    fold: int
    category: str
    gold: int
    """How many items are right in all, here or not."""


@dataclass(frozen=True)
class Recipe:
    hidden: int
    steps: int
    probes: Mapping[str, int]
    """How many read each vector. There are two vectors, or none."""
    listwise: float
    """The weight of the softmax loss, beside that of each item's own cross-entropy."""
    probe_decay: float = 0
    """The probes' weight decay. With too little they learn the training texts by heart."""
    affinity_decay: float = 0


class Examples:
    """One source's examples as padded tensors. Vectors that recur are stored once."""

    def __init__(self, source: Source, examples: Sequence[Example]) -> None:
        self.name, self.data_set, self.draws = source.name, source.data_set, source.draws
        self.categories = np.array([example.category for example in examples])
        self.folds = np.array([example.fold for example in examples])
        self.gold = np.array([example.gold for example in examples])
        self.names = sorted({name for example in examples for name in _flat(example.inputs)})
        shape = len(examples), max(example.inputs.size for example in examples)
        column = {name: number for number, name in enumerate(self.names)}
        self.signals = np.zeros((*shape, len(self.names)), np.float32)
        self.labels, self.present = np.zeros((2, *shape), bool)
        self.vector_rows: dict[str, NDArray[np.intp]] = {}
        rows: dict[bytes, int] = {}
        for number, example in enumerate(examples):
            items = number, slice(example.inputs.size)
            self.labels[items], self.present[items] = example.labels, True
            for name, values in _flat(example.inputs).items():
                self.signals[(*items, column[name])] = values
            for name, vectors in example.inputs.vectors.items():
                found = [rows.setdefault(vector.tobytes(), len(rows) + 1) for vector in vectors]
                self.vector_rows.setdefault(name, np.zeros(shape, np.intp))[items] = found
        # Row 0 stands for a missing vector.
        size = len(next(iter(rows), bytes(4)))
        self.vectors = np.frombuffer(b"".join([bytes(size), *rows]), np.float32).reshape(
            -1, size // 4
        )

    def table(self, chosen: NDArray[np.intp], names: Sequence[str]) -> Array:
        table = np.zeros((len(chosen), self.labels.shape[1], len(names)), np.float32)
        table[..., np.searchsorted(names, self.names)] = self.signals[chosen]
        return table


def _flat(inputs: Inputs) -> Signals:
    groups = inputs.signals.items()
    return {f"{group}.{name}": each[name] for group, each in groups for name in each}


class Member:
    def __init__(self, sources: Sequence[Examples], recipe: Recipe, fold: int) -> None:
        """Train on every fold but this one."""
        torch.manual_seed(fold)
        self._draw, self.recipe = np.random.default_rng(fold), recipe
        self.names = sorted({name for source in sources for name in source.names})
        usable = [(s, rows) for s in sources if len(rows := np.flatnonzero(s.folds != fold))]
        sample = np.concatenate(
            [
                source.table(chosen, self.names)[source.present[chosen]]
                for source, rows in usable
                for chosen in [self._draw.choice(rows, 20 * source.draws)]
            ]
        )
        self.mean, self.scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 0.05)
        dimensions = max(source.vectors.shape[1] for source in sources)
        self.probes = {
            name: (0.003 * torch.randn(dimensions, count)).requires_grad_()
            for name, count in recipe.probes.items()
        }
        self.affinity = torch.zeros(dimensions, dimensions, requires_grad=True)
        width = len(self.names) + sum(recipe.probes.values())
        self.hidden = torch.nn.Linear(width, recipe.hidden)
        self.output, self.linear = torch.nn.Linear(recipe.hidden, 1), torch.nn.Linear(width, 1)
        self.output.bias.data -= 3
        self._train(usable)

    def predict(self, source: Examples, chosen: NDArray[np.intp]) -> Array:
        with torch.no_grad():
            batches = np.array_split(chosen, len(chosen) // 200 + 1)
            return np.concatenate([self._log_odds(source, each).numpy() for each in batches])

    def _log_odds(self, source: Examples, chosen: NDArray[np.intp], dropout: float = 0) -> Any:
        table = source.table(chosen, self.names)
        # Hiding the probes now and then keeps the other signals useful to other embedders.
        probed = self._draw.random((len(chosen), 1, 1)) >= dropout
        if "probe.on" in self.names:
            table[..., self.names.index("probe.on")] *= probed[..., 0]
        columns = [torch.from_numpy((table - self.mean) / self.scale)]
        given = []
        for name, probes in self.probes.items():
            if name in source.vector_rows:
                rows = source.vector_rows[name][chosen] * probed[..., 0]
                distinct, places = np.unique(rows, return_inverse=True)
                vectors = torch.from_numpy(source.vectors[distinct])
                given.append((vectors, where := torch.from_numpy(places.reshape(rows.shape))))
                columns.append((vectors @ (_VECTOR_SCALE * probes))[where])
            else:
                columns.append(torch.zeros(*table.shape[:2], probes.shape[1]))
        inputs = torch.cat(columns, dim=-1)
        hidden = torch.relu(self.hidden(inputs))
        if dropout:
            hidden = (
                hidden * (torch.rand(len(chosen), 1, hidden.shape[-1]) > dropout) / (1 - dropout)
            )
        log_odds = (self.output(hidden) + self.linear(inputs))[..., 0]
        if len(given) == 2:
            (first, first_places), (second, second_places) = given
            affinities = first @ self.affinity @ second.T
            log_odds = log_odds + _AFFINITY_SCALE * affinities[first_places, second_places]
        return log_odds.masked_fill(torch.from_numpy(~source.present[chosen]), -1e4)

    def _train(self, usable: Sequence[tuple[Examples, NDArray[np.intp]]]) -> None:
        layers = [
            p for layer in (self.hidden, self.output, self.linear) for p in layer.parameters()
        ]
        groups = [
            {"params": layers, "weight_decay": 0.1},
            {"params": list(self.probes.values()), "weight_decay": self.recipe.probe_decay},
            {"params": [self.affinity], "weight_decay": self.recipe.affinity_decay},
        ]
        optimiser = torch.optim.AdamW(groups)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, [0.01, 0.01, 0.02], total_steps=self.recipe.steps, pct_start=0.1
        )
        for _ in range(self.recipe.steps):
            optimiser.zero_grad()
            for source, rows in usable:
                chosen = self._draw.choice(rows, source.draws)
                labels = torch.from_numpy(source.labels[chosen]).float()
                self._loss(self._log_odds(source, chosen, dropout=0.1), labels).backward()
            optimiser.step()
            schedule.step()

    def _loss(self, log_odds: Any, labels: Any) -> Any:
        functional, right = torch.nn.functional, labels.sum(dim=1).clamp(min=1)
        # A softmax of each right item against all the wrong ones.
        wrong = torch.logsumexp(log_odds - 1e4 * labels, dim=1, keepdim=True)
        listwise = (functional.softplus(wrong - log_odds) * labels).sum(dim=1) / right
        each = functional.binary_cross_entropy_with_logits(log_odds, labels, reduction="none")
        return (self.recipe.listwise * listwise + each.sum(dim=1) / right.sqrt()).sum()


def ensemble(sources: Sequence[Examples], recipe: Recipe) -> list[Member]:
    return [Member(sources, recipe, fold) for fold in range(FOLDS)]


def out_of_fold(members: Sequence[Member], source: Examples) -> Array:
    """Predict each example with the member that never saw its fold."""
    log_odds = np.zeros(source.labels.shape, np.float32)
    for fold, member in enumerate(members):
        if len(chosen := np.flatnonzero(source.folds == fold)):
            log_odds[chosen] = member.predict(source, chosen)
    return log_odds


def calibration(members: Sequence[Member], sources: Iterable[Examples]) -> tuple[float, float]:
    """Fit the slope and offset that make the best ten's log odds true (Platt scaling)."""
    columns = []
    for source in sources:
        log_odds = out_of_fold(members, source)
        shown = source.present & (np.argsort(np.argsort(-log_odds)) < 10)
        weights = np.full(shown.sum(), 1000 * source.draws / len(log_odds))
        columns.append((log_odds[shown], source.labels[shown], weights))
    log_odds, labels, weights = map(np.concatenate, zip(*columns, strict=True))
    fitted = LogisticRegression().fit(log_odds[:, None], labels, weights)
    return fitted.coef_.item(), fitted.intercept_.item()


def merged(members: Sequence[Member], slope: float = 1, offset: float = 0) -> Arrays:
    """Return the arrays of one wide network that gives the members' mean log odds, calibrated."""
    probes, signals = members[0].recipe.probes, members[0].names
    names = [
        *signals,
        *(f"{n}.{i}" for n, count in probes.items() for i in range(count * len(members))),
        *(["affinity.0"] if probes else []),
    ]
    weights, biases = [], []
    for number, member in enumerate(members):
        rows = list(range(len(signals)))
        for name, count in probes.items():
            rows += range(first := names.index(f"{name}.{number * count}"), first + count)
        # The linear part is handled as one more hidden unit, and standardising is folded in.
        layer = torch.cat([member.hidden.weight, member.linear.weight]).detach().numpy().T
        layer[: len(signals)] /= member.scale[:, None]
        weights.append(np.zeros((len(names), layer.shape[1]), np.float32))
        weights[-1][rows] = layer
        bias = torch.cat([member.hidden.bias, member.linear.bias + member.output.bias])
        biases.append(bias.detach().numpy() - member.mean @ layer[: len(signals)])
    share = np.float32(slope / len(members))
    linear, factors = share * np.sum([each[:, -1] for each in weights], axis=0), {}
    if probes:
        linear[names.index("affinity.0")] = slope
        factors = dict(zip(probes, _affinity_factors(members), strict=True))
    return {
        "names": np.array(names),
        "hidden": np.hstack([each[:, :-1] for each in weights]),
        "hidden_bias": np.hstack([each[:-1] for each in biases]),
        "output": share * np.hstack([m.output.weight.detach().numpy()[0] for m in members]),
        "linear": linear,
        "bias": np.array(share * sum(each[-1] for each in biases) + offset, np.float32),
        **{
            f"probes.{name}": np.hstack(
                [_VECTOR_SCALE * member.probes[name].detach().numpy() for member in members]
            ).astype(np.float16)
            for name in probes
        },
        **{f"factors.{name}": each.astype(np.float16) for name, each in factors.items()},
    }


def _affinity_factors(members: Sequence[Member]) -> tuple[Array, Array]:
    mean = np.mean([member.affinity.detach().numpy() for member in members], axis=0)
    left, values, right = np.linalg.svd(_AFFINITY_SCALE * mean)
    roots = np.sqrt(values[:_AFFINITY_RANK])
    return left[:, :_AFFINITY_RANK] * roots, right[:_AFFINITY_RANK].T * roots
