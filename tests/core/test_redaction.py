"""What redaction removes from a text or a JSON value, and what it leaves."""

import json
import re
import string
from random import Random

import pytest

from harkback.core.redaction import Redactor
from harkback.core.redaction.redactor import RULES
from harkback.core.redaction.rules import secrets_in
from harkback.memory.access_tokens import Tokens
from harkback.storage import RecordRow
from tests.support.faults.redaction import fuzz_redaction
from tests.support.secrets import (
    BEGIN,
    BODY,
    CORE,
    KEY,
    PASSWORD_PLACES,
    PEM,
    random_password,
    unmarked,
)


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
        ("password:\n  {}\nuser: app", "k4M9tQ2Wx7"),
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
        *(("Use {}.", start + BODY) for start in ("dckr_pat_", "glrt-", "ntn_", "lsv2_pt_")),
        ("https://api.telegram.org/bot{}/getMe", f"123456789:AA{BODY}"),
        ("DB_PASSWORD={}", "ab12&cd34ef"),
        ("DB_PASSWORD={}", f"{KEY}&tail"),
        ("DB_PASSWORD={}", "$uperman1"),
        ("DB_PASSWORD={}", "$QRWZK@tV@n4xpGs"),
        ("DB_PASSWORD={}", "mD5kwTobRaxuLEpe"),
        ("password: {}", "k4M9$#tQ2&Wx7"),
        ("password: {}", "my_secret_password"),
        ("passphrase: {}\nport: 1", "correct horse battery staple"),
        ('{{"password": "{}"}}', 'a\\"b12'),
        ("WITH PASSWORD '{}';", "it''s-mine"),
        ("password: ${{DB_PASSWORD:-{}}}", "hunter22"),
        ("sshpass -p '{}' ssh host", "it'\\''s-mine"),
        ("DB_PASSWORD={}", "=ab12cd34"),
        ("Use {} as the admin password.", "hunter22"),
        ("token: {}", "VZyjsBEiAyQMMEju"),
        ("secret: {}", "tQ#Wxk&mbrzLp"),
        ("login with password {} please", "hunter22"),
        ("| password | {} |", "hunter22"),
        ('props.put("password", "{}");', "hunter22"),
        ('user.setPassword("{}");', "hunter22"),
        ("private_key: >-\n  {}\nport: 1", f"{BODY}\n  {BODY}"),
        ("token={} next", BODY * 200),
        ('{{"token": "{}"}}', BODY * 200),
        ("client-key-data: {}", BODY),
        ('{{"auth": "{}"}}', CORE + "=="),
        ("X-Api-Key: {}", CORE),
        ("Authorization: {}", BODY),
        ('headers["Authorization"] = "Token {}"', CORE),
        ("JSESSIONID={}", CORE.upper()),
        ("Cookie: _app={}; theme=dark", f"s%3A{CORE}.x"),
        ('document.cookie = "session={}; path=/"', "abc123"),
        ("https://a.example.com/b?sv=2024&sig={}&sp=r", f"{BODY}%3D"),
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
        "password = get_password()\npassword = getpass.getpass('Password: ')\npw = row[0]",
        'DB_PASSWORD=$DB_PASSWORD A_PASSWORD="${PASS}" B_PASSWORD=$(cat file) C_PASSWORD=%PASS%',
        "password: ${{ secrets.DB }}\npassword: '{{ vault_pw }}'\npassword: !Ref DbPassword",
        "connect(user=user, password=db_pass, token=token)\nlogin(name, password=candidate)",
        "password: SecretStr\npassword: Optional[str] = None\npassword: string;",
        "{password:e.password,user:t}; const user = { password: hashedPassword, token: newToken }",
        "    password: the user's password\n    api_key: key used to sign requests",
        "PASSWORD_FILE=/run/secrets/db PWD=/home/ana/app PASSWORD_MIN_LENGTH=12 bypass=always",
        "DB_PASSWORD=$PASS@db.internal:5432/app, password: sha256-hashed, password: base64Encoded",
        "--- PASS: TestLogin2Factor (0.01s)",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      key: password",
        "- name: A\n  value: verbose2\n- name: DB_PASSWORD\n- value: verbose3\n- name: API_KEY",
        "- name: LOG_LEVEL\n  value: verbose2",
        "docker login -u ana --password-stdin; docker run --name mongo -p 27017:27017 mongo",
        "mysql -u root -p app, or use --password to be asked, or ssh login -p 2222 host",
        "UPDATE users SET password = :password; ALTER ROLE app WITH PASSWORD NULL",
        'fields = ["username", "password", "email"]; form.get("password", "")',
        "Set-Cookie: theme=dark; Domain=accounts.example.com; SameSite=Lax",
        '{"session_id": "123e4567-e89b-12d3-a456-426614174000", "pad_token": "[PAD]"}',
        "The password is hashed. Your password is too short. Use a password manager.",
        "1Password - 1Password is one of them.",
    ],
)
def test_ordinary_text_and_code_are_left_alone(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_no_part_of_a_password_stays(place):
    random = Random(place)
    count = 500 if place in ("DB_PASSWORD={}", "password: {}") or "port" in place else 40
    for password in ["correcthorse", *(random_password(random) for _ in range(count))]:
        assert unmarked(Redactor().text(place.format(password))) == place.format("…"), password


def test_a_json_string_may_hold_any_sign_however_often_it_is_escaped():
    random = Random(1)
    for _ in range(200):
        text, expected = (
            {"password": p} for p in (random_password(random, string.punctuation), "…")
        )
        for _ in range(3):
            text, expected = (json.dumps(each, ensure_ascii=False) for each in (text, expected))
            assert unmarked(Redactor().text(text)) == expected


@pytest.mark.sqlite_only
def test_a_token_of_the_http_service_goes(store):
    _, secret = Tokens(store).create()
    assert Redactor().text(f"Try {secret}.") == "Try [redacted token]."


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        (lambda x: {"db": {"password": x}}, "$k4M9#tQ2&Wx7"),
        (lambda x: {"password": x, "max_token": 123456789012}, 482913),
        (lambda x: {"api_key": [x]}, CORE),
        (lambda x: [{"value": x, "name": "DB_PASSWORD"}, {"name": "A", "value": "b2"}], "horse"),
        (lambda x: {"Cookie": f"theme=dark; sid={x}"}, CORE),
        (lambda x: {"Authorization": f"Basic {x}"}, CORE),
        (lambda x: {"command": ["docker", "login", "-p", x, "example.com"]}, "hunter22"),
    ],
)
def test_a_secret_is_known_by_its_place_in_a_json_value(shape, secret):
    redactor = Redactor()
    cleaned = redactor.value(shape(secret))
    assert unmarked(json.dumps(cleaned)) == json.dumps(shape("…"), ensure_ascii=False)
    assert (redactor.value(cleaned), redactor.count) == (cleaned, 1)


