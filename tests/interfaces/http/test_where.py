"""`where` over HTTP."""

from tests.support import texts

DEAR = {"price": {"$gt": 2**64}}


def test_it_stays_exact_and_within_the_tokens_prefix(service, space, library):
    for session in ("ann", "bob"):
        for text, price in {"cheap tea": 2**64, "dear tea": 2**64 + 1}.items():
            library.remember(text, session=session, metadata={"price": price})
    api = service.client(service.token(space, prefix="ann", rights="erase"))
    (hit,) = api("recall", query="tea", where=DEAR)["hits"]
    assert (hit["session"], hit["text"]) == ("ann", "dear tea")
    assert [each["id"] for each in api("memories/list", where=DEAR)["memories"]] == [hit["id"]]
    assert api("forget", where=DEAR)["ids"] == api("restore", where=DEAR)["ids"] == [hit["id"]]
    api("erase", token=library.plan_erase(where=DEAR).token, expect=403)
    assert api("erase", token=api("plan_erase", where=DEAR)["token"])["records"] == 1
    assert texts(library.records(prefix="ann")) == ["cheap tea"]
    assert len(library.records(prefix="bob")) == 2


def test_mistakes_are_named(service, space):
    api = service.client(service.token(space, prefix="ann", rights="erase"))
    assert "'$regex'" in api("recall", query="tea", where={"a": {"$regex": "x"}}, expect=422)
    assert "lacks its fields" in api("forget", where={"a": {"$ne": 1}}, expect=422)
    assert "is empty" in api("forget", where={}, expect=422)
    assert "Use `where`" in api("recall", query="tea", metadata=DEAR)["notes"][0]


def test_a_bound_may_be_infinite(api, library):
    library.remember("tea", metadata={"price": 1})
    for bound in ("1e999", "Infinity"):
        body = '{"query": "tea", "where": {"price": {"$lt": BOUND}}}'.replace("BOUND", bound)
        reply = api.post("/v1/recall", content=body, headers={"Content-Type": "application/json"})
        assert len(reply.json()["hits"]) == 1
