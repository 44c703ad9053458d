"""The inspector's static files. Its behaviour is tested in `tests/browser`."""

import re

from harkback.interfaces.http import inspector
from tests.support import ROOT

STATIC = (ROOT / inspector.__name__.replace(".", "/")).with_name("static")


def test_every_file_is_served_without_a_token_and_under_the_policy(service):
    client = service.client()
    for file in STATIC.iterdir():
        answer = client.get("/" if file.name == "index.html" else f"/static/{file.name}")
        assert answer.content == file.read_bytes()
        assert file.suffix[1:] in answer.headers["content-type"].replace("javascript", "js")
        policy = answer.headers["content-security-policy"]
        assert set(re.findall(r"(?<=[^;] )[^ ;]+", policy)) == {"'none'", "'self'", "'script'"}
        assert policy.startswith("default-src 'none'")
    for path in ("/static/", "/static/missing.js", "/static/..%2Finspector.py"):
        assert client.get(path).status_code == 404
    assert client.post("/").status_code == 405


def test_the_files_refer_only_to_one_another():
    sources = {file.name: file.read_text(encoding="utf-8") for file in STATIC.iterdir()}
    everything = "\n".join(sources.values())
    assert set(re.findall(r'"(?:\./|static/)([^"]+)"', everything)) == sources.keys() - {
        "index.html"
    }
    assert re.findall(r"\w+://[^\s\"]*", everything) == ["http://www.w3.org/2000/svg"]
