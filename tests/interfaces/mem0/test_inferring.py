"""`infer=True`, with a scripted language model and without any."""

import json

import pytest

from harkback import ModelError
from harkback.interfaces.mem0 import Memory
from tests.support.learning import extractor, shown
from tests.support.mem0 import changes, texts


@pytest.fixture
def learner(store):
    return Memory(store, llm=extractor)


def test_without_an_llm_the_messages_are_kept_and_it_says_so_once(memory, caplog):
    memory.add("I live in Leeds", user_id="alice", infer=False)
    assert not caplog.records
    for text in ("I work at Acme", "I moved to Porto"):
        assert texts(memory.add(text, user_id="alice")) == [text]
    assert ["No LLM was given" in message for message in caplog.messages] == [True]


def test_facts_are_added_then_updated(learner, caplog):
    chat = [
        {"role": "system", "content": "I work at Nowhere"},
        {"role": "user", "content": "I live in Leeds"},
        {"role": "assistant", "content": "I work at Nowhere"},
    ]
    (added,) = learner.add(chat, user_id="alice", metadata={"app": "web"})["results"]
    id = added["id"]
    assert added == {"id": id, "memory": "Lives in Leeds", "event": "ADD"}
    assert learner.get(id)["metadata"] == {"app": "web"}
    assert learner.add("As I said, I live in Leeds", user_id="alice") == {"results": []}
    assert learner.add("I moved to Porto", user_id="alice")["results"] == [
        {
            "id": id,
            "memory": "Lives in Porto",
            "event": "UPDATE",
            "previous_memory": "Lives in Leeds",
        }
    ]
    found = learner.search("where do I live", user_id="alice")
    assert texts(found) == texts(learner.get_all(user_id="alice")) == ["Lives in Porto"]
    learner.delete(id)
    assert changes(learner.history(id)) == [
        ("ADD", None, "Lives in Leeds"),
        ("UPDATE", "Lives in Leeds", "Lives in Porto"),
        ("DELETE", "Lives in Porto", None),
    ]
    assert learner.add("Nice weather today", user_id="alice") == {"results": []}
    assert learner.add([], user_id="bob") == {"results": []}
    assert not caplog.records


def test_the_model_sees_and_changes_one_scope_only(store):
    requests = []
    memory = Memory(store, llm=lambda request: requests.append(request) or extractor(request))
    scopes = {
        "Leeds": {"user_id": "a", "agent_id": "b", "run_id": "c"},
        "Porto": {"user_id": "a", "agent_id": "b"},
        "Turin": {"user_id": "a/b"},
        "Ghent": {"user_id": "a"},
        "Quito": {"agent_id": "a"},
    }
    for city, ids in scopes.items():
        assert [e["event"] for e in memory.add(f"I live in {city}", **ids)["results"]] == ["ADD"]
        assert shown(requests[-1]) == {
            "known": [],
            "messages": [{"message": 1, "text": f"I live in {city}"}],
        }
    memory.delete_all(agent_id="b")
    assert texts(memory.get_all(user_id="a")) == ["Lives in Ghent"]
    left = {record.text.split()[-1] for record in store.records()}
    assert left == {"Turin", "Ghent", "Quito"}


def test_a_fact_takes_its_messages_expiry_and_can_still_be_replaced(learner):
    (added,) = learner.add("I live in Leeds", user_id="a", expiration_date="2999-01-01")["results"]
    assert learner.get(added["id"])["expiration_date"] == "2999-01-01"
    assert learner.add("I moved to Porto", user_id="a")["results"][0]["event"] == "UPDATE"
    assert "expiration_date" not in learner.get(added["id"])
    assert [event["event"] for event in learner.history(added["id"])] == ["ADD", "UPDATE"]


def test_when_the_model_fails_the_next_call_reads_its_messages(store, learner):
    def broken(request):
        raise ConnectionError("down")

    with pytest.raises(ModelError):
        Memory(store, llm=broken).add("I live in Leeds", user_id="alice")
    assert texts(learner.add("I work at Acme", user_id="alice")) == [
        "Lives in Leeds",
        "Works at Acme",
    ]


def test_an_unusable_reply_and_an_ignored_prompt_are_reported(store, caplog):
    memory = Memory(store, llm=lambda request: "No idea")
    assert memory.add("I live in Leeds", user_id="a", prompt="Only food") == {"results": []}
    assert "prompt is ignored" in caplog.text
    assert "not JSON" in caplog.text


def learned(learner, text, **options):
    """Add a text for Alice, and return the one event."""
    (event,) = learner.add(text, user_id="alice", **options)["results"]
    return event


def listed(learner):
    return texts(learner.get_all(user_id="alice"))


@pytest.mark.parametrize(
    "change",
    [{"metadata": {"v": 1}}, {"expiration_date": "2999-01-01"}, {"expiration_date": "2001-01-01"}],
    ids=str,
)
def test_a_fact_can_still_be_replaced_after_an_update_that_keeps_its_text(store, learner, change):
    id = learned(learner, "I live in Leeds")["id"]
    learner.update(id, **change)
    learner.update(id, metadata={"w": 2})
    event = learned(learner, "I moved to Porto")
    assert (event["id"], event["event"]) == (id, "UPDATE")
    assert listed(learner) == ["Lives in Porto"]
    learner.delete_all(user_id="alice")
    store.restore(prefix="mem0/alice")
    assert listed(learner) == ["Lives in Porto"]


