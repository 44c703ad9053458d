"""Vector search, compared with brute force."""

import os
import subprocess
import sys

import numpy as np
import pytest

from harkback import Ranking, Store
from harkback.indexes.vector import feeder
from tests.support import TableEmbedder, texts
from tests.support.stores import sql

PLAIN = Ranking.plain()
# The later vectors crowd into one partition.
SPLIT_A_PARTITION = """
import pathlib, sys
import numpy as np
from harkback.indexes.vector.lance import LanceTables

vectors = np.random.default_rng(0).standard_normal((1000, 32), np.float32)
vectors[500:] = vectors[0] + 0.3 * vectors[500:]
table = LanceTables(pathlib.Path(sys.argv[1])).create("table", 32)
table.add(range(500), vectors[:500])
table.train(500)
table.add(range(500, 1000), vectors[500:])
table.compact()
everywhere = table._table.search(vectors[0], vector_column_name="vector").search_effort(1.0)
print(*sorted(everywhere.limit(2000).to_arrow()["chunk"].to_pylist()))
"""


def clustered(count, seed):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).standard_normal((20, 30))
    vectors = centres[rng.integers(20, size=count)] + 0.6 * rng.standard_normal((count, 30))
    # The columns keep a byte of each dimension. These lose nothing by it, so no near tie flips.
    return np.rint(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True))


def nearest(vectors, query, among, k=10):
    cosines = vectors @ query / np.linalg.norm(vectors, axis=1)
    # Python's integers, since `in` scans a whole range for one of NumPy's.
    return [f"d{n}" for n in np.argsort(-cosines).tolist() if n in among][:k]


def filled(location, index, vectors, queries, optimised):
    table = {f"d{n}": v for n, v in enumerate(vectors)} | {
        f"q{n}": v for n, v in enumerate(queries)
    }
    store = Store(location, embedder=TableEmbedder(table), index=index)
    messages = [{"text": f"d{n}", "metadata": {"seventh": n % 7}} for n in range(len(vectors))]
    store.session("early").add_many(messages[:optimised])
    store.optimize()
    store.session("late").add_many(messages[optimised:])
    return store


def test_vector_search_equals_brute_force_across_the_watermark(location, index):
    vectors, queries = clustered(900, 1), clustered(8, 2)
    with filled(location, index, vectors, queries, optimised=700) as store:
        assert store.stats().indexed_vectors == (700 if index == "lancedb" else 0)
        for selection, among in [
            ({}, range(900)),
            ({"prefix": "early"}, range(700)),
            ({"prefix": "late"}, range(700, 900)),
            ({"metadata": {"seventh": 3}}, range(3, 900, 7)),
        ]:
            for number, query in enumerate(queries):
                hits = store.recall(f"q{number}", mode="vector", ranking=PLAIN, **selection)
                assert texts(hits) == nearest(vectors, query, among)


def test_zero_vectors_crowd_out_nothing(location, index):
    vectors = np.vstack([[[0.4, 0, 1]], np.zeros((300, 3))])
    with filled(location, index, vectors, [[1, 0, 0]], optimised=301) as store:
        assert texts(store.recall("q0", mode="vector", ranking=PLAIN, k=1)) == ["d0"]


def test_a_trained_index_finds_nearly_all_of_the_true_neighbours(location, monkeypatch):
    monkeypatch.setattr(feeder, "TRAIN_FROM", 2000)
    vectors, queries = clustered(3000, 3), clustered(20, 4)
    with filled(location, "lancedb", vectors, queries, optimised=2990) as store:
        if isinstance(location, str):
            assert sql(location, "SELECT 1 FROM pg_indexes WHERE indexdef LIKE '%ivfflat%'")
        else:
            assert list(location.glob("vectors/*/*/_indices/*"))
        found = [
            set(texts(store.recall(f"q{number}", mode="vector", ranking=PLAIN)))
            & set(nearest(vectors, query, range(3000)))
            for number, query in enumerate(queries)
        ]
    assert sum(map(len, found)) >= 198


@pytest.mark.slow
@pytest.mark.parametrize("asked", [{}, {"LANCEDB_LOG": "lance::index::vector::builder=info"}])
def test_splitting_a_partition_loses_no_vector_and_is_silent_unless_asked(tmp_path, asked):
    unset = {name: value for name, value in os.environ.items() if name != "LANCEDB_LOG"}
    command = [sys.executable, "-c", SPLIT_A_PARTITION, tmp_path]
    done = subprocess.run(command, env=unset | asked, capture_output=True, text=True)
    assert done.stdout.split() == [str(chunk) for chunk in range(1000)], done.stderr
    assert "split" in done.stderr if asked else not done.stderr
