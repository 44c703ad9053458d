"""Rules for the passwords that programs take by a short flag, by position or on their input."""

import re

from harkback.core.redaction import names
from harkback.core.redaction.reading import QUOTE, Value
from harkback.core.redaction.rules import Rule, value_if
from harkback.core.redaction.values import is_describing

# The rest of one command, over continued lines.
ARGUMENTS = r"(?:\\{1,2}\r?\n|(?! [|&]|; ).){0,300}?(?<=\s)"
_PIPED = r"(?=\S{1,200} ?\|[^|\n]{0,200}?"


def is_argument(value: Value) -> bool:
    """Rule out the next flag, and the next word of a sentence about a flag."""
    return value.is_quoted or not (value.text[0] == "-" or is_describing(value.text))


def is_password(_: re.Match[str], value: Value) -> bool:
    return is_argument(value) and names.is_credential("password", value.as_string())


def password_after(hints: str, pattern: str) -> Rule:
    return Rule("password", hints, pattern, value_if(is_password))


def _command(programs: str, flag: str) -> Rule:
    starts = "|".join(
        rf"{name}(?<![A-Za-z]{name})|{name}(?<=\\n{name})" for name in programs.split()
    )
    return password_after(programs, rf"(?:{starts})[\w-]{{0,9}} {ARGUMENTS}{flag}")


RULES = (
    _command("curl", rf"""(?:-[uU]|--(?:proxy-)?user)[ =]?{QUOTE}?[^\s:"']{{1,99}}:"""),
    # A command that names a database's container publishes its port with -p.
    _command("mysql mariadb 7z unrar", r"-p(?![\d:]{1,20}\s|\s)"),
    _command("login mongo twine", r"-p[ =](?![\d.]{1,15}:\d|\d{1,5}\s)"),
    password_after("login", rf"(?:docker|podman) login {ARGUMENTS}-p(?![\s=])"),
    _command("sshpass", "-p ?"),
    _command("ssh-keygen", "-[NP] "),
    _command("redis-cli valkey-cli", "(?:-a|(?i:auth)) "),
    _command("sqlcmd bcp mosquitto_ zip unzip ipmitool", "-P "),
    _command("ldap", "-w "),
    _command("smbclient", rf"-U {QUOTE}?[\w.\\/-]{{1,99}}%"),
    _command("openssl", rf"(?:{QUOTE}?pass:|-k )"),
    _command("htpasswd", r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} (?:\S{0,99}[./]\S{0,99} )?[\w-]{1,99} "),
    _command("mysqladmin", "password "),
    _command("rabbitmqctl", r"(?:add_user|change_password) \S{1,99} "),
    password_after("/add", r"net user \S{1,99} (?=\S{1,200} /add)"),
    password_after("secret", rf"gh secret set {ARGUMENTS}(?:-b|--body)[ =]"),
    password_after("securestring", r"(?i)ConvertTo-SecureString (?:-String )?"),
    password_after(
        "-stdin sudo --with-token",
        rf"(?:echo|printf)(?: -n| '%s')? {_PIPED}(?:--password-stdin|--with-token|sudo -S))",
    ),
    password_after("chpasswd", rf"echo {QUOTE}?[\w-]{{1,40}}:{_PIPED}chpasswd)"),
)
