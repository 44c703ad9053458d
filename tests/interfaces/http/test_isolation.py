"""No route reveals or changes anything outside its token's binding.

Two stores hold the same records of alice, and one also holds a stranger's. Each request goes to
both. If the answers ever differ, one of them said something about the stranger.
"""

import io
import json
import re
from contextlib import ExitStack
from dataclasses import asdict

import jsonschema
import pytest

from harkback.interfaces.http.routes import OPERATIONS
from harkback.memory.access_tokens import GRANTS, RIGHTS, Tokens
from harkback.memory.transfer.sync import SyncState
from tests.interfaces.http.examples import SHARED_CHAT, TURN, examples, populate, transcript
from tests.support.service import Service

NEED_NO_TOKEN = {"/healthz", "/readyz", "/openapi.json"}
STRANGER, SECRET = "alice2", "xylophone"
# Ids, tokens and times that each store makes up for itself. So too change numbers, of which a
# server's background embedding may take one at any moment.
FRESH = re.compile(r'hb_\w+|\b[0-9a-f]{12,24}\b|\d{4}-\d\d-\d\dT[\d:.]+|(?<="change": )\d+')


@pytest.fixture(scope="module")
def control(new_location):
    """The server whose store has no stranger."""
    with Service(new_location()).running(open_spaces=4) as running:
        yield running


@pytest.fixture(scope="module")
def alice_records(tmp_path_factory):
    """The ids of alice's records, and their export."""
    with Service(tmp_path_factory.mktemp("alice") / "store").open() as store:
        return populate(store, "alice", "hers"), exported(store)


@pytest.fixture(scope="module")
def document(service):
    return service.client().get("/openapi.json").json()


def exported(store, prefix=None):
    store.export(file := io.StringIO(), prefix=prefix)
    return file.getvalue()


def strangers_state(store):
    lines = exported(store, STRANGER).splitlines()
    active = store.sessions.active(SHARED_CHAT), store.sessions.active(f"{STRANGER}/chat")
    tokens = Tokens(store).within(prefix=(STRANGER,), limit=100, offset=0)
    return [line for line in lines if '"tombstones"' not in line], active, tokens


def aimed_at_stranger(operation, own, theirs, plan_tokens):
    """Yield the route's example request, with each argument in turn aimed at the stranger."""
    sessions = [f"{STRANGER}/trip", f"{STRANGER}/old"]
    pointers = {
        **dict.fromkeys(("session", "name", "to"), sessions),
        "prefix": [STRANGER, ["alice", STRANGER], None],
        "id": list(theirs.values()),
        "around": [theirs["message"]],
        "receipt": [theirs["receipt"]],
        "token": plan_tokens,
        "chat_id": [f"{STRANGER}/chat", SHARED_CHAT],
        "query": [SECRET],
        "key": ["first", "rule"],
        "quote": [SECRET],
        "memories": [[{"text": "mine"}, {"text": "theirs", "session": s}] for s in sessions],
        "prefixes": [[STRANGER], ["alice", STRANGER]],
        "references": [[theirs["reference"]]],
        "conditions": [
            [{"session": s, "kind": "memory", "by": "id", "value": theirs["memory"], "finds": {}}]
            for s in ("alice/trip", sessions[0])
        ],
        "changes": [
            [{"id": theirs["memory"], "update": {"expires_at": None}}],
            [{"record": {"session": sessions[0], "kind": "message", "fields": {"text": "x"}}}],
        ],
        "parts": [
            [transcript(SECRET, prefix=STRANGER, kept=[])],
            [transcript(SECRET, opening_id="chat")],
            [transcript("x", name="trip", ancestors=[{"source": STRANGER, "id": "trip"}])],
            [
                transcript(
                    "x", state={**asdict(SyncState()), "begun_id": "chat", "session": sessions[0]}
                )
            ],
        ],
        **{flag: [True] for flag in ("forgotten", "deleted", "everything", "old_versions")},
    }
    for field in operation.arguments.model_fields.keys() & pointers.keys():
        yield from (own | {field: value} for value in pointers[field])
    if "session" in own and "id" in own:
        yield from ({**own, "session": sessions[0], "id": id} for id in theirs.values())
    if "everything" in operation.arguments.model_fields:
        yield from [{"id": theirs["memory"]}, {"id": theirs["hidden"]}, {"everything": True}]


