"""`infer=True`, with a scripted language model and without any."""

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
