"""Threads and real processes sharing one store."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harkback import Store
from tests.support import WordEmbedder, output_of, python, texts

WRITER = """
    import itertools, sys
    from harkback import Store
    from tests.support import WordEmbedder

    folder, name, rounds = sys.argv[1:]
    sys.stdin.readline()
    with Store(folder, embedder=WordEmbedder()) as store:
        for n in range(int(rounds)):
            pair = [{"text": f"{name}x{n} {half}"} for half in "ab"]
            for message in store.session(name).add_many(pair):
                print(message.id, flush=True)
"""


def test_four_processes_create_and_write_at_once_and_one_is_killed(location):
    rounds = {"victim": 100_000, "one": 60, "two": 60, "three": 60}
    writers = {
        name: python(WRITER, location, name, n, stdin=subprocess.PIPE) for name, n in rounds.items()
    }
    try:
        for writer in writers.values():
            writer.stdin.write("go\n")
            writer.stdin.flush()
        victim = writers["victim"]
        acknowledged = {"victim": [victim.stdout.readline().strip() for _ in range(41)]}
        victim.kill()
        acknowledged["victim"] += victim.stdout.read().split()
        acknowledged |= {name: output_of(writers[name]).split() for name in ("one", "two", "three")}
    finally:
        for writer in writers.values():
            writer.kill()
            writer.communicate()
    with Store(location, embedder=WordEmbedder()) as store:
        for name, ids in acknowledged.items():
            messages = store.session(name).messages()
            assert [message.id for message in messages][: len(ids)] == ids
            assert len(messages) % 2 == 0, "a batch was torn"
        assert len(acknowledged["one"]) == 120
        assert store.check().problems == []
        counts = store.optimize()
        assert counts.vectors == counts.messages
        assert set(texts(store.recall("victimx19", mode="vector", k=2))) == {
            "victimx19 a",
            "victimx19 b",
        }


def test_a_kill_between_the_write_and_its_vector_leaves_it_pending(location):
    dying = """
        import os, sys
        from harkback import Store
        from tests.support import WordEmbedder

        embedder = WordEmbedder()
        embedder.embed_documents = lambda texts: os._exit(0)
        Store(sys.argv[1], embedder=embedder).session("s").add("kettle")
    """
    output_of(python(dying, location))
    with Store(location, embedder=WordEmbedder()) as store:
        assert texts(store.recall("kettle")) == ["kettle"]
        assert (store.stats().pending_vectors, store.optimize().vectors) == (1, 1)


def test_a_warm_process_finds_by_meaning_what_another_has_just_written(location, index):
    write = """
        import sys
        from harkback import Store
        from tests.support import WordEmbedder

        Store(sys.argv[1], embedder=WordEmbedder()).session("alice/new").add("auto")
    """
    with Store(location, embedder=WordEmbedder(synonyms={"car": "auto"}), index=index) as warm:
        warm.session("alice/old").add("garden")
        warm.optimize()
        assert texts(warm.recall("car", prefix="alice")) == ["garden"]
        output_of(python(write, location))
        assert texts(warm.recall("car", prefix="alice")) == ["auto", "garden"]


def test_threads_each_see_their_own_write_at_once(any_store):
    def work(worker):
        for number in range(15):
            text = f"t{worker}n{number}"
            any_store.session("shared").add(text)
            for mode in ("keyword", "vector"):
                assert texts(any_store.recall(text, prefix="shared", mode=mode, k=1)) == [text]
            if number == 7:
                any_store.optimize()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert len(set(texts(any_store.session("shared").messages()))) == 90


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_keeps_its_writes_though_the_parent_closes(store, location):
    context = multiprocessing.get_context("fork")
    parent_end, child_end = context.Pipe()

    def child():
        store.session("s").add("before")
        child_end.send("written")
        child_end.recv()
        store.session("s").add("after")

    store.session("s").add("parent")
    process = context.Process(target=child, daemon=True)
    process.start()
    assert parent_end.poll(60)
    store.stats()
    store.close()
    parent_end.send("closed")
    process.join(60)
    with Store(location) as reopened:
        assert texts(reopened.session("s").messages()) == ["parent", "before", "after"]