@pytest.mark.parametrize("path", OPERATIONS)
@pytest.mark.parametrize("bound_to", ["prefix", pytest.param("space", marks=pytest.mark.slow)])
def test_a_route_answers_as_if_the_stranger_did_not_exist(
    service, control, alice_records, document, space, path, bound_to
):
    (ids, export), prefix = alice_records, "alice" if bound_to == "prefix" else None
    with ExitStack() as stack:
        stores = [stack.enter_context(each.open(space)) for each in (service, control)]
        clients = []
        for each, store in zip((service, control), stores, strict=True):
            store.import_(io.StringIO(export))
            clients.append(each.client(Tokens(store).create(prefix=prefix, rights="admin")[1]))
            stack.callback(clients[-1].close)
        home = stores[0] if prefix else stack.enter_context(service.open(f"{space}-stranger"))
        theirs = populate(home, STRANGER, SECRET)
        imported = home.session(f"{STRANGER}/app/chat")
        home.sessions.set(imported.name, chat_id="app:chat")
        imported.import_([{"text": SECRET, "source_id": f"app:{TURN}"}])
        home.forget(imported.messages()[0].id)
        if path == "/v1/export":
            home.erase(home.plan_erase(home.remember("gone", session=STRANGER).id).token)
        before = strangers_state(home)

        def compare(*requests):
            answers = [c.post(path, json=r) for c, r in zip(clients, requests, strict=True)]
            crowded, alone = ((a.status_code, FRESH.sub("*", a.text)) for a in answers)
            assert crowded == alone, requests[0]
            assert crowded[0] < 500
            return answers[0]

        plans = [store.plan_erase(ids["memory"], prefix=prefix).token for store in stores]
        # An export has no tokens, so each store makes its own.
        tokens = [Tokens(store).create(prefix="alice/trip")[0].id for store in stores]
        own = [
            examples(ids | {"token": token}, plan)[path]
            for token, plan in zip(tokens, plans, strict=True)
        ]
        answer = compare(*own)
        if not (prefix and path in ("/v1/audit", "/v1/import")):
            assert answer.status_code == 200, answer.text
            assert_as_documented(document, path, answer)
        # The last is a plan within the binding, under the id of the stranger's audit entry.
        plan_tokens = [
            home.plan_erase(prefix=STRANGER).token,
            home.plan_erase(theirs["memory"]).token,
            home.plan_erase(everything=True).token,
            f"{theirs['receipt']}.0.{plans[0].rpartition('.')[2]}",
        ]
        for request in aimed_at_stranger(OPERATIONS[path], own[0], theirs, plan_tokens):
            compare(request, request)
        assert strangers_state(home) == before


def test_a_change_number_counts_no_strangers_writes(service, space):
    """The comparison above masks change numbers."""
    with service.open(f"{space}-stranger") as elsewhere:
        theirs = [elsewhere.session(STRANGER).files.write("plan.md", str(n)) for n in range(10)]
    file = {"session": "alice", "path": "plan.md"}
    whole, narrow = (service.client(service.token(space, prefix=p)) for p in (None, "alice"))
    assert whole("files/write", text="first", **file)["change"] == theirs[0]
    assert narrow("files/write", text="second", **file)["change"] is None
    assert narrow("files/edit", old="second", new="third", **file)["change"] is None


