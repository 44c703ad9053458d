"""The routes do what the library does."""

import inspect
import io
import json
from dataclasses import fields
from typing import get_args, get_type_hints

import pytest
from pydantic import ValidationError

from harkback import Ranking, Session
from harkback.interfaces.http.routes import GROUPS
from harkback.interfaces.http.routes.memories import NewMemory
from harkback.interfaces.http.routes.search import RankingSwitches
from harkback.retrieval.snippets import matches
from tests.interfaces.http.examples import populate
from tests.support import wait_until

# Python functions and files cannot travel.
LOCAL_ARGUMENTS = {"self", "count_tokens", "file"}


def texts(records):
    return [record["text"] for record in records]


def library_arguments(method):
    names, hints = set(), get_type_hints(method)
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            names |= get_type_hints(get_args(hints[name])[0]).keys()
        else:
            names.add(name)
    return names - LOCAL_ARGUMENTS


def test_each_route_takes_every_argument_of_its_method(library):
    chat = library.session("a")
    owners = {"v1": library, "sessions": library.sessions, "memories": library.memories}
    owners |= {"messages": chat, **vars(chat)}
    without_method = []
    for operation in (operation for group in GROUPS for operation in group.operations):
        owner, verb = operation.path.split("/")[-2:]
        if owner in ("hooks", "learn", "tokens", "transcripts"):
            continue
        method = getattr(owners[owner], verb, None)
        if (owner, verb) == ("messages", "list"):
            method = Session.messages
        elif verb == "import":
            method = owners[owner].import_
        if method is None:
            without_method.append(operation.path)
        else:
            assert library_arguments(method) <= operation.arguments.model_fields.keys(), method
    assert without_method == [
        *(
            "/v1/offset",
            "/v1/whoami",
            "/v1/sessions/tree",
            "/v1/sessions/with_memories",
            "/v1/batch",
        )
    ]
    assert RankingSwitches().model_dump() == {each.name: each.default for each in fields(Ranking)}


def test_each_of_many_memories_takes_the_arguments_of_remember(library):
    assert NewMemory.model_fields.keys() == library_arguments(library.remember) - {"defer"}


def test_learning_has_no_route(api):
    """A caller must not make the server contact a URL, which is how a model is named."""
    assert "no such route" in api("learn", 404, prefix="alice")


