"""The files that a shell command or a patch reads or changes, as far as its text shows.

One lenient reading serves POSIX shells, PowerShell and cmd, since a call seldom says which ran it.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from harkback.core.touched.paths import joined, name_of
from harkback.indexes.text.patterns import lazy_re

_PATCHED = lazy_re(
    r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *+(.*\S)",
    re.MULTILINE,
)
_DIFFED = lazy_re(r"^--- (?:a/)?([^\t\r\n]++).*\n\+\+\+ (?:b/)?([^\t\r\n]+)", re.MULTILINE)
# A backslash escapes only these, so that it can also separate the folders of a Windows path.
_ESCAPE = r"""\\[ '"()\[\]&;$]"""
_QUOTED = r"""'[^']*+'|"(?:\\.|[^"\\])*+\""""
_TOKEN = lazy_re(
    r"(?P<skipped>\\\r?\n|#[^\n]*|\d?>&[\d-])"
    r"|(?P<operator><<<|<<-?|[\d&]?>>?|<|[;&|()\n])"
    rf"|(?:{_ESCAPE}|{_QUOTED}|(?!\\\r?\n)[^\s;&|()<>])++",
    re.DOTALL,
)
_QUOTING = lazy_re(f"{_ESCAPE}|{_QUOTED}", re.DOTALL)
_PREAMBLE = lazy_re(r"sudo|env|time|command|if|then|else|do|\{|\w+=.*", re.DOTALL)
_SCRIPT_FLAG = lazy_re(r"-[a-z]*c|-command|/c", re.IGNORECASE)
_MAX_NESTING = 4
# Without a bound, a long row of `cd` would take quadratic time.
_LONGEST_PATH = 1000

_SHELLS = {"sh", "bash", "zsh", "dash", "fish", "powershell", "pwsh", "cmd"}
_CHANGE_FOLDER = {"cd", "pushd", "set-location"}
_PATCHERS = {"apply_patch", "applypatch", "patch", "git apply"}
_TAKE_FILES = {
    *("cat", "tac", "nl", "head", "tail", "less", "more", "bat", "diff", "type", "get-content"),
    *("gc", "tee", "touch", "rm", "mv", "cp", "del", "set-content", "add-content", "out-file"),
    *("remove-item", "move-item", "copy-item"),
    *("git mv", "git rm", "git restore", "git diff", "git blame"),
}
_TAKE_A_SCRIPT_FIRST = {"sed", "awk", "jq", "perl"}


def patched_files(patch: str, folder: str) -> Iterator[str]:
    """Yield the files of a patch in the format of `apply_patch`, or of a unified diff."""
    paths = _PATCHED.findall(patch) or [path for pair in _DIFFED.findall(patch) for path in pair]
    return (joined(folder, path) for path in paths)


def script_files(script: str, folder: str, depth: int = 0) -> Iterator[str]:
    outer: list[str] = []
    for words, redirected, text, end in _commands(script):
        yield from (joined(folder, path) for path in redirected)
        yield from command_files(words, folder, depth, text)
        is_move = len(words) > 1 and words[0].lower() in _CHANGE_FOLDER
        if is_move and len(folder) + len(words[-1]) < _LONGEST_PATH:
            folder = joined(folder, words[-1])
        if end == "(":
            outer.append(folder)
        elif end == ")" and outer:
            folder = outer.pop()


def command_files(words: list[str], folder: str, depth: int = 0, text: str = "") -> Iterator[str]:
    """Yield the files of one command, which is given `text` as its input."""
    program, *arguments = [*dropwhile(_PREAMBLE.fullmatch, words)] or [""]
    program = name_of(program.replace("\\", "/")).lower().removesuffix(".exe")
    if program == "git" and arguments:
        program = f"git {arguments.pop(0)}"
    if program in _SHELLS and depth < _MAX_NESTING:
        script = [*dropwhile(lambda word: not _SCRIPT_FLAG.fullmatch(word), arguments)][1:]
        yield from script_files(" ".join(script) or text, folder, depth + 1)
    elif program in _PATCHERS:
        yield from patched_files("\n".join([*arguments, text]), folder)
    else:
        yield from (joined(folder, path) for path in _operands(program, arguments))


def _operands(program: str, arguments: list[str]) -> list[str]:
    operands = [word for word in arguments if word and not (word[0] == "-" or word.isdigit())]
    if program in _TAKE_FILES:
        values = {word for flag, word in pairwise(arguments) if flag.lower() == "-value"}
        return [word for word in operands if word not in values]
    if program == "git show":
        return [word.partition(":")[2] for word in operands if ":" in word]
    return operands[1:] if program in _TAKE_A_SCRIPT_FIRST else []


def _commands(script: str) -> Iterator[tuple[list[str], list[str], str, str]]:
    """Yield each command's words, redirected files and here-document, and what ends it."""
    words: list[str] = []
    redirected: list[str] = []
    text = operator = ""
    position = next_line = 0
    script += "\n"
    while token := _TOKEN.search(script, position):
        position = token.end()
        if token.lastgroup is None:
            word = _QUOTING.sub(_unquoted, token[0])
            if operator in ("<<", "<<-"):
                start = next_line if next_line > position else script.find("\n", position) + 1
                text, next_line = _here_document(script, start, word)
            elif operator == "<<<":
                text = word
            else:
                (redirected if operator else words).append(word)
            operator = ""
        elif token.lastgroup == "operator" and token[0] not in ";&|()\n":
            operator = token[0]
        elif token.lastgroup == "operator":
            yield words, redirected, text, token[0]
            words, redirected, text, operator = [], [], "", ""
            if token[0] == "\n":
                position = max(position, next_line)


def _here_document(script: str, start: int, marker: str) -> tuple[str, int]:
    """Return the text from `start` up to the marker's line, and where the script goes on."""
    end = re.compile(rf"^[ \t]*{re.escape(marker)}\r?$", re.MULTILINE).search(script, start)
    return (script[start : end.start()], end.end()) if end else (script[start:], len(script))


def _unquoted(quoted: re.Match[str]) -> str:
    text = quoted[0]
    if text[0] == "\\":
        return text[1]
    return text[1:-1].replace('\\"', '"') if text[0] == '"' else text[1:-1]
