"""`--where`, and the note on a mistaken `--metadata`."""

import pytest

from harkback import InvalidInputError
from tests.support import texts

DEAR = '{"price": {"$gt": 9007199254740992}}'


@pytest.fixture(autouse=True)
def _prices(store):
    for text, price in {"cheap tea": 2**53, "dear tea": 2**53 + 1}.items():
        store.remember(text, title="tea", type="fact", metadata={"price": price})


@pytest.mark.parametrize(
    "command",
    [
        "recall tea",
        "context tea --min-relevance 0",
        "list",
        "memories list",
        "memories find tea",
        "sessions search tea",
        "profile",
    ],
)
def test_every_search_and_listing_takes_it(run, command):
    printed = run(*command.split(), "--where", DEAR)
    assert ("dear" in printed, "cheap" in printed, run.result.stderr) == (True, False, "")
    assert run(*command.split(), "--metadata", DEAR) == ""
    assert "Use `where`" in run.result.stderr


def test_deleting_takes_it(run, store):
    for verb in ("forget", "erase"):
        run(verb, "--metadata", DEAR)
        assert "Use `where`" in run.result.stderr
    assert run("forget", "--where", DEAR, "--where", '{"price": 1}').startswith("Forgot 0")
    assert run("forget", "--where", DEAR).startswith("Forgot 1")
    assert run("restore", "--where", DEAR).startswith("Restored 1")
    run("erase", "--token", run("erase", "--where", DEAR).split()[-1])
    assert texts(store.records()) == ["cheap tea"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "null",
        "{}",
        "price=1",
        '{"price": 1, "price": {"$gt": 0}}',
        '{"price": {"": 1}}',
        "[" * 9999,
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_read_forgets_nothing(run, store, text):
    with pytest.raises(InvalidInputError):
        run("forget", "--prefix", "default", "--where", text)
    assert len(store.records()) == 2