def test_each_request_has_a_schema_that_is_named_after_its_route(api):
    document = api.get("/openapi.json").json()
    names = {
        path: methods["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
        for path, methods in document["paths"].items()
        if path.startswith("/v1/")
    }
    assert len(set(names.values())) == len(names)
    assert names["/v1/messages/add_many"] == "#/components/schemas/MessagesAddManyRequest"
    update = document["components"]["schemas"]["MemoriesUpdateRequest"]
    assert "null clears" in update["description"]
    assert "before embedding" in update["properties"]["defer"]["description"]


def test_recall_returns_what_json_prints(api, library):
    populate(library, "alice", "北京 \U0001f95c")
    asked = {"query": "peanuts", "prefix": "alice", "k": 4, "explain": True, "now": "2025-01-01"}
    printed = json.dumps(library.recall(**asked).to_dict())
    assert api.post("/v1/recall", json=asked).text == printed
    assert len(json.loads(printed)["hits"]) == 4
    plain = library.recall("peanuts", ranking=Ranking(fusion="weighted"), kind=["qa", "file"])
    assert api("recall", query="peanuts", ranking={"fusion": "weighted"}, kind=["qa", "file"]) == (
        plain.to_dict()
    )
    assert api("stats") == library.stats().to_dict()


def test_a_follow_up_takes_the_recent_messages_and_a_least_confidence(api, library):
    plumber = library.session("house").add("Our plumber is Marek, on 555 0134")
    alone = {"query": "And his number?", "mode": "keyword"}
    asked = alone | {
        "recent": [{"text": "Ring the plumber"}, {"role": "assistant", "text": "Now?"}]
    }
    assert api("recall", **alone)["hits"] == []
    assert texts(api("recall", **asked)["hits"]) == [plumber.text]
    assert api("context", **asked, min_relevance=0)["ids"] == [plumber.id]
    assert api("why", **asked, id=plumber.id)["stage"] == "returned"
    assert len(api("sessions/search", **asked)["sessions"]) == 1
    assert api("recall", **asked, min_confidence=1)["hits"] == []
    assert api("why", **asked, id=plumber.id, min_confidence=1)["stage"] == "low_confidence"
    assert "min_confidence" in api("recall", 422, **alone, min_confidence=80)
    assert "recent[0]" in api("recall", 422, **alone, recent=[{"text": "x", "role": "boss"}])


def test_confidence_reasons_and_recent_messages_are_typed(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    assert schemas["Hit"]["properties"]["confidence"]["type"] == "number"
    assert schemas["Explanation"]["properties"]["reasons"]["items"] == {"type": "string"}
    asked = schemas["RecallRequest"]["properties"]
    assert asked["recent"]["anyOf"][0]["items"]["$ref"].endswith("/NewMessage")
    assert (asked["min_confidence"]["minimum"], asked["min_confidence"]["maximum"]) == (0, 1)


def test_history_comes_in_pages(api):
    before, id = api("mark")["as_of"], api("remember", text="one")["id"]
    then = api("memories/update", id=id, text="two")["stored_at"]
    api("memories/update", id=id, text="three")

    def page(**fields):
        found = api("history", id=id, **fields)
        said = texts(version["record"] for version in found["versions"])
        return said, found["offset"], found["total"], found["next_offset"]

    assert page(limit=1, offset=1) == (["two"], 1, 3, 2)
    assert page(last=2) == (["two", "three"], 1, 3, None)
    assert page(last=1, as_of=then) == (["two"], 1, 2, None)
    assert page(as_of=before) == ([], 0, 0, None)
    assert "only one" in api("history", 422, id=id, last=1, offset=1)


def test_a_memory_is_edited_forgotten_restored_and_erased(api):
    memory = api("remember", text="Works at Acme", session="ann", title="Job", tags="work")
    id, then = memory["id"], api("mark")["as_of"]
    updated = api("memories/update", id=id, text="Works at Initech", title=None)
    assert (updated["title"], updated["tags"]) == (None, ["work"])
    assert texts(api("recall", query="works", as_of=then)["hits"]) == ["Works at Acme"]
    assert texts(v["record"] for v in api("history", id=id)["versions"]) == [
        "Works at Acme",
        "Works at Initech",
    ]
    receipt = api("forget", id=id)["id"]
    assert api("memories/list")["memories"] == []
    assert texts(api("records", kind="memory", forgotten=True)["records"]) == ["Works at Initech"]
    assert api("restore", receipt=receipt)["ids"] == [id]
    plan = api("plan_erase", prefix="ann")
    assert api("erase", token=plan["token"])["versions"] == 2
    assert "carried out" in api("erase", 409, token=plan["token"])
    assert "no record" in api("get", 404, id=id)
    assert [entry["action"] for entry in api("audit")["entries"]] == ["erase", "restore", "forget"]


def test_a_profile_comes_with_its_lines_and_can_start_a_block(api, library):
    said = library.session("ann/trip").add("Hello. I am allergic to peanuts.", author="Ann")
    then = api("mark")["as_of"]
    rule = api("remember", text="Answer briefly", session="ann", pinned=True)
    profile = api("profile", prefix="ann")
    assert profile == library.profile(prefix="ann").to_dict()
    assert [(line["id"], line["text"], line["pinned"]) for line in profile["lines"]] == [
        (rule["id"], "Answer briefly", True),
        (said.id, "I am allergic to peanuts.", False),
    ]
    assert api("profile", as_of=then)["ids"] == api("profile", author="Ann")["ids"] == [said.id]
    assert api("profile", max_tokens=1)["lines"] == []
    asked = {"query": "Recommend a wine", "mode": "keyword"}
    assert api("context", **asked)["ids"] == []
    assert api("context", **asked, profile=True)["ids"] == profile["ids"]
    assert api("context", query="What do you know about me?")["text"] == profile["text"]


def test_a_sentence_is_extracted_pinned_corrected_and_reverted(api):
    said = api("messages/add", session="ann", text="Hello. I live in Denver.")["id"]
    assert "Quote it exactly" in api("memories/extract", 422, id=said, quote="I live in Rome.")
    memory = api("memories/extract", id=said, quote="I live in Denver.")
    assert memory["details"]["sources"] == [{"id": said, "quote": "I live in Denver."}]
    id = memory["id"]
    assert "no earlier text" in api("memories/revert", 409, id=id)
    assert api("memories/pin", id=id)["details"]["pinned"] is True
    api("memories/update", id=id, text="I live in Boulder.")
    assert texts(api("profile")["lines"]) == ["I live in Boulder."]
    assert api("memories/revert", id=id)["text"] == "I live in Denver."
    assert api("memories/unpin", id=id)["details"] == memory["details"]
    assert "no memory" in api("memories/pin", 404, id=said)


def test_many_memories_are_kept_together_and_an_older_one_becomes_history(api):
    june = {"text": "Lives in Denver", "key": "city", "at": "2025-06-01"}
    january = {"text": "Lives in Chicago", "key": "city", "at": "2025-01-01", "if_newer": True}
    assert "memories[1]" in api("remember_many", 422, memories=[june, {"text": " "}])
    assert api("records")["records"] == api("remember_many", memories=[])["memories"] == []
    saved = api("remember_many", memories=[june, january], session="ann", defer=True)["memories"]
    assert [(each["outcome"], each["text"], each["session"]) for each in saved] == [
        ("added", "Lives in Denver", "ann"),
        ("history", "Lives in Denver", "ann"),
    ]
    assert api("remember", **january, session="ann")["outcome"] == "unchanged"


def test_text_comes_back_exactly_and_a_key_makes_a_retry_safe(api):
    text = ' <b>"x"</b>\r\n\x00\u2028 北京 \U0001f95c %s \\ '
    first = api("messages/add", session="a b/%2F?", text=text, key="k", metadata={"n": [1.5]})
    assert api("messages/add", session="a b/%2F?", text=text, key="k") == first
    assert api("messages/list", session="a b/%2F?")["messages"] == [first]
    assert first["text"] == text


def test_what_is_deferred_is_embedded_in_the_background(api):
    api("messages/add_many", session="a", messages=[{"text": "one"}, {"text": "two"}], defer=True)
    wait_until(lambda: api("stats")["vectors"] == 2)


LISTINGS = {
    "records": ("records", {"kind": "message", "session": "a"}),
    "audit": ("entries", {}),
    "history": ("versions", {}),
    "messages/list": ("messages", {"session": "a"}),
    "tools/list": ("tool_calls", {"session": "a"}),
    "memories/list": ("memories", {}),
    "sessions/list": ("sessions", {"prefix": "many"}),
    "sessions/tree": ("children", {"prefix": "many"}),
    "sessions/with_memories": ("names", {"prefix": "many"}),
    "tokens/list": ("tokens", {"prefix": "many"}),
    "files/ls": ("paths", {"session": "a"}),
    "qa/list": ("answers", {"session": "a"}),
    "traces/list": ("steps", {"session": "a"}),
    "delegations/list": ("delegations", {"session": "a"}),
    "snapshots/list": ("snapshots", {"session": "a"}),
    "snapshots/read": ("messages", {"session": "a"}),
}


@pytest.mark.parametrize(
    "operation",
    [
        operation.path.removeprefix("/v1/")
        for group in GROUPS
        for operation in group.operations
        if "offset" in operation.arguments.model_fields
    ],
)
def test_following_next_offset_gives_everything_once(service, space, library, operation):
    api = service.client(service.token(space, rights="admin"))
    (name, arguments), chat = LISTINGS[operation], library.session("a")
    for number in range(6):
        call = {"id": f"call-{number}", "name": "search", "arguments": {}}
        chat.add(f"message {number}", role="assistant", tool_calls=[call])
        chat.files.write(f"{number}.md", "text")
        chat.qa.add("Why?", "Because.")
        chat.traces.add("search")
        chat.delegations.create("look")
        snapshot = chat.snapshots.save()
        library.remember(f"memory {number}", session=f"many/{number}")
        library.forget(library.remember("gone").id)
        api("tokens/create", prefix=f"many/{number}")
    if operation == "snapshots/read":
        arguments = {**arguments, "id": snapshot.id}
    if operation == "history":
        arguments = {"id": chat.files.get("0.md").id}
        for number in range(5):
            chat.files.write("0.md", f"text {number}")
    whole = api(operation, **arguments)
    assert (len(whole[name]), whole["next_offset"]) == (6, None)
    for limit, sizes in {3: [3, 3], 4: [4, 2], 6: [6]}.items():
        pages, offset = [], 0
        while offset is not None:
            page = api(operation, **arguments, limit=limit, offset=offset)
            pages, offset = [*pages, page[name]], page["next_offset"]
        assert [len(page) for page in pages] == sizes
        assert [item for page in pages for item in page] == whole[name]
    assert "limit" in api(operation, 422, **arguments, limit=1001)


def test_a_conversation_opens_at_its_end_or_around_a_message(api, library):
    said = library.session("a").add_many({"text": str(number)} for number in range(20))
    library.forget(said[2].id)
    page = api("messages/list", session="a", around=said[10].id, limit=5)
    assert texts(page["messages"]) == ["8", "9", "10", "11", "12"]
    assert (page["offset"], page["total"], page["next_offset"]) == (7, 19, 12)
    assert api("messages/list", session="a", around=said[1].id, limit=5)["offset"] == 0
    assert texts(api("messages/list", session="a", last=2)["messages"]) == ["18", "19"]
    assert "only one" in api("messages/list", 422, session="a", last=2, offset=1)
    api("messages/list", 404, session="a", around=said[2].id)


def test_the_tree_has_whole_segments_with_counts_now_and_then(api, library):
    library.sessions.set("a", title="Top")
    for name in ("a/x/1", "a/x/2", "a/y", "a-b", "B"):
        library.session(name).add("hello")
    then = library.mark().isoformat()
    library.remember("a fact", session="a/z")
    library.sessions.delete("B")

    def level(**arguments):
        fields = ("name", "is_session", "title", "children", "sessions", "messages", "memories")
        children = api("sessions/tree", **arguments)["children"]
        return [tuple(child[field] for field in fields) for child in children]

    assert level() == [("a", True, "Top", 3, 5, 3, 1), ("a-b", True, None, 0, 1, 1, 0)]
    assert level(prefix="a/", as_of=then) == [
        ("a/x", False, None, 2, 2, 2, 0),
        ("a/y", True, None, 0, 1, 1, 0),
    ]
    assert level(prefix="a/y") == []


def test_a_window_comes_in_each_providers_form(api, library):
    chat = library.session("a")
    chat.add_many([{"text": "Be brief.", "role": "system"}, {"text": "Hello"}])
    window = chat.window()
    assert api("messages/window", session="a") == window.to_dict()
    assert api("messages/window", session="a", format="openai")["messages"] == window.to_openai()
    sent = api("messages/window", session="a", format="anthropic")
    assert (sent["system"], sent["messages"]) == ("Be brief.", window.to_anthropic())


@pytest.mark.parametrize("prefix", [None, "alice"])
def test_an_export_restores(service, library, space, folder, store, prefix):
    populate(library, "alice", "hers")
    library.session("alice").add("longer than a block " * 15_000)
    library.erase(library.plan_erase(library.remember("gone", session="alice").id).token)
    export = service.client(service.token(space, prefix=prefix)).post("/v1/export").content
    store.import_(io.BytesIO(export), defer=True)
    assert store.records(limit=None) == library.records(limit=None)
    assert (b'"tombstones"' in export) == (prefix is None)


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("She ran (twice), and runs.", "running the marathon", ["ran", "runs"]),
        ("\U0001f95c Café NOIR", "cafe", ["Café"]),
        ("see src/http/server.py:12", "server.py", ["server.py"]),
        ("call parseHttpHeader()", "http header", ["parseHttpHeader"]),
        ("I like C++, not C.", "c++", ["C++"]),
        ("我们下周去北京开会", "北京", ["北京"]),
        ("nothing here", "(", []),
    ],
)
def test_matches_are_the_words_that_keywords_match(text, query, marked):
    assert [text[start:stop] for start, stop in matches(text, query)] == marked


