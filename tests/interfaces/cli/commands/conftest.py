import json

import pytest
from click.testing import CliRunner

from harkback.interfaces.cli import options
from harkback.interfaces.cli.app import harkback
from tests.support import WordEmbedder


@pytest.fixture
def run(store, location, monkeypatch):
    """Run a command on `store`, with its tiny embedder, and return what it printed."""
    opened = options.Target.open
    monkeypatch.setattr(
        options.Target, "open", lambda *a, **given: opened(*a, embedder=WordEmbedder(), **given)
    )

    def run(*arguments, status=0, input=None):
        command = ["--store", str(location), *map(str, arguments)]
        result = CliRunner().invoke(harkback, command, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        run.result = result
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run
