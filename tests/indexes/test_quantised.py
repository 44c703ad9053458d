"""Compact vectors, compared with the vectors that they stand for."""

import numpy as np
import pytest

from harkback.indexes.vector import quantised
from harkback.indexes.vector.quantised import WORD, Sketch, as_estimates, quantise, restore


def leaning(count, dimensions, seed):
    """Return unit vectors in clusters that all lean one way, as an embedder's do."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    centres = fixed.standard_normal((40, dimensions)) + fixed.standard_normal(dimensions)
    vectors = centres[rng.integers(40, size=count)] + 0.7 * rng.standard_normal((count, dimensions))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def estimates(sketch, query, start=0):
    sketch.estimate(query, start, out := np.empty(len(sketch.along) - start, np.int16))
    return out


@pytest.mark.parametrize("count", [*range(1, 14), 96, 255, 256, 257, 1024])
def test_count_ones_counts_as_a_sum_of_bits_does(count):
    planes = np.random.default_rng(count).integers(2**64, size=(count, 3), dtype=np.uint64)
    planes[:, 1] = 2**64 - 1
    expected = np.unpackbits(planes.view(np.uint8), axis=1).sum(axis=0)
    assert quantised.count_ones(planes).tolist() == expected.tolist()


@pytest.mark.parametrize("dimensions", [1, 3, 384])
def test_a_code_keeps_the_direction_and_a_zero_vector_stays_zero(dimensions):
    vectors = leaning(50, dimensions, 1)
    vectors[7] = 0
    restored = restore(*quantise(vectors * np.float32(1e-3)))
    assert not restored[7].any()
    assert np.delete(np.vecdot(restored, vectors), 7) == pytest.approx(1, abs=2e-4)


@pytest.mark.parametrize(("dimensions", "share"), [(31, 0.6), (129, 0.98), (385, 0.98)])
def test_a_sketch_finds_the_true_neighbours(dimensions, share, monkeypatch):
    monkeypatch.setattr(quantised, "_BLOCK", 3 * WORD)
    vectors, is_embedded = leaning(2001, dimensions, 1), np.arange(2001) % 9 > 0
    vectors[~is_embedded] = vectors[1::50] = 0
    sketch, found = Sketch.of(*quantise(vectors), is_embedded), 0
    for query in leaning(10, dimensions, 2):
        guesses, exact = estimates(sketch, query), vectors @ query
        assert guesses.min() > 0
        assert estimates(sketch, query, 5 * WORD).tolist() == guesses[5 * WORD :].tolist()
        found += len({*np.argsort(-exact)[:10]} & {*np.argsort(-guesses * is_embedded)[:100]})
        # Segments too small for a sketch are scored exactly, and compete on the same scale.
        assert abs(np.median(guesses / as_estimates(exact)) - 1) < 0.02
    assert found / 100 >= share


@pytest.mark.parametrize("rows", [[[0, 0]], [[1, 0]], [[1, 0], [-1, 0]], [[1], [-1], [1]]])
def test_no_estimate_of_degenerate_vectors_hides_a_row(rows):
    vectors = np.array(rows, np.float32)
    sketch = Sketch.of(*quantise(vectors), np.ones(len(rows), bool))
    for query in (vectors[0], -vectors[0], 0 * vectors[0]):
        assert estimates(sketch, query).min() > 0
