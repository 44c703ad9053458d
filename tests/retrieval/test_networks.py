"""The shipped networks fit the code, and the command that fits them works."""

from dataclasses import replace

import numpy as np
import pytest

from harkback import Store
from harkback.evaluation.storing import store_scope
from harkback.indexes.vector.cosine import centred_cosines, products
from harkback.models.loading import load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, ModelSpec
from harkback.retrieval import networks
from harkback.retrieval.query.centre import centre_of


def test_each_network_was_fitted_on_exactly_the_signals_that_it_is_given(folder, monkeypatch):
    given, table = {}, networks.Network.table

    def spy(self, inputs):
        names = {f"{group}.{name}" for group, each in inputs.signals.items() for name in each}
        of_vectors = {*inputs.vectors, *["affinity"] * (len(inputs.vectors) == 2)}
        given[self] = names | {n for n in self.names if n.partition(".")[0] in of_vectors}
        return table(self, inputs)

    monkeypatch.setattr(networks.Network, "table", spy)
    with Store(folder) as store:
        for day, city in enumerate(["Riga", "Bern"], 1):
            store.session(city).add(f"I live in {city}", author="Noor", at=f"2025-05-0{day}")
        assert store.context("Where does Noor live, as of May 2025?")
        assert store.profile()
    assert len(given) == 4
    for network, names in given.items():
        assert names == set(network.names), "Run `python -m eval.fit` or `eval.fit.profile`."


def test_the_default_model_is_known_under_another_address(folder):
    model = load_embedder(ModelSpec(DEFAULT_EMBEDDER))
    assert centre_of(model) == pytest.approx(networks.default_centre(), abs=1e-3)

    class Renamed:
        name, dimensions = "our-server/e5-small-v2", model.dimensions
        embed_documents, embed_query = model.embed_documents, model.embed_query

    confidences = []
    for name, embedder in (("default", None), ("copy", Renamed())):
        with Store(folder.with_name(name), embedder=embedder) as store:
            store.remember("Prefers window seats")
            confidences.append(store.recall("book me a flight")[0].confidence)
    assert confidences[0] == pytest.approx(confidences[1], abs=1e-3)


def test_the_shortcuts_agree_with_plain_arithmetic():
    draw = np.random.default_rng(0)
    vectors = draw.normal(1, 1, (300, 384)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert products(vectors, vectors[:9].T) == pytest.approx(vectors @ vectors[:9].T, abs=1e-5)
    mean = vectors.mean(axis=0)
    offsets = (vectors - mean) / np.linalg.norm(vectors - mean, axis=1, keepdims=True)
    found = centred_cosines(vectors @ vectors[0], vectors[0] @ mean, vectors @ mean, mean @ mean)
    assert found == pytest.approx(offsets @ offsets[0], abs=1e-4)


@pytest.mark.torch
def test_a_fit_gives_networks_that_a_store_can_rank_with(tmp_path, monkeypatch):
    from eval.fit import fitting, sources
    from harkback.evaluation.datasets.everyday import load_everyday

    scopes = [s for s in load_everyday(sources.OWN_SCOPES).scopes if s.language == "en"][:5]
    brief = {name: replace(recipe, steps=40) for name, recipe in fitting.RECIPES.items()}
    monkeypatch.setattr(fitting, "RECIPES", brief)
    printed = []
    source = sources.Source("own", "own", scopes[:4], 16)
    fitted = fitting.fit([source], tmp_path, printed.append, leave_out=False)
    assert "of unrelated prompts" in printed[-1]
    np.savez(tmp_path / "new.npz", **fitted)
    unseen = scopes[4]
    with Store(tmp_path / "store") as store, fitting.using(tmp_path / "new.npz"):
        assert "author.named" not in networks.network("ranking").names
        ids = dict(zip(store_scope(store, unseen), unseen.turns, strict=True))
        found = [
            any(ids[hit.id].id in question.gold["record"] for hit in store.recall(question.query))
            for question in unseen.questions
            if question.category == "fact"
        ]
    assert np.mean(found) >= 0.7


@pytest.mark.torch
def test_a_fit_gives_a_scorer_and_a_network_that_make_a_profile(tmp_path, monkeypatch):
    from eval.fit import lasting, profile, sources
    from harkback.evaluation.datasets.everyday import load_everyday

    scopes = [s for s in load_everyday(sources.OWN_SCOPES).scopes if s.kind == "assistant"][:5]
    monkeypatch.setattr(profile, "RECIPE", replace(profile.RECIPE, steps=20))
    monkeypatch.setattr(lasting, "SENTENCES", tmp_path)
    printed = []
    fitted = profile.fit(scopes, [], [], tmp_path, printed.append)
    assert set(fitted["profile/names"]) == set(networks.network("profile").names)
    assert float(printed[-1].split("Lasting facts held: ")[1].partition("%")[0]) > 30
