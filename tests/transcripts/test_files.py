"""However a file was saved, packed or damaged."""

import copy
import gzip
import io
import json
import random
import re
import tracemalloc
import zipfile

import pytest

from harkback import InvalidInputError, import_transcripts
from harkback.core import rows
from harkback.memory import importing
from harkback.textio import json_stream
from harkback.transcripts import document, sources
from harkback.transcripts.times import stored_time
from tests.support import snapshot, texts
from tests.support.agent_transcripts import in_every_agents_format
from tests.support.stores import exported
from tests.support.transcripts import START, ClaudeLog, chatgpt, in_every_format, jsonl, node, said
from tests.transcripts.test_chats import LISTS, TREE

pytestmark = pytest.mark.sqlite_only

QUESTION = "Café\u2028or 茶 \U0001f375?"
FORMATS = in_every_format(QUESTION, "Half \ud83d a pair")
AGENTS = in_every_agents_format(QUESTION, "Half \ud83d a pair")
EXPECTED = [("user", QUESTION), ("assistant", "Half \ufffd a pair")]


def unescaped(values, **options):
    return "\n".join(json.dumps(value, ensure_ascii=False, **options) for value in values)


RESAVES = {
    "clean": lambda values: jsonl(values).encode(),
    "Notepad": lambda values: ("\ufeff\n" + jsonl(values)).replace("\n", "\r\n\r\n").encode(),
    "PowerShell": lambda values: jsonl(values).encode("utf-16"),
    "UTF-16 without a mark": lambda values: jsonl(values).encode("utf-16-be"),
    "jq": lambda values: unescaped(values, indent=2, sort_keys=True).encode(errors="surrogatepass"),
    "run together": lambda values: "".join(map(json.dumps, values)).encode(),
    "half-written": lambda values: (jsonl(values) + '{"type": "user", "isMeta": fa').encode(),
    "new records": lambda values: jsonl([{"type": "new"}, *values, {"kind": 9}]).encode(),
    "gzip": lambda values: gzip.compress(jsonl(values).encode()),
    "Zstandard": lambda values: sources.zstd.compress(jsonl(values).encode()),
}


@pytest.mark.parametrize("name", FORMATS | AGENTS)
@pytest.mark.local
def test_every_way_of_saving_reads_like_a_clean_file(store, load, name, monkeypatch):
    monkeypatch.setattr(sources, "_BLOCK", 61)
    values = (FORMATS | AGENTS)[name]
    for way, resave in RESAVES.items():
        (session,) = load(resave(values), prefix=way, defer=True).sessions
        assert said(store, session) == EXPECTED, way
        assert store.session(session).messages()[0].at == START
        assert load(resave(values), prefix="clean", defer=True).present == 2


@pytest.mark.parametrize(
    "spelling",
    [
        *(1741942800, 1741942800000, 1741942800 * 10**6, 1741942800 * 10**9, "1741942800.0"),
        *("2025-03-14 09:00:00", "2025-03-14T10:00:00+0100", "20250314T090000Z", "2025/03/14 9:00"),
        *("Fri, 14 Mar 2025 09:00:00 GMT", "March 14, 2025 2:00 AM PDT", "14.03.2025 09:00"),
        "Fri Mar 14 2025 10:00:00 GMT+0100 (Central European Standard Time)",
        *(202503140900, "20250314090000", 20250314090000000, 202503140900.0, "14-Mar-25 9:00"),
        *("2025-03-14T09-00-00Z", "2025-03-14_09-00", "2025-03-14 09.00"),
    ],
)
def test_other_spellings_of_a_time(spelling):
    assert stored_time(spelling) == 1741942800 * 10**6


