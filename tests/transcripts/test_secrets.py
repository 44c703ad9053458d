"""Every secret here is made up, and put together so that no scanner takes this file for a leak."""

import json

import pytest

from harkback import Store, import_transcripts
from harkback.core.redaction import Redactor
from tests.support import WordEmbedder
from tests.support.stores import call, exported, fill, left_on_disk
from tests.support.transcripts import ClaudeLog, in_every_format, jsonl

pytestmark = pytest.mark.sqlite_only

CORE = "Zq7Wv3Kx9Tb5Rm2N"
BODY = CORE * 3
KEY = f"sk-ant-api03-{BODY}"
BEGIN, END = (f"-----{word} OPENSSH PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))
PEM = f"{BEGIN}\n{BODY}\n{BODY}==\n{END}"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(("Use {}.", start + BODY) for start in ("sk-", "sk-proj-", "ghp_", "github_pat_", "hf_")),
        *(("({})", start + BODY) for start in ("xoxb-1-", "AIza", "sk_live_", "glpat-", "npm_")),
        ("id {},", "AKIA" + CORE.upper()),
        ("one\\n{}\\ntwo", KEY),
        ("jwt {}", f"eyJ{CORE}.eyJ{CORE}.{CORE}"),
        ("key:\n{}\nthanks", PEM),
        ('"{}"', json.dumps(PEM)[1:-1]),
        ("{}\nand so on", f"{BEGIN}\n  2→{BODY}\n  3→{BODY}"),
        ("postgres://app:{}@db/app", "hunter2!"),
        ("-H 'Authorization: Bearer {}'", CORE),
        ("Authorization: Basic {}", CORE + "=="),
        ("export AWS_SECRET_ACCESS_KEY={}\n", f"{CORE}/{CORE}+x"),
        ("DB_PASSWORD={}", "swordfish"),
        ('{{"password": "{}"}}', "swordfish"),
        ('{{\\"apiKey\\": \\"{}\\"}}', CORE),
        ("?token={}&page=2", CORE),
        ("mysql --password {} app", "hunter22"),
        ("mysql -u root -h db.internal -p{} app", "hunter22"),
        ("curl -s \\\n  -u admin:{} https://example.com", "hunter22"),
        ("Server=db;Pwd={};Pooling=true", "hunter22"),
        ("<password>{}</password>", "swordfish"),
        ("**Password:** {}", "hunter22"),
        ("My password is {}.", "hunter22"),
        ('password = "{}"', "correct horse battery staple"),
        ("\x1b[32m{}\x1b[0m", KEY),
        ("next=%2F%3Fk%3D{}", KEY),
        ("Use {}.", "sk-" + "abcdefghijklm" * 2),
        ("AZURE_OPENAI_KEY={}", BODY),
        ("SECRET_KEY_BASE={}", BODY),
        ("VAULT_TOKEN={}", f"hvs.{BODY}"),
        ('os.environ["API_KEY"] = "{}"', CORE),
        ('api_key: str = "{}"', CORE),
        ("https://example.com/?key={}&q=1", BODY),
        ("git clone https://{}@example.com/a", BODY),
        ("The API key is {}.", BODY),
    ],
)
def test_a_secret_goes_and_what_is_around_it_stays(template, secret):
    redactor = Redactor()
    cleaned = redactor.text(template.format(secret))
    marker = cleaned[cleaned.index("[redacted ") :].partition("]")[0] + "]"
    assert cleaned == template.format(marker)
    assert (redactor.text(cleaned), redactor.count) == (cleaned, 1)


@pytest.mark.parametrize(
    "text",
    [
        "pip install sk-learn-pipeline-helpers-extra, then ask-me-anything-about-2024-plans",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 of 123e4567-e89b-12d3-a456-426614174000",
        "max_tokens=1000000000000, token = tokenizer.next_token2(text), password: str",
        'api_key = os.environ["OPENAI_API_KEY"]; password = request.form.password2',
        'API_KEY=your-api-key-here-123 TOKEN=${CI_TOKEN_2024} password="<password>"',
        "I forgot my password: please help. The bearer instruments-and-bonds matured.",
        "https://example.com:8080/a@b and postgres://user:password@localhost or ftp://me:pass@host",
        "git switch sk-1234-fix-the-login-page, as Bearer authentication-with-oauth2 says",
        "password = hashed_password_v2; token = base64UrlEncodedToken",
        """{password: "required", first_pass: "true"} print("password: "+typed+"!")""",
        """{"password": "Enter a new one", "old_password": "type your password"}""",
        "Forgot password: https://example.com/reset2 or http://localhost:3000?to=me@example.com",
        "The password is base64-encoded, and the password is incorrect. The secret is patience.",
        "CACHE_KEY=user-profile-settings-v2 docker run --name mysql -p3306:3306 mysql",
        f"A key starts with {BEGIN} and is secret.",
    ],
)
def test_ordinary_text_and_code_are_left_alone(text):
    assert Redactor().text(text) == text