def test_an_edited_text_stays_and_later_statements_go_beside_it(learner):
    edited = learned(learner, "I live in Leeds")["id"]
    learner.update(edited, "Lives in York")
    assert learner.add("I live in York", user_id="alice") == {"results": []}
    beside = learned(learner, "I moved to Porto")
    assert beside["event"] == "ADD"
    assert listed(learner) == ["Lives in Porto", "Lives in York"]
    learner.update(beside["id"], "Lives in Porto, Portugal")
    third = learned(learner, "I moved to Turin")["id"]
    learner.delete(edited)
    assert learned(learner, "I moved to Ghent")["id"] == third
    assert listed(learner) == ["Lives in Ghent", "Lives in Porto, Portugal"]


def test_a_reverted_fact_stays_too(store, learner):
    learned(learner, "I live in Leeds")
    learned(learner, "I moved to Porto")
    store.memories.revert(store.memories.list()[0].id)
    assert learned(learner, "I moved to Turin")["event"] == "ADD"
    assert listed(learner) == ["Lives in Leeds", "Lives in Turin"]


def test_a_fact_that_is_not_kept_is_reported(store, learner, caplog):
    def inventor(request):
        (fact,) = json.loads(extractor(request))["facts"]
        return json.dumps({"facts": [fact | {"quote": "I own a yacht"}]})

    assert Memory(store, llm=inventor).add("I work at Acme", user_id="alice") == {"results": []}
    learned(learner, "I live in Leeds")
    assert learner.add("I live in York", user_id="alice", timestamp=10**9) == {"results": []}
    refused, earlier = caplog.messages
    assert "'Works at Acme' is not kept. Its quotation" in refused
    assert "'Lives in York' is kept only as history" in earlier


@pytest.mark.parametrize("everything", [False, True])
def test_a_deleted_memorys_id_is_never_used_again(learner, everything):
    id = learned(learner, "I live in Leeds")["id"]
    learner.delete_all(user_id="alice") if everything else learner.delete(id)
    history = learner.history(id)
    new = learned(learner, "I moved to Porto")["id"]
    assert learner.get(id) is None
    assert learner.history(id) == history
    assert changes(history) == [("ADD", None, "Lives in Leeds"), ("DELETE", "Lives in Leeds", None)]
    assert changes(learner.history(new)) == [("ADD", None, "Lives in Porto")]


def test_a_repeat_changes_nothing_and_a_replacement_keeps_only_created_at(learner):
    jan, feb, mar = (f"2025-0{month}-01T00:00:00+00:00" for month in (1, 2, 3))
    id = learned(learner, "I live in Leeds", timestamp=jan, metadata={"app": "web", "n": 1})["id"]
    learner.update(id, metadata={"v": 1}, expiration_date="2999-01-01")
    before = learner.get(id), learner.history(id)
    repeat = learner.add("I live in Leeds", user_id="alice", timestamp=feb, metadata={"app": "ios"})
    assert repeat == {"results": []}
    assert (learner.get(id), learner.history(id)) == before
    learned(learner, "I moved to Porto", timestamp=mar, metadata={"app": "tv"})
    item = learner.get(id)
    assert (item["created_at"], item["updated_at"], item["metadata"]) == (jan, mar, {"app": "tv"})
    assert len(learner.get_all(user_id="alice", filters={"created_at": jan})["results"]) == 1


def test_a_repeat_in_other_words_is_an_update(store, learner):
    id = learned(learner, "I live in Leeds", metadata={"app": "web"})["id"]
    other = Memory(store, llm=lambda request: extractor(request).replace("Lives", "Is living"))
    event = learned(other, "I live in Leeds")
    assert (event["memory"], event["previous_memory"]) == ("Is living in Leeds", "Lives in Leeds")
    item = learner.get(id)
    assert item["metadata"] == {"app": "web"}
    assert item["created_at"] < item["updated_at"] == learner.history(id)[1]["updated_at"]


def test_a_repeat_brings_back_an_expired_fact_and_may_lengthen_its_life(learner):
    id = learned(learner, "I live in Leeds", metadata={"app": "web"})["id"]
    learner.update(id, expiration_date="2001-01-01")
    assert learned(learner, "I live in Leeds", expiration_date="2999-01-01")["event"] == "UPDATE"
    assert listed(learner) == ["Lives in Leeds"]
    assert learner.get(id)["expiration_date"] == "2999-01-01"
    assert learned(learner, "I live in Leeds")["event"] == "UPDATE"
    assert "expiration_date" not in learner.get(id)
    assert learner.get(id)["metadata"] == {"app": "web"}
    assert len(learner.history(id)) == 4


def test_a_deleted_facts_message_stays_until_delete_all(store, learner):
    learner.delete(learned(learner, "I'm allergic to nuts")["id"])

    def context(**options):
        return str(store.context("allergic to nuts", prefix="mem0/alice", **options))

    assert "nuts" in context()
    assert "nuts" not in context(kind="memory")
    learner.delete_all(user_id="alice")
    assert "nuts" not in context()


def test_learn_has_its_usual_rules_for_messages_that_are_not_the_adapters(store):
    chat = store.session(name := "mem0/alice/-/-")
    chat.add("I live in Leeds")
    (fact,) = store.learn(prefix=name, llm=extractor).facts
    store.memories.update(fact.id, metadata={"v": 1})
    chat.add("I moved to Porto")
    assert [r.text for r in store.learn(prefix=name, llm=extractor).refused] == ["Lives in Porto"]


def test_a_role_that_the_model_is_not_shown_is_reported(learner, caplog):
    chat = [{"role": role, "content": "I live in Leeds"} for role in ("human", "tool")]
    assert learner.add(chat, user_id="alice") == {"results": []}
    assert ["'human'" in message for message in caplog.messages] == [True]