@pytest.mark.parametrize(
    ("spelling", "meant"),
    [
        (20250304, "2025-03-04"),
        ("20250304", "2025-03-04"),
        (19991231235959, "1999-12-31T23:59:59"),
        (946684799, "1999-12-31T23:59:59"),
        ("2025-03-04 10-15", "2025-03-04T10:15"),
        ("2025-03-04 10.15", "2025-03-04T10:15"),
        ("04.04.2025", "2025-04-04"),
        ("03/14/25", "2025-03-14"),
        ("2025-03-04 10.30 PM", "2025-03-04T22:30"),
        ("9.30 pm, March 4, 2025", "2025-03-04T21:30"),
        ("March 4, 2025 at 9.30.15pm", "2025-03-04T21:30:15"),
        ("2025-03-04 10.30+01:00", "2025-03-04T09:30"),
        ("2025-03-04T10-30-05:00", "2025-03-04T15:30"),
        ("2025-03-04T10-30-00-123Z", "2025-03-04T10:30:00.123"),
        ("14/03/2025 10.30", "2025-03-14T10:30"),
        ("2025-03-04 10:30 (PST)", "2025-03-04T18:30"),
        ("2025-03-04 10:30 (UTC+2)", "2025-03-04T08:30"),
        ("2025-03-04 10:30 CET+1", "2025-03-04T09:30"),
        ("14-OCT-2025 10:30", "2025-10-14T10:30"),
        ("2025-03-04 (Tue)", "2025-03-04"),
    ],
)
def test_a_time_that_could_be_misread_is_the_one_meant(spelling, meant):
    assert stored_time(spelling) == stored_time(meant)


@pytest.mark.parametrize(
    ("spelling", "doubt"),
    [
        ("04.03.2025", "may be 2025-03-04 or 2025-04-03"),
        *((f"25{sign}03{sign}14", "may be 2014-03-25 or 2025-03-14") for sign in "-/. "),
        (4503041030, "may be 2045-03-04 10:30, or Unix time for 2112"),
        (638766810000000000, "ticks"),
        ("2025-03-04 10:00 (CST)", "its zone CST"),
        ("2025-03-04 10:00 (Pacific Time)", "not a time"),
        (2099030410, "may be 2099-03-04 10:00, or Unix time for 2036-07-07"),
        *((number, "as Unix time it is in 1970") for number in (3, 45720.5, "250304", 20251304)),
        (17419428000, "as Unix time it is in 2521"),
        ("March 2025", "not all clear"),
        ("2025-03-04 10:00 CST", "its zone CST"),
    ],
)
def test_the_doubt_about_a_time_is_named(spelling, doubt):
    with pytest.raises(ValueError, match=doubt):
        stored_time(spelling)


@pytest.mark.parametrize("name", FORMATS | AGENTS)
@pytest.mark.local
def test_every_reader_takes_a_date_without_signs_and_reports_an_ambiguous_one(store, load, name):
    start = r'"2025-03-14T09:00:00Z"|1741942800[.0]*|(?<=<timestamp>)Friday[^(]*'
    clean = jsonl((FORMATS | AGENTS)[name])

    def dated(spelling):
        return re.sub(start, lambda old: spelling.strip('"' * ("Fri" in old[0])), clean)

    load(dated('"04.03.2025 "'), errors=1, dry_run=True)
    if name != "cursor":  # Its times have a zone.
        load(dated("20250304"), defer=True)
        assert min(record.at for record in store.records()).isoformat()[:13] == "2025-03-04T00"


@pytest.mark.parametrize("doubtful", ["01/02/2024", "March 14", "soon", "9:00 XYZ", True, 1e99])
def test_a_doubtful_time_is_reported_and_its_turn_is_kept(store, load, doubtful):
    log = ClaudeLog()
    log.user("one")
    log.user("two", timestamp=doubtful)
    assert load(log, errors=1).errors[0].line == 2
    assert [record.at for record in store.records()] == [START, START]


def test_front_matter_is_read_despite_blanks_at_the_ends_of_lines(store, load):
    load("--- \ntitle: Lunch \ndate: 2025-03-14T09:00 \ntags: [food] \n---\t\nSoup", "a.md")
    (note,) = store.records()
    assert (note.title, note.at, note.tags) == ("Lunch", START, ["food"])


def test_each_bad_line_is_reported_and_the_rest_are_read(store, load, tmp_path):
    log = ClaudeLog()
    for number in range(3):
        log.user(f"turn {number}")
    one, two, three = log.text().splitlines()
    deep = '{"a": ' + "[" * 300 + "]" * 300 + "}"
    lines = ["no JSON", one, two[:50], "[WARN] disk", deep, '{"a":' * 10**5, two, '{"a":', three]
    errors = load("\n".join(lines), "log.jsonl", errors=6).errors
    assert [error.line for error in errors] == [1, 3, 4, 5, 6, 8]
    assert str(errors[3]).startswith(f"{tmp_path / 'log.jsonl'}, line 5: ")
    assert "nested over 200 deep" in errors[3].message
    assert [text for _, text in said(store)] == ["turn 0", "turn 1", "turn 2"]


