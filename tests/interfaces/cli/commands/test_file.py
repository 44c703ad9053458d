"""`--file`, and what its path means in the shell's folder."""

import pytest

from harkback import InvalidInputError
from tests.support.stores import call


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_path_starts_from_the_shells_folder(run, store, tmp_path, monkeypatch, is_repository):
    app = tmp_path / "app"
    (app / "src").mkdir(parents=True)
    (app / "src/a.py").touch()
    if is_repository:
        (app / ".git").mkdir()
    store.sessions.set("chat", project="/elsewhere/clone" if is_repository else str(app))
    for path in ("src/a.py", "a.py", "lib/b.py"):
        read = {"role": "assistant", "tool_calls": [call("c", "Read", path=path)]}
        store.session("chat").add_many([{"text": path}, read])
    monkeypatch.chdir(app / "src")

    def prompts(*options):
        hits = run("recall", "why?", "--role", "user", "--json", *options)["hits"]
        return {hit["text"] for hit in hits}

    assert prompts("--file", "a.py") == {"src/a.py"}
    assert prompts("--file", "../a.py", "--file", "b.py") == {"a.py", "lib/b.py"}
    with pytest.raises(InvalidInputError, match="is a folder"):
        run("list", "--file", "../src")
