"""Model files that are partly there, or damaged."""

import http.server
import json
import re
import shutil
import threading
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from click.testing import CliRunner
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from harkback import InvalidInputError, ModelError, Store
from harkback.interfaces.cli.app import harkback
from harkback.models import checkpoint, hub
from harkback.models.cache import prepare
from harkback.models.loading import fetch_model, load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, ModelSpec

DEFAULT = ModelSpec(DEFAULT_EMBEDDER)
DESCRIBING_FILES = ["config.json", "modules.json", "1_Pooling/config.json", "tokenizer.json"]


@pytest.fixture(scope="module")
def whole():
    return checkpoint.locate(DEFAULT, scorer=False)


@pytest.fixture
def cached(whole, tmp_path, monkeypatch):
    """The default model in a Hugging Face cache of its own, as another program might leave it."""
    source, manifest = whole
    entry = tmp_path / "hub" / source.parent.parent.name
    copy = entry / "snapshots" / manifest.revision
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns(checkpoint.WEIGHTS))
    (copy / checkpoint.WEIGHTS).write_bytes(b"cut short")
    (entry / "refs").mkdir()
    (entry / "refs" / "main").write_text(manifest.revision)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(entry.parent))
    monkeypatch.setenv("HARKBACK_MODELS", str(tmp_path / "models"))
    return copy


@pytest.fixture
def offline(cached, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


def test_a_partly_filled_cache_is_completed(cached, whole):
    for name in ("modules.json", "1_Pooling/config.json", "sentence_bert_config.json"):
        (cached / name).unlink()
    assert checkpoint.locate(DEFAULT, scorer=False) == (cached, whole[1])
    assert (cached / "sentence_bert_config.json").exists()


@pytest.mark.usefixtures("offline")
@pytest.mark.parametrize("missing", [*DESCRIBING_FILES, checkpoint.WEIGHTS])
def test_offline_nothing_is_concluded_from_a_partly_filled_cache(cached, whole, tmp_path, missing):
    (cached / missing).rename(tmp_path / "aside")
    with pytest.raises(ModelError, match="harkback models fetch"):
        load_embedder(DEFAULT)
    assert list((tmp_path / "models").rglob("*.json")) == []
    (tmp_path / "aside").rename(cached / missing)
    assert checkpoint.locate(DEFAULT, scorer=False) == (cached, whole[1])


@pytest.mark.usefixtures("offline")
def test_offline_an_optional_file_that_the_model_has_is_not_done_without(cached, whole):
    """Only the hub's client can tell, from the list of files that it keeps."""
    shutil.copytree(whole[0].parent.parent / "trees", cached.parent.parent / "trees")
    assert checkpoint.locate(DEFAULT, scorer=False) == (cached, whole[1])
    (cached / "sentence_bert_config.json").unlink()
    with pytest.raises(ModelError, match="harkback models fetch"):
        load_embedder(DEFAULT)


@pytest.mark.usefixtures("offline")
def test_a_download_that_fails_midway_is_not_taken_for_whole(cached, whole):
    (cached / "modules.json").unlink()
    with pytest.raises(ModelError, match=r"modules\.json did not download"):
        hub.download(DEFAULT, hub.Listing(whole[1].revision, DESCRIBING_FILES), "*.json")


@pytest.mark.usefixtures("offline")
def test_a_damaged_download_says_what_to_delete(cached):
    with pytest.raises(
        ModelError, match=f"damaged.*Delete {re.escape(str(cached.parent.parent))},"
    ):
        load_embedder(DEFAULT)


def test_a_name_that_the_hub_does_not_know_is_called_a_misspelling(tmp_path, monkeypatch):
    class NoSuchModel(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    monkeypatch.setenv("HARKBACK_MODELS", str(tmp_path))
    with http.server.HTTPServer(("127.0.0.1", 0), NoSuchModel) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(ModelError, match=r"e5-smal: .*no such model\. Check the spelling"):
            load_embedder(ModelSpec("intfloat/e5-smal"))


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A BERT with no layers, in a folder whose relative path looks like a hub name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARKBACK_MODELS", str(tmp_path / "prepared"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    folder = Path("models/tiny")
    (folder / "pool").mkdir(parents=True)
    shapes = {
        f"embeddings.{table}_embeddings.weight": (256, 8)
        for table in ("word", "position", "token_type")
    } | {"embeddings.LayerNorm.weight": (8,), "embeddings.LayerNorm.bias": (8,)}
    shapes |= {"pooler.dense.weight": (8, 8), "pooler.dense.bias": (8,)}
    shapes |= {"classifier.weight": (1, 8), "classifier.bias": (1,)}
    rng = np.random.default_rng(0)
    weights = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / checkpoint.WEIGHTS)
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "kettle": 1}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / checkpoint.TOKENIZER))
    sizes = {"hidden_size": 8, "num_hidden_layers": 0, "max_position_embeddings": 64}
    kind = {"model_type": "bert", "hidden_act": "gelu", "id2label": {"0": "score"}}
    for name, content in {
        "config.json": sizes | kind | {"num_attention_heads": 1},
        "modules.json": [{"type": "Transformer", "path": ""}, {"type": "Pooling", "path": "pool"}],
        "pool/config.json": {"pooling_mode": "mean"},
    }.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def test_a_path_object_is_a_folder_and_never_a_hub_name(tiny, folder):
    with Store(folder, embedder=tiny) as store:
        store.remember("kettle")
        assert (store.stats().embedder, store.stats().vectors) == (str(tiny.resolve()), 1)
    assert ModelSpec.parse(tiny.as_posix()) == ModelSpec("models/tiny")
    for missing in (DEFAULT_EMBEDDER, f"torch:{tiny}"):
        with pytest.raises(InvalidInputError, match="no folder"):
            Store(folder, embedder=Path(missing))


