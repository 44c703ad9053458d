"""Compact vectors: a byte for each dimension to score by, and a bit for each to search by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.vector.cosine import cosines

Codes = NDArray[np.int8]
Vectors = NDArray[np.float32]
Planes = NDArray[np.uint64]

WORD = 64
# An estimate is this many times a cosine plus 2, which keeps it positive and within 16 bits.
_UNIT = 2**13
_ALONG_UNIT = 2**9
_LEAST_READ = 96
# Real embedders' dimensions are correlated, so the signs that are read also tell of the others.
_UNREAD_GAIN = 1.6
# This many vectors stay in a core's cache.
_BLOCK = 8 * WORD
_SAMPLE = 4096
# `packbits` is several times slower across rows than a product with these.
_BITS = np.array([128, 64, 32, 16, 8, 4, 2, 1], np.uint8)


def quantise(vectors: Vectors) -> tuple[Codes, Vectors]:
    """Return codes, and for each the factor that makes it a unit vector again."""
    largest = np.abs(vectors).max(axis=1, initial=1e-30, keepdims=True)
    rounded = np.rint(vectors * (127 / largest))
    lengths = np.sqrt(np.vecdot(rounded, rounded))
    return rounded.astype(np.int8), 1 / np.maximum(lengths, 1)


def restore(codes: Codes, factors: Vectors) -> Vectors:
    vectors = codes.astype(np.float32)
    vectors *= factors[:, None]
    return vectors


@dataclass(frozen=True)
class Sketch:
    """Sign bits of vectors, from which a scan estimates every cosine.

    An embedder's vectors all lean one way, which would give them nearly the same signs. So each is
    split into its length along that axis, and the signs of what is left. The signs are bit-sliced:
    a plane holds one dimension of every vector. A search reads only the quarter of the planes in
    which the query is largest, and estimates as well as a Hamming distance over all of them.
    """

    mean: Vectors
    spread: Vectors
    """The mean size of what is left, in each dimension."""
    along: NDArray[np.int8]
    """Each vector's length along the mean, less that of the mean."""
    planes: Planes

    @classmethod
    def of(cls, codes: Codes, factors: Vectors, is_embedded: NDArray[np.bool_]) -> Self:
        """At least one row must be embedded."""
        rows = np.flatnonzero(is_embedded)
        rows = rows[:: len(rows) // _SAMPLE | 1]
        sample = restore(codes[rows], factors[rows])
        axis, length = _direction(mean := sample.mean(axis=0))
        spread = np.abs(sample - np.outer(cosines(sample, axis), axis)).mean(axis=0)
        along = np.empty(len(codes), np.float32)
        signs = np.zeros((_BLOCK, codes.shape[1]), np.uint8)
        packed = np.empty((-(-len(codes) // _BLOCK) * _BLOCK // 8, codes.shape[1]), np.uint8)
        for start in range(0, len(codes), _BLOCK):
            block = codes[start : start + _BLOCK].astype(np.float32)
            along[start : start + _BLOCK] = its_along = cosines(block, axis)
            signs[: len(block)] = block > its_along[:, None] * axis
            packed[start // 8 : (start + _BLOCK) // 8] = np.einsum(
                "rbd,b->rd", signs.reshape(_BLOCK // 8, 8, -1), _BITS
            )
        along = np.rint((along * factors - length) * _ALONG_UNIT).clip(-127, 127)
        return cls(mean, spread, along.astype(np.int8), packed.T.copy().view(np.uint64))

    def estimate(self, query: Vectors, start: int, out: NDArray[np.int16]) -> None:
        """Fill `out` with a number that rises with the cosine, for each row from `start` on.

        `start` is a multiple of `WORD`. The numbers of different sketches are comparable.
        """
        axis, length = self._axis
        lean = float(query @ axis)
        weights = (query - lean * axis) * self.spread
        count = min(max(len(query) // 4, _LEAST_READ), len(query))
        read = np.abs(weights).argsort()[-count:]
        read = read[weights[read].argsort()]
        negatives = np.count_nonzero(weights[read] < 0)
        # Each sign that agrees adds its weight to the cosine, and each other subtracts it.
        size = min(_UNREAD_GAIN * float(np.abs(weights[read]).sum()), 1)
        step = max(round(2 * _UNIT * size / count), 1)
        planes = self.planes[read, start // WORD : -(-(start + len(out)) // WORD)]
        np.invert(planes[:negatives], out=planes[:negatives])
        np.multiply(count_ones(planes)[: len(out)], step, out=out, dtype=np.int16)
        along = self.along[start : start + len(out)]
        out += np.multiply(along, round(lean * _UNIT / _ALONG_UNIT), dtype=np.int16)
        out += round(_UNIT * (2 + lean * length) - step * count / 2)

    @cached_property
    def _axis(self) -> tuple[Vectors, float]:
        return _direction(self.mean)


def as_estimates(products: Vectors) -> NDArray[np.int16]:
    """Put exact products on the scale of `Sketch.estimate`."""
    return ((2 + products) * _UNIT).astype(np.int16)


def count_ones(planes: Planes) -> NDArray[np.unsignedinteger]:
    """Return how many of the planes have each bit set. They are overwritten.

    Carry-save adders turn three planes into a sum and a carry, until one plane of each weight is
    left (Harley and Seal's population count, across planes instead of within words).
    """
    counts = np.zeros(planes.shape[1] * WORD, np.min_scalar_type(len(planes)))
    digits = []
    while len(planes):
        carries, rest = 0, planes
        while third := len(rest) // 3:
            a, b, c = rest[:third], rest[third : 2 * third], rest[2 * third : 3 * third]
            b ^= a
            a ^= c
            c ^= b
            b |= a
            np.bitwise_xor(b, c, out=planes[carries : carries + third])
            carries, rest = carries + third, rest[2 * third :]
        digits.append(np.bitwise_xor.reduce(rest))
        if len(rest) == 2:
            np.bitwise_and(rest[0], rest[1], out=planes[carries])
            carries += 1
        planes = planes[:carries]
    for digit in reversed(digits):
        counts += counts
        counts += np.unpackbits(digit.view(np.uint8))
    return counts


def _direction(vector: Vectors) -> tuple[Vectors, float]:
    length = float(vector @ vector) ** 0.5
    return vector / np.float32(length or 1), length
