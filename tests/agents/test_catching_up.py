import threading

from harkback import Store
from harkback.memory import catching_up as module
from harkback.memory.catching_up import catching_up
from tests.support import WordEmbedder, wait_until


class Gated(WordEmbedder):
    def __init__(self):
        super().__init__()
        self.entered, self.gate = threading.Event(), threading.Event()

    def embed_documents(self, texts):
        self.entered.set()
        assert self.gate.wait(60)
        return super().embed_documents(texts)


def test_two_servers_do_not_embed_the_same_backlog(folder, monkeypatch):
    monkeypatch.setattr(module, "LOOK_SECONDS", 0.01)
    first, second, looks = Gated(), WordEmbedder(), []
    with Store(folder, embedder=first) as one, Store(folder, embedder=second) as other:
        one.session("a").add_many(({"text": f"turn {n}"} for n in range(100)), defer=True)
        with catching_up(one):
            assert first.entered.wait(60)
            turn = module._turn
            monkeypatch.setattr(module, "_turn", lambda store: looks.append(1) or turn(store))
            with catching_up(other):
                wait_until(lambda: len(looks) > 2)
                first.gate.set()
                wait_until(lambda: one.stats().pending_vectors == 0)
    assert (len(first.embedded), len(second.embedded)) == (100, 0)
    assert "harkback-embed" not in [thread.name for thread in threading.enumerate()]


def test_a_failing_model_is_reported_once_and_tried_again(folder, monkeypatch, caplog):
    monkeypatch.setattr(module, "LOOK_SECONDS", 0.01)

    class Flaky(WordEmbedder):
        failures = 0

        def embed_documents(self, texts):
            if self.failures < 6:
                self.failures += 1
                raise ConnectionError("down")
            return super().embed_documents(texts)

    with Store(folder, embedder=Flaky()) as store:
        store.session("a").add("tea", defer=True)
        with catching_up(store):
            wait_until(lambda: store.stats().pending_vectors == 0)
    assert caplog.text.count("down") == 1