def test_a_plans_digest_does_not_depend_on_how_much_others_have_written(
    service, control, alice_records, space
):
    """The comparison above masks the digest, which looks like an id."""
    with service.open(space) as crowded:
        populate(crowded, STRANGER, SECRET)
    digests = set()
    for each in (service, control):
        with each.open(space) as store:
            store.import_(io.StringIO(alice_records[1]))
        plan = each.client(each.token(space, prefix="alice", rights="erase"))(
            "plan_erase", everything=True
        )
        digests.add(plan["token"].split(".")[1])
    assert len(digests) == 1


@pytest.fixture
def learned_above(library):
    """A message in `alice/trip`, with a memory made from it there, and one learned in `alice`."""
    said = library.session("alice/trip").add("I live in Denver.")
    fact = {"message": 1, "quote": said.text, "text": "Lives in Denver.", "type": "fact"}
    fact |= {"subject": "user", "attribute": "home city", "value": "Denver"}
    library.learn(prefix="alice", llm=lambda _: json.dumps({"facts": [fact]}))
    (above,) = library.memories.list()
    return said, library.memories.extract(said.id, said.text), above


@pytest.mark.parametrize("by", ["id", "receipt", "session"])
def test_forgetting_reaches_a_fact_outside_the_prefix_and_does_not_name_it(
    service, library, space, learned_above, by
):
    said, own, above = learned_above
    api = service.client(service.token(space, prefix="alice/trip"))
    verbs = ("sessions/delete", "sessions/restore") if by == "session" else ("forget", "restore")
    target = {"name": "alice/trip"} if by == "session" else {"id": said.id}
    receipts = [api(verbs[0], **target, dry_run=True), api(verbs[0], **target)]
    assert library.memories.list() == []
    back = {"receipt": receipts[1]["id"]} if by == "receipt" else target
    receipts.append(api(verbs[1], **back))
    assert library.get(above.id).text == above.text
    for receipt in receipts:
        assert (receipt["ids"], receipt["sessions"]) == ([said.id, own.id], ["alice/trip"])
        assert above.id not in json.dumps(receipt)
        assert receipt["records"] == 3
    wider = service.client(service.token(space, prefix="alice"))
    assert above.id in wider("forget", id=said.id)["ids"]


def test_a_restore_does_not_name_a_deleted_session_outside_the_prefix(
    service, library, space, learned_above
):
    api = service.client(service.token(space, prefix="alice/trip"))
    receipt = api("forget", id=learned_above[0].id)["id"]
    library.sessions.delete("alice")
    assert '"alice"' not in json.dumps(api("restore", receipt=receipt))


@pytest.mark.parametrize("state", ["active", "inactive", "corrected", "forgotten"])
def test_erasing_reaches_a_fact_outside_the_prefix_and_does_not_name_it(
    service, library, space, learned_above, state
):
    said, own, above = learned_above
    if state == "inactive":
        library.memories.deactivate(above.id)
    elif state == "corrected":
        library.memories.update(above.id, text="Lives in Boulder.")
    elif state == "forgotten":
        library.forget(above.id)
    api = service.client(service.token(space, prefix="alice/trip", rights="erase"))
    plan = api("plan_erase", everything=True)
    assert (plan["ids"], plan["sessions"]) == ([said.id, own.id], ["alice/trip"])
    assert api("erase", token=plan["token"])["records"] == plan["records"] == 3
    assert "Denver" not in exported(library)


def test_a_fact_outside_the_prefix_does_not_show_in_what_is_read(
    service, library, space, learned_above
):
    said, own, above = learned_above
    library.memories.update(above.id, text="Lives in Boulder.", prefix="alice")
    narrow, whole = (service.client(service.token(space, prefix=p)) for p in ("alice/trip", None))
    asked = {"query": "Denver", "kind": "message"}
    assert [api("recall", **asked)["hits"][0]["outdated"] for api in (narrow, whole)] == [
        False,
        True,
    ]
    assert narrow("profile")["ids"] == [own.id]
    assert "Boulder" not in narrow("context", query=said.text, profile=True)["text"]


