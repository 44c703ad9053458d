import threading
from contextlib import ExitStack

import pytest

from harkback import Store
from harkback.memory.maintenance import embed_pending as module
from harkback.memory.maintenance.embed_pending import catch_up, embedding_in_background
from harkback.memory.store import core_of
from tests.support import WordEmbedder, wait_until


class Gated(WordEmbedder):
    def __init__(self):
        super().__init__()
        self.entered, self.gate = threading.Event(), threading.Event()

    def embed_documents(self, texts):
        self.entered.set()
        assert self.gate.wait(60)
        return super().embed_documents(texts)


def test_a_hook_leaves_the_backlog_to_a_server_that_is_at_it(location):
    first, second = Gated(), WordEmbedder()
    before = {*threading.enumerate()}  # Other tests' servers may be running.
    with Store(location, embedder=first) as one, Store(location, embedder=second) as other:
        one.session("a").add_many(({"text": f"turn {n}"} for n in range(100)), defer=True)
        with embedding_in_background(one):
            assert first.entered.wait(60)
            catch_up(core_of(other), lambda: False)
            first.gate.set()
            wait_until(lambda: one.stats().pending_vectors == 0)
    assert (len(first.embedded), len(second.embedded)) == (100, 0)
    assert "harkback-embed" not in [thread.name for thread in {*threading.enumerate()} - before]


@pytest.mark.local
def test_one_that_is_stopped_keeps_its_batch_and_frees_the_rest(store):
    store.session("a").add_many(({"text": f"turn {n}"} for n in range(100)), defer=True)
    catch_up(core_of(store), lambda: True)
    assert 0 < store.stats().pending_vectors < 100
    catch_up(core_of(store), lambda: False)
    assert store.stats().pending_vectors == 0


def test_the_backlogs_of_many_spaces_leave_connections_for_requests(location, monkeypatch):
    monkeypatch.setattr(module, "POLL_SECONDS", 0.05)
    embedder = Gated()
    with ExitStack() as opened:
        stores = [Store(location, space=f"tenant{n}", embedder=embedder) for n in range(10)]
        for store in map(opened.enter_context, stores):
            store.session("a").add("tea", defer=True)
            opened.enter_context(embedding_in_background(store))
        assert embedder.entered.wait(60)
        assert [len(store.recall("tea", mode="keyword")) for store in stores] == [1] * 10
        embedder.gate.set()
        wait_until(lambda: not any(store.stats().pending_vectors for store in stores))
    assert len(embedder.embedded) == 10


def test_a_failing_model_is_reported_once_and_tried_again(folder, monkeypatch, caplog):
    monkeypatch.setattr(module, "POLL_SECONDS", 0.01)

    class Flaky(WordEmbedder):
        failures = 0

        def embed_documents(self, texts):
            if self.failures < 6:
                self.failures += 1
                raise ConnectionError("down")
            return super().embed_documents(texts)

    with Store(folder, embedder=Flaky()) as store:
        store.session("a").add("tea", defer=True)
        with embedding_in_background(store):
            wait_until(lambda: store.stats().pending_vectors == 0)
    assert caplog.text.count("down") == 1