def test_no_pattern_reads_without_a_bound():
    def most_repeats(node):
        if isinstance(node, tuple) and str(node[0]).endswith("_REPEAT"):
            yield node[1][1]
        if isinstance(node, tuple | list | re._parser.SubPattern):
            for child in node:
                yield from most_repeats(child)

    for rule in RULES:
        assert max(most_repeats(re._parser.parse(rule.pattern)), default=0) <= 20_000, rule.pattern


@pytest.mark.parametrize("links", [3, 4, 5, 50, 400])
def test_a_chain_in_which_each_marker_reveals_a_secret_goes_in_a_few_passes(links, monkeypatch):
    passes = []
    monkeypatch.setattr(
        "harkback.core.redaction.redactor.secrets_in",
        lambda *given: passes.append(1) or secrets_in(*given),
    )
    # Each quotation reads as a phrase until the next one has gone.
    once = Redactor().text("Run " * 9000 + '"MYSQL_PWD= ' * links + '"MYSQL_PWD=hunter22')
    assert len(passes) <= 8
    assert once.startswith("Run Run")
    assert "hunter22" not in once
    assert Redactor().text(once) == once


@pytest.mark.parametrize("piece", ['pw="a ', "://a:", f"{BEGIN} ", "key\\"])
def test_a_long_row_of_near_misses_is_read_in_linear_time(piece):
    near_misses = piece * (60_000 // len(piece))
    assert Redactor().text(f"{near_misses}\n. {KEY}").endswith("\n. [redacted API key]")


def test_a_string_of_any_length_goes_whole():
    redacted = Redactor().text(f'DB_PASSWORD="{"k4M9 " * 5000}" and more')
    assert redacted == 'DB_PASSWORD="[redacted secret]" and more'


def test_a_word_of_any_length_goes_whole():
    assert Redactor().text(f"token={BODY * 1000} next") == "token=[redacted secret] next"


def test_copies_of_many_fields_secrets_go_as_whole_words():
    secrets = [f"{CORE}{number}" for number in range(300)] + ["hunter22", "hunter22-b", BODY * 9]
    text = " ".join([*secrets[-4:], "xhunter22", "hunter222", f"({secrets[0]})"])
    fields = {"users": [{"password": secret} for secret in secrets]}
    row = RecordRow(session="a", kind="trace", text=text, at=0, details=fields)
    Redactor().row(row)
    assert unmarked(row.text) == ("… … … … xhunter22 hunter222 (…)")


def test_scrambled_text_is_redacted_once_and_for_all():
    assert fuzz_redaction(seed=1, texts=400, pumps=0)["secrets redacted"] > 800
