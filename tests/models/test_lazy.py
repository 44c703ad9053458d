"""The stores of one process share the models that they name."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

from harkback import Store
from harkback.models import onnx_models
from harkback.models.lazy import shared


def test_stores_load_each_model_once(folder, monkeypatch):
    loaded, load = [], onnx_models._Bert.__init__

    def counted(self, model, max_tokens):
        loaded.append(model.folder)
        load(self, model, max_tokens)

    def use(store):
        store.remember("I am allergic to peanuts.")
        return store.recall("which food?", rerank=True)

    monkeypatch.setattr(onnx_models._Bert, "__init__", counted)
    with Store(folder, space="a") as first:
        with Store(folder, space="b") as second, ThreadPoolExecutor(2) as pool:
            assert [(len(hits), hits.notes) for hits in pool.map(use, [first, second])] == [
                (1, [])
            ] * 2
        # By now the store names a revision, where the first two knew only the model.
        with Store(folder, space="c") as third:
            assert use(third).notes == []
    assert len(loaded) == len(set(loaded))


def test_a_model_goes_with_its_last_user():
    class Model:
        pass

    model = shared("one", Model)
    assert shared("one", Model) is model
    assert shared("another", Model) is not model
    watched = weakref.ref(model)
    del model
    gc.collect()
    assert watched() is None
