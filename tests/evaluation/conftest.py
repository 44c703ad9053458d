import json

import pytest
from click.testing import CliRunner

from harkback.evaluation import model_pool
from harkback.interfaces.cli.commands.evaluate import evaluate
from tests.evaluation import samples
from tests.support import WordEmbedder


class Models:
    """Stands in for the models that a run loads by name, and records what they are given."""

    def __init__(self):
        self.embedded = []
        self.asked = []
        self.reranked = []
        self.name, self.dimensions = "words", WordEmbedder().dimensions

    def embed_documents(self, texts):
        self.embedded += texts
        return WordEmbedder().embed_documents(texts)

    def embed_query(self, text):
        self.asked.append(text)
        return WordEmbedder().embed_query(text)

    def score(self, query, passages):
        self.reranked.append(query)
        return [float(query in passage.lower()) for passage in passages]


@pytest.fixture
def models(monkeypatch):
    models = Models()
    monkeypatch.setattr(model_pool, "load_embedder", lambda spec: models)
    monkeypatch.setattr(model_pool, "load_reranker", lambda spec: models)
    return models


@pytest.fixture
def locomo_file(tmp_path):
    return samples.write_json(tmp_path / "locomo.json", samples.locomo())


@pytest.fixture
def command(models, tmp_path):
    """Run `harkback eval`, and return what it prints, parsed if it is JSON. Errors are raised."""

    def run(*arguments):
        cache = [] if arguments[0] == "questions" else ["--cache", tmp_path / "cache"]
        words = [str(argument) for argument in (*arguments, *cache)]
        result = CliRunner().invoke(evaluate, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return run