@pytest.fixture
def embedder():
    return WordEmbedder()


def assert_nowhere(location, embedder):
    assert left_on_disk(location, CORE, CORE.lower()) == []
    assert embedder.embedded
    assert CORE not in "".join(embedder.embedded)


def test_secrets_in_a_transcript_reach_neither_disk_nor_embedder(location, tmp_path, embedder):
    log = ClaudeLog()
    log.exchange(f"My key is {KEY}", f"Saved:\n{PEM}")
    log.call("c", command=f"curl -u {KEY}", env={"password": CORE}, files=[{"content": PEM}])
    log.result("c", f"TOKEN={CORE}", toolUseResult={"agentId": "a", "prompt": f"Try {KEY}"})
    log.records.append({"type": "ai-title", "aiTitle": f"About {KEY}", "sessionId": "s1"})
    (chats := tmp_path / "chats").mkdir()
    (chats / "log").write_text(log.text())
    with Store(location, embedder=embedder) as store:
        assert import_transcripts(store, chats).redacted == 7
        again = import_transcripts(store, chats)
        assert (again.updated, again.redacted) == (0, 0)
        for name, values in in_every_format(f"Is {KEY} valid?", PEM).items():
            (chats / name).write_text(jsonl(values).replace('"s1"', '"s2"'))
        (chats / "note.md").write_text(f"# {KEY}\n\n{PEM}")
        assert import_transcripts(store, chats).errors == []
        assert_nowhere(location, embedder)


def test_redaction_can_be_turned_off(store, load):
    assert load([{"role": "user", "content": KEY}], redact=False).redacted == 0
    assert store.records()[0].text == KEY


def test_a_redacting_store_cleans_every_kind_of_record(location, embedder):
    with Store(location, embedder=embedder, redact=True) as store:
        chat = store.session("s")
        first = chat.add(f"Use {KEY}", key="1", tags=KEY, metadata={"secret": CORE})
        assert first.text == "Use [redacted API key]"
        assert chat.add(f"Use {KEY}", key="1") == first
        chat.add(role="assistant", tool_calls=[call("c", key=PEM)])
        chat.tools.finish("c", KEY)
        memory = store.remember(f"The key is {KEY}", title=KEY)
        assert store.remember(f"The key is {KEY}").outcome == "unchanged"
        store.memories.update(memory.id, text=f"Now {PEM}")
        chat.files.write("env", f"A={KEY} here")
        chat.files.edit("env", "here", KEY)
        chat.qa.add(f"Is {KEY} right?", KEY, context=PEM)
        chat.traces.add("login", parameters={"api_key": CORE}, result=[KEY])
        chat.delegations.complete(chat.delegations.create(f"Try {KEY}").id, PEM)
        chat.snapshots.compact(f"We set {KEY}", keep=1)
        store.sessions.set("s", title=KEY, project=KEY, metadata={"password": CORE}, chat_id="c")
        assert store.sessions.rename("s", f"On {KEY}").title == "On [redacted API key]"
        assert store.check().ok
        assert_nowhere(location, embedder)


def test_a_store_redacts_only_when_asked_and_an_export_restores_as_it_was(store, load, tmp_path):
    fill(store).add(KEY)
    (path := tmp_path / "export").write_text(exported(store))
    for redact in (False, True):
        with Store(tmp_path / str(redact), embedder=WordEmbedder(), redact=redact) as other:
            assert import_transcripts(other, path).added == 14
            assert (KEY in exported(other)) != redact


@pytest.mark.parametrize("password", ["correcthorse", "hunter2 and (more)"])
def test_a_secret_known_only_by_its_field_leaves_no_copy_in_the_text(store, tmp_path, password):
    def write(to):
        to.session("s").traces.add("login", parameters={"user": "al", "password": password})

    write(store)
    (path := tmp_path / "export").write_text(exported(store))
    for name, fill_in in {"direct": write, "read": lambda to: import_transcripts(to, path)}.items():
        with Store(tmp_path / name, embedder=WordEmbedder(), redact=True) as careful:
            fill_in(careful)
            (step,) = careful.records()
            assert step.text.endswith("user = al password = [redacted secret]")
            assert password not in exported(careful)
            assert careful.check().ok


def test_a_word_that_only_contains_such_a_secret_stays(folder):
    with Store(folder, embedder=WordEmbedder(), redact=True) as store:
        fields = {"password": "horse", "pwd": "in"}
        message = store.session("s").add("Ride horseback in, then type horse.", metadata=fields)
        assert message.text == "Ride horseback in, then type [redacted secret]."