def test_what_is_skipped_is_reported(load):
    log = ClaudeLog()
    log.user(None)
    log.reply({"type": "thinking", "thinking": "Hm"})
    log.records += [{"type": "hologram"}] * 2
    assert [(remark.line, remark.message) for remark in load(log).skipped] == [
        (1, "It is a message with no content."),
        (3, "Records of unknown types are skipped: hologram (2)."),
        (None, "It holds no messages."),
    ]


def chats(count, text="Q"):
    return [chatgpt({"q": node("user", f"{text}{n}", "root", 0)}, "q", n) for n in range(count)]


def test_a_damaged_or_cut_export_gives_what_it_can(store, load):
    indented = json.dumps(chats(3), indent=2)
    (error,) = load(indented.replace('"Q1"', "Q1"), errors=1).errors
    assert '"Q1"' in indented.split("\n")[error.line - 1]
    assert sorted(texts(store.records())) == ["Q0", "Q2"]
    report = load(json.dumps(chats(3))[:-30], prefix="cut", errors=1)
    assert (report.added, "cut off" in report.errors[0].message) == (2, True)


@pytest.mark.parametrize("broken", range(4))
@pytest.mark.parametrize("damage", ["Q{}", '"Q{}', '"Q"{}"', '{{"Q{}"'])
@pytest.mark.local
def test_an_error_in_a_one_line_export_costs_one_conversation(
    store, load, monkeypatch, broken, damage
):
    monkeypatch.setattr(sources, "_BLOCK", 61)
    load(json.dumps(chats(4)).replace(f'"Q{broken}"', damage.format(broken)), errors=1)
    assert sorted(texts(store.records())) == [f"Q{n}" for n in range(4) if n != broken]


def test_a_message_that_gives_nothing_is_counted_and_a_number_is_text(store, load):
    odd = [{"role": "user", "content": 42}, {"role": "assistant", "body": "Hm", "content": None}]
    assert [one.message for one in load(odd).skipped] == ["Messages that hold no text: 1."]
    assert said(store) == [("user", "42")]
    senders = [{"sender": "Human", "text": "Hello"}, {"sender": "narrator", "text": "Later"}]
    report = load({"uuid": "c", "chat_messages": senders})
    assert (report.added, "narrator (1)" in report.skipped[0].message) == (1, True)


def test_a_turn_past_the_limit_is_reported_by_itself(store, load):
    log = ClaudeLog()
    log.exchange("x" * 10_000_001, "Too long")
    (error,) = load(log, errors=1).errors
    assert (error.line, said(store)) == (1, [("assistant", "Too long")])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b" \n", "It is empty"),
        ("a.json", b"no JSON", "cannot be read"),
        ("a.json", b'{"mapping": {"a', "cut off"),
        ("a.json", b'{"colour": "red"}', "no conversation in a known format"),
        ("a.png", b"\x89PNG\0\0", "not text"),
        ("a.csv", b"a,b", "neither JSON nor Markdown"),
        ("a.zip", b"PK\3\4 and no more", "damaged"),
        ("a.gz", gzip.compress(b"{}" * 9, mtime=0)[:-9], "damaged"),
    ],
)
def test_a_named_file_that_is_no_chat_is_an_error(load, name, content, cause):
    assert cause in load(content, name, errors=1).errors[0].message


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.posix
def test_folders_and_archives_account_for_every_file_and_are_not_changed(store, folder, tmp_path):
    inner = zipped({"conversations.json": jsonl(FORMATS["claude-ai"])})
    members = {"conversations-000.json": json.dumps(chats(2)), "in.zip": inner, "../a.png": b"\0"}
    (top := tmp_path / "top" / ".hidden").mkdir(parents=True)
    (top / "export.zip").write_bytes(zipped(members | {"user.json": '{"id": 1}'}))
    (top / "broken.jsonl").write_text("{]\n")
    (top / "empty.jsonl").touch()
    (top / "loop").symlink_to(top)
    before = snapshot(top)
    report = import_transcripts(store, [tmp_path, tmp_path / "missing"])
    assert (report.added, report.files, snapshot(top)) == (4, 2, before)

    def names(remarks):
        return sorted(remark.file.rpartition("/")[2] for remark in remarks)

    assert names(report.errors) == ["broken.jsonl", "missing"]
    assert names(report.skipped) == ["a.png", "empty.jsonl", "loop", "store", "user.json"]
    assert import_transcripts(store, io.BytesIO(inner)).present == 2
    assert import_transcripts(store, io.BytesIO(zipped({"all": exported(store)}))).present == 4