def test_a_folder_that_was_copied_in_part_works_once_it_is_whole(tiny):
    spec = ModelSpec.parse(tiny)
    (tiny / "pool/config.json").rename("aside")
    assert not prepare(spec, scorer=False).manifest.onnx
    Path("aside").rename(tiny / "pool/config.json")
    assert prepare(spec, scorer=False).manifest.onnx


def cut_short(path):
    path.write_bytes(path.read_bytes()[:20])


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*/model.onnx", cut_short),
        ("*/model.onnx", Path.unlink),
        # Windows lets nobody harm the weights while they are loaded.
        pytest.param("*/model.weights", cut_short, marks=pytest.mark.posix),
        ("*/tokenizer.json", cut_short),
        ("*.json", cut_short),
        pytest.param("[0-9a-f]*[0-9a-f]", shutil.rmtree, marks=pytest.mark.posix),
    ],
)
def test_a_damaged_prepared_model_names_the_command_that_rebuilds_it(tiny, folder, pattern, damage):
    with Store(folder, embedder=tiny, reranker=f"./{tiny}") as store:
        store.remember("kettle")
        before = store.recall("kettle", rerank=True)
    for path in list(Path("prepared").glob(f"*/*/*/{pattern}")):
        damage(path)
    with Store(folder, reranker=f"./{tiny}") as store:
        notes = store.recall("kettle", rerank=True).notes
    for note, option in zip(notes, ("--embedder", "--reranker"), strict=True):
        assert f"`harkback models fetch {option} {tiny.resolve()}` rebuilds it" in note
    arguments = ["models", "fetch", "--embedder", f"./{tiny}", "--reranker", f"./{tiny}"]
    CliRunner().invoke(harkback, arguments, catch_exceptions=False)
    with Store(folder, reranker=f"./{tiny}") as store:
        assert store.recall("kettle", rerank=True).to_dict() == before.to_dict()


def test_a_repair_replaces_only_what_is_damaged(tiny):
    fetch_model(spec := ModelSpec.parse(tiny), scorer=False)
    (weights,) = Path("prepared").rglob("model.weights")
    inode, sound = weights.stat().st_ino, (graph := weights.with_name("model.onnx")).read_bytes()
    cut_short(graph)
    fetch_model(spec, scorer=False)
    assert (weights.stat().st_ino, graph.read_bytes()) == (inode, sound)


@pytest.mark.posix  # It harms weights that are loaded.
def test_fetch_rebuilds_a_graph_that_loads_but_is_wrong_and_leaves_a_sound_one(tiny):
    spec = ModelSpec.parse(tiny)
    fetch_model(spec, scorer=False)
    (graph,) = Path("prepared").rglob("model.weights")
    sound, inode = graph.read_bytes(), graph.stat().st_ino
    fetch_model(spec, scorer=False)
    assert graph.stat().st_ino == inode
    middle = len(sound) // 2
    graph.write_bytes(sound[:middle] + bytes(4) + sound[middle + 4 :])
    load_embedder(spec)
    fetch_model(spec, scorer=False)
    assert graph.read_bytes() == sound
