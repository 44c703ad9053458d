import json

import pytest

from harkback import import_transcripts


@pytest.fixture
def load(store, tmp_path):
    """Write a file and import it. Unless `errors` are expected, there must be none."""

    def load(content, name="transcript", *, errors=0, **options):
        content = content.text() if hasattr(content, "text") else content
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        report = import_transcripts(store, path, **options)
        assert len(report.errors) == errors, report.errors
        return report

    return load