def test_the_backups_of_a_repair_are_read_only_when_named(store, tmp_path):
    (saved := tmp_path / "Code" / "harkback-backups").mkdir(parents=True)
    (saved / "removed.json").write_text(jsonl(FORMATS["vscode"]))
    assert import_transcripts(store, saved.parent).added == 0
    assert import_transcripts(store, saved).added == 2


def test_archives_past_a_limit_are_refused(load, monkeypatch):
    packed = json.dumps(chats(1))
    for _ in range(sources.MAX_ARCHIVE_DEPTH):
        packed = zipped({"in.zip": packed})
    assert load(packed).added == 1
    assert "nested more than 3" in load(zipped({"in.zip": packed}), errors=1).errors[0].message
    monkeypatch.setattr(sources, "EXPANSION_ALLOWED", 1000)
    for bomb in (zipped({"a.json": " " * 2_000_000}), gzip.compress(b" " * 2_000_000)):
        assert "500 times" in load(bomb, errors=1).errors[0].message
    monkeypatch.setattr(sources, "MAX_MEMBERS", 1)
    assert "over 1 files" in load(zipped({"a": "", "b": ""}), errors=1).errors[0].message


def test_values_and_errors_past_a_limit_end_the_file(load, monkeypatch):
    assert (
        "1,000 of its lines are not JSON"
        in load("x\n" * 5000, "a.jsonl", errors=1).errors[0].message
    )
    monkeypatch.setattr(json_stream, "MAX_VALUE_CHARACTERS", 1000)
    assert "past the limit" in load(chats(1, "x" * 10**6), errors=1).errors[0].message


def long_log(count, text):
    log = ClaudeLog()
    for _ in range(count):
        log.user(text)
    return log.text()


@pytest.mark.parametrize(
    "write",
    [
        lambda count, text: json.dumps(chats(count, text)),
        lambda count, text: json.dumps({"v": 1, "conversations": chats(count, text), "end": [1]}),
        lambda count, text: jsonl([{"role": "user", "content": text}] * count),
        long_log,
    ],
    ids=["export", "wrapped", "lines", "log"],
)
def test_a_large_file_is_never_held_whole(store, folder, tmp_path, monkeypatch, write):
    monkeypatch.setattr(importing, "_BATCH_CHARACTERS", 20_000)
    monkeypatch.setattr(document, "_MAX_CACHED_BYTES", 20_000)
    monkeypatch.setattr(json_stream, "_UNWRAP_THRESHOLD", 20_000)
    monkeypatch.setattr(sources, "_BLOCK", 10_000)
    monkeypatch.setattr(rows, "estimate_tokens", len)  # Otherwise most of this test's time.
    (path := tmp_path / "large").write_text(write(300, "word" + " " * 8000))
    import_transcripts(store, io.StringIO(long_log(1, "Loads the readers.")), dry_run=True)
    tracemalloc.start()
    try:
        report = import_transcripts(store, path, dry_run=True, redact=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (report.added, report.errors) == (300, [])
    assert peak < path.stat().st_size / 3


@pytest.mark.both_databases  # PostgreSQL cannot store a NUL as it is, nor index a long name.
def test_no_value_in_any_field_stops_an_import(store):
    junk = [None, True, -1, 1e300, float("nan"), "", "\0/../#", "x" * 2000, [], [[]], {}, [{}]]
    files = [*FORMATS.values(), [chatgpt(TREE, "new")], *([one] for one in LISTS.values())]
    chance, damaged = random.Random(1), []

    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    for values in files * 40:
        values = copy.deepcopy(values)
        parent, key = chance.choice(list(places(values)))
        parent[key] = chance.choice(junk)
        damaged.append(io.StringIO(jsonl(values)))
    assert import_transcripts(store, damaged, defer=True).files > 500
    assert store.check().ok


@pytest.mark.parametrize(
    "wrong", [{"store": "a"}, {"paths": 7}, {"paths": ""}, {"prefix": "a//b"}, {"redact": "no"}]
)
def test_a_wrong_argument_is_refused(store, wrong):
    with pytest.raises(InvalidInputError):
        import_transcripts(**{"store": store, "paths": []} | wrong)