@pytest.mark.parametrize("query", ["peanut", "peanust"])
def test_highlighting_marks_the_text_and_the_snippet(api, query):
    api("messages/add", session="a", text=f"{'filler ' * 100}\U0001f95c peanuts!")
    (hit,) = api("recall", query=query, highlight=True)["hits"]
    for text, spans in ((hit["text"], hit["matches"]), (hit["snippet"], hit["snippet_matches"])):
        assert [text[start:stop] for start, stop in spans] == ["peanuts"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b'{"query": "x", "prefx": "a"}', 422, "'prefx': There is no such argument"),
        (b'{"query": "x", "rerank": "false"}', 422, "'rerank': Input should be a valid boolean"),
        (b'{"query": "x", "k": 0}', 422, "from 1 to 1,000"),
        (b'{"query": "x", "prefix": ""}', 422, "prefix is blank"),
        (b'{"query": "x", "prefix": []}', 422, "empty list"),
        (b'{"query": "x", "as_of": "soon"}', 422, "not a time"),
        (b'{"query": "\\ud800"}', 422, "query"),
        (b'{"query": "x", "\\ud800": 1}', 422, "nicode"),
        (b'{"query": "x", "metadata": {"a": NaN}}', 422, "finite"),
        (b"", 422, "'query': Field required"),
        (b"[]", 422, "The body: Input should be a JSON object"),
        (b'{"query": ', 400, "not JSON"),
        (b'{"query": "\xff"}', 400, "body"),
        pytest.param(b"[" * 100_000, 400, "body", id="deep"),
        pytest.param(b'{"query": "x", "k": ' + b"9" * 5000 + b"}", 400, "body", id="long"),
    ],
)
def test_bad_input_gets_a_reason(api, body, status, words):
    answer = api.post("/v1/recall", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert words in answer.json()["error"]["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_reads_the_same_however_its_file_was_saved(api, encoding):
    body = '{\r\n "text": "café"\r\n}\r\n'.encode(encoding)
    answer = api.post("/v1/remember", content=body, headers={"Content-Type": "application/json"})
    assert answer.json()["text"] == "café"


def test_a_wrong_route_method_or_media_type_is_named(api):
    assert "no such route" in api("recal", 404)
    assert (api.get("/v1/stats").status_code, api.get("/v1/stats").headers["allow"]) == (
        405,
        "POST",
    )
    assert api.post("/v1/remember", data={"text": "a form"}).status_code == 415
    for media_type, status in {
        "application/jsonl": 415,
        "Application/JSON; charset=utf-8": 200,
    }.items():
        answer = api.post("/v1/stats", content=b"{}", headers={"Content-Type": media_type})
        assert answer.status_code == status


def test_an_argument_in_the_url_is_refused_and_not_passed_over(api):
    id = api("remember", text="kept")["id"]
    assert "JSON body" in api("forget?dry_run=true", 400, id=id)
    assert api("get", id=id)["text"] == "kept"


def test_a_flood_of_bad_values_makes_only_a_few_errors():
    flood = {str(number): number for number in range(1000)}
    for operation in (operation for group in GROUPS for operation in group.operations):
        model, values = operation.arguments, (flood, [0] * 1000, [flood] * 1000)
        bodies = [{name: value} for name in model.model_fields for value in values]
        for body in (flood, *bodies):
            # Beside an unknown name, since some arguments take any JSON.
            with pytest.raises(ValidationError) as raised:
                model.model_validate({**body, "unknown": 0})
            assert raised.value.error_count() < 10, (operation.path, next(iter(body)))


def test_a_list_is_refused_for_its_first_bad_item_or_its_length(api):
    assert api("recall", 422, query="x", tags=["a", 1, 2]) == (
        "'tags.1': Input should be a valid string. See /openapi.json."
    )
    for operation in ("messages/add_many", "snapshots/save"):
        assert "at most 10000" in api(operation, 422, session="a", messages=[{}] * 10_001)
    assert "at most 10000" in api("remember_many", 422, memories=[{"text": "x"}] * 10_001)


def test_an_offset_is_the_records_place_in_its_listing(api, library):
    dates = ["2024-01-02", "2024-01-01", "2024-01-02", "2024-01-03", "2024-01-02"]
    saved = library.remember_many([{"text": f"{n}", "at": at} for n, at in enumerate(dates)])
    library.session("other").add("newer")
    inactive = library.memories.deactivate(saved[3].id)
    for listed, options in [
        (library.records(), {}),
        (library.records(session="default"), {"session": "default"}),
        (library.memories.list(status="all"), {"kind": "memory", "expired": True}),
    ]:
        offsets = [api("offset", id=record.id, **options)["offset"] for record in listed]
        assert offsets == [*range(len(listed))]
    assert "There is no record" in api("offset", 404, id=inactive.id)
