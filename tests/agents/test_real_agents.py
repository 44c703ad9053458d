"""Each real agent, connected by `connect`: what its model is sent, and what the store keeps."""

import json
import shutil

import pytest

from harkback import Store, project_prefix
from tests.agents.real_agents import AGENTS
from tests.agents.scripted_model import scripted_model
from tests.support import WordEmbedder, texts
from tests.support.projects import PATIENT, command, home, project
from tests.support.secrets import BODY

__all__ = ["home", "project"]

pytestmark = pytest.mark.agents

FACT = "The payment gateway bans a client after three failed calls."
PREFERENCE = "Prefers short commit messages."
PROMPT = "When does the payment gateway ban us?"
REPLY = "So I keep the limit where it is."


@pytest.fixture(params=AGENTS)
def agent(request, project):
    if not shutil.which((kind := AGENTS[request.param]).program):
        pytest.skip(f"{kind.program} is not on PATH.")
    (project / "retry.py").write_text("LIMIT = 3\n")
    with scripted_model() as model:
        yield kind(model, project)


def test_an_agent_is_briefed_reminded_and_captured(agent, project, folder):
    prefix = project_prefix(project)
    with Store(folder) as store:
        store.session(f"{prefix}/other").add(FACT)
        store.remember(PREFERENCE, session="personal", type="preference")
    command("connect", agent.name, "--store", folder, *PATIENT)
    agent.approve()

    sent = agent.ask(
        f"{PROMPT} <private>Dana told me.</private> Use API_KEY=sk_live_{BODY}",
        agent.call_to_read(project / "retry.py"),
        agent.call_of_ours("remember", text="Retries are capped."),
        REPLY,
    )

    assert sent[0].count("Quoted records of the past") == 2  # The briefing, and then recall.
    assert PREFERENCE in sent[0]
    assert FACT in sent[0].rpartition("Quoted records of the past")[2]
    with Store(folder) as store:
        (chat,) = store.sessions.list(prefix=f"{prefix}/{agent.name}")
        messages = store.session(chat.name).messages()
        assert [message.role for message in messages] == ["user", "assistant", "tool", "assistant"]
        assert messages[0].text == f"{PROMPT} [private] Use API_KEY=[redacted API key]"
        assert ("LIMIT = 3" in messages[2].text, messages[3].text) == (True, REPLY)
        assert texts(store.memories.list(prefix=prefix)) == ["Retries are capped."]
        assert REPLY in texts(store.recall("why this limit?", prefix=prefix, file="retry.py"))
    again = json.loads(command("import", "--discover", "--store", folder, "--json").stdout)
    assert (again["added"], again["present"], again["errors"] + again["skipped"]) == (0, 4, [])
    findings = json.loads(command("doctor", "--json").stdout)["findings"]
    doubts = [one for one in findings if one["about"] == agent.name and one["status"] != "ok"]
    assert [one["message"] for one in doubts] == []


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_codex_names_its_project_to_a_server_in_the_root_folder(agent, project, folder):
    Store(folder, embedder=WordEmbedder()).close()
    command("connect", "codex", "--user", "--store", folder, *PATIENT)
    settings = agent.home / ".codex/config.toml"
    settings.write_text(f'{settings.read_text()}cwd = "/"\n')  # As its desktop app starts one.

    agent.ask("Hello", agent.call_of_ours("remember", text="Retries are capped."), REPLY)

    with Store(folder) as store:  # Its hooks await approval, so the chat is not captured.
        assert [record.session for record in store.records()] == [project_prefix(project)]
    assert "await approval" in command("doctor").stdout
