"""Figures of a fit, all from examples that the network in question never saw."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from eval.fit.training import FOLDS, Examples, Member, Recipe, out_of_fold
from harkback.indexes.keyword.bm25 import Floats
from harkback.retrieval.context.judge import HITS
from harkback.retrieval.networks import Purpose, probability

_BANDS = (0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.7, 0.9, 1)
_THRESHOLDS = (0.25, 0.33, 0.4, 0.5, 0.6)


def cross_validation(
    purpose: Purpose,
    members: Sequence[Member],
    sources: Sequence[Examples],
    scaling: tuple[float, float],
) -> str:
    slope, offset = scaling
    chances = [probability(slope * out_of_fold(members, each) + offset) for each in sources]
    lines = [f"\nThe {purpose} network, cross-validated"]
    if purpose == "ranking":
        lines += (f"{s.name}: {_recall(c, s):.1%}" for s, c in zip(sources, chances, strict=True))
    lines += _reliability(chances, sources)
    if purpose in ("ranking", "judge"):
        lines += _silence(chances[0], sources[0])
    return "\n".join(lines)


def left_out(sources: Sequence[Examples], recipe: Recipe) -> str:
    lines = ["\nGold in the best ten of the shortlist, fitted without the data set"]
    for data_set in dict.fromkeys(source.data_set for source in sources):
        # One member that trains on every fold, since a whole ensemble for each would take long.
        member = Member([each for each in sources if each.data_set != data_set], recipe, FOLDS)
        source = next(each for each in sources if each.data_set == data_set)
        log_odds = member.predict(source, np.arange(len(source.gold)))
        fused = source.signals[..., source.names.index("fused.score")]
        lines.append(
            f"{source.name}: {_recall(log_odds, source):.1%}, "
            f"against {_recall(fused, source):.1%} in the first stage's order"
        )
    return "\n".join(lines)


def _recall(scores: Floats, source: Examples) -> float:
    found = np.take_along_axis(source.labels, np.argsort(-scores)[:, :10], axis=1).sum(axis=1)
    scored = (source.gold > 0) & (source.categories != "followup")
    return float((found[scored] / source.gold[scored]).mean())


def _reliability(chances: Sequence[Floats], sources: Sequence[Examples]) -> Iterator[str]:
    said = np.concatenate([c[s.present] for c, s in zip(chances, sources, strict=True)])
    right = np.concatenate([source.labels[source.present] for source in sources])
    for low, high in itertools.pairwise(_BANDS):
        if (band := (said > low) & (said <= high)).any():
            yield f"Confidence {low} to {high}: {right[band].mean():.1%} of {band.sum():,} right"


def _silence(chances: Floats, source: Examples) -> Iterator[str]:
    sums, unrelated = np.sort(chances)[:, -HITS:].sum(axis=1), source.categories == "unrelated"
    for threshold in _THRESHOLDS:
        silent, answered = sums[unrelated] < threshold, sums[source.gold > 0] >= threshold
        yield (
            f"From a sum of {threshold}: silent on {silent.mean():.1%} of unrelated prompts, "
            f"speaks on {answered.mean():.1%} of answerable ones"
        )