def test_one_memory_outside_the_prefix_stops_them_all(service, library, space):
    api = service.client(service.token(space, prefix="alice"))
    memories = [{"text": "one", "session": None}, {"text": "two", "session": "alice/trip"}]
    refusal = api("remember_many", 403, memories=[*memories, {"text": "x", "session": STRANGER}])
    assert refusal.startswith("memories[2].session")
    assert library.records() == []
    saved = api("remember_many", memories=memories)["memories"]
    assert [memory["session"] for memory in saved] == ["alice", "alice/trip"]


def assert_as_documented(document, path, answer):
    content = document["paths"][path]["post"]["responses"]["200"]["content"]
    if (media_type := answer.headers["content-type"]) == "application/json":
        schema = content[media_type]["schema"] | {"components": document["components"]}
        jsonschema.Draft202012Validator(schema).validate(answer.json())
    assert list(content) == [media_type]


def test_the_table_has_every_route_that_can_reach_the_store(service, document):
    served = {getattr(route, "path", "") for route in service.server.app.routes}
    assert {path for path in served if path.startswith("/v1")} == OPERATIONS.keys()
    assert document["paths"].keys() - NEED_NO_TOKEN == {*OPERATIONS, "/metrics"}


def test_every_route_needs_a_live_token_with_its_right(service, library, space):
    needs = {path: operation.right for path, operation in OPERATIONS.items()}
    needs |= {"/mcp": "read", "/metrics": "metrics"}
    Tokens(library).revoke(revoked := service.token(space, rights="admin"))
    holders = {rights: service.client(service.token(space, rights=rights)) for rights in RIGHTS}
    strangers = [service.client(token) for token in (None, "guess", revoked)]
    for path, right in needs.items():
        method = "GET" if path == "/metrics" else "POST"
        assert {client.request(method, path).status_code for client in strangers} == {401}
        for rights, client in holders.items():
            refused = client.request(method, path).status_code == 403
            assert refused == (right not in GRANTS[rights]), (path, rights)


def test_no_route_that_a_reader_may_call_changes_the_store(service, library, space):
    requests = examples(populate(library, "alice", "hers"), None)
    reader, before = service.client(service.token(space, rights="read")), exported(library)
    for path, operation in OPERATIONS.items():
        if operation.right == "read":
            assert reader.post(path, json=requests[path]).status_code == 200
    assert exported(library) == before
    assert [path for path in OPERATIONS if OPERATIONS[path].right == "erase"] == [
        "/v1/plan_erase",
        "/v1/erase",
    ]


def test_a_tokens_prefix_does_not_aim_an_empty_request(service, library, space):
    library.session("alice").add("kept")
    api = service.client(service.token(space, prefix="alice", rights="erase"))
    for verb in ("forget", "restore", "plan_erase"):
        for request in ({}, {"kind": "message"}, {"prefix": None}, {"id": None}):
            assert "Say what to" in api(verb, 422, **request)
        assert "is empty" in api(verb, 422, id=[])
    assert api("forget", everything=True)["records"] == 1


def test_a_deep_prefix_sees_only_its_own_part_of_the_branches_above_it(service, library, space):
    for name in ("acme", "acme/ann", "acme/ann/trip", "acme/bob", "other"):
        library.session(name).add(f"said in {name}")
    api = service.client(service.token(space, prefix="acme/ann"))
    (top,) = api("sessions/tree")["children"]
    assert (top["name"], top["is_session"], top["children"], top["records"]) == (
        "acme",
        False,
        1,
        2,
    )
    assert [child["name"] for child in api("sessions/tree", prefix="acme")["children"]] == [
        "acme/ann"
    ]
    assert len(api("recall", query="said", prefix="acme")["hits"]) == 2
    assert api("remember", text="a fact")["session"] == "acme/ann"
    assert "outside this token's prefix" in api("messages/list", 403, session="acme")
