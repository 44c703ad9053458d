import asyncio
import io
import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harkback import Store
from harkback.interfaces.anthropic_memory import AsyncHarkbackMemoryTool, HarkbackMemoryTool
from tests.support import WordEmbedder, texts
from tests.support.model_servers import serving

pytestmark = pytest.mark.sqlite_only

_runs = itertools.count()


def command(name, path, **fields):
    return {"command": name, "path": f"/memories{path}", **fields}


def create(path, text="x"):
    return command("create", path, file_text=text)


def rename(path, to):
    return {"command": "rename", "old_path": f"/memories{path}", "new_path": f"/memories{to}"}


SCRIPT = [
    command("view", ""),
    create("/user/food.md", "Likes tea\n"),
    command("str_replace", "/user/food.md", old_str="coffee", new_str="milk"),
    command("str_replace", "/user/food.md", old_str="tea", new_str="coffee"),
    command("insert", "/user/food.md", insert_line=1, insert_text="Allergic to raw peanuts"),
    command("str_replace", "/user/food.md", old_str="raw "),
    rename("/user", "/alice"),
    create("/scrap"),
    command("delete", "/scrap"),
    command("view", "/alice/food.md"),
]


def claude(step):
    """Makes the script's call, and after the last one stops."""
    reply = {"id": f"msg_{step}", "type": "message", "role": "assistant", "model": "scripted"}
    reply["usage"] = {"input_tokens": 1, "output_tokens": 1}
    if step == len(SCRIPT):
        return 200, reply | {
            "content": [{"type": "text", "text": "Done"}],
            "stop_reason": "end_turn",
        }
    call = {"type": "tool_use", "id": f"call_{step}", "name": "memory", "input": SCRIPT[step]}
    return 200, reply | {"content": [call], "stop_reason": "tool_use"}


@pytest.mark.parametrize("asynchronous", [False, True])
def test_the_sdks_runner_works_the_scratchpad(store, asynchronous):
    request = {
        "model": "scripted",
        "max_tokens": 9,
        "messages": [{"role": "user", "content": "Hi"}],
    }

    async def run_async(**options):
        tool = AsyncHarkbackMemoryTool(store, "alice")
        async with anthropic.AsyncAnthropic(**options) as client:
            return await client.beta.messages.tool_runner(tools=[tool], **request).until_done()

    def run(**options):
        tool = HarkbackMemoryTool(store, "alice")
        with anthropic.Anthropic(**options) as client:
            return client.beta.messages.tool_runner(tools=[tool], **request).until_done()

    steps = itertools.count()
    with serving(lambda body: claude(next(steps))) as server:
        options = {"base_url": server.url, "api_key": "none"}
        last = asyncio.run(run_async(**options)) if asynchronous else run(**options)
    assert last.content[0].text == "Done"
    assert server.requests[0].body["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    results = [sent.body["messages"][-1]["content"][0] for sent in server.requests[1:]]
    assert [n for n, result in enumerate(results) if result.get("is_error")] == [2]
    assert "quote it exactly" in str(results[2]["content"])
    assert "     2\tAllergic to peanuts" in results[-1]["content"]
    hit = store.recall("peanuts", prefix="alice")[0]
    assert (hit.key, hit.text) == ("alice/food.md", "Likes coffee\nAllergic to peanuts\n")
    assert len(store.history(hit.id)) == 5


NAMES = st.sampled_from(["/a", "/b", "/é c.md", "/.hidden"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("".join)
TEXTS = st.lists(st.sampled_from(["one", "two", "\n", "\r\n", " ", "日本" * 300]), max_size=6).map(
    "".join
)


def outcome(tool, given):
    """Errors are worded differently, and on a disk a folder has a size of its own."""
    try:
        return re.sub(r"(?m)^\S+\t(.*/$)", r"\1", re.sub(r"items:\n\S+", "", tool.call(given)))
    except ToolError:
        return "error"


@settings(suppress_health_check=list(HealthCheck), max_examples=40)
@given(data=st.data(), files=st.lists(st.tuples(PATHS, TEXTS), min_size=2, max_size=4))
def test_each_command_gives_what_the_sdks_filesystem_backend_gives(store, tmp_path, data, files):
    run = f"run{next(_runs)}"
    ours, theirs = HarkbackMemoryTool(store, run), BetaLocalFilesystemMemoryTool(tmp_path / run)
    root, scratchpad = theirs.memory_root, store.session(run).files
    known = st.sampled_from([path for path, _ in files])
    paths = known | known.map(lambda path: path.rpartition("/")[0]) | PATHS
    quoted = st.sampled_from(["one", "two", "\n", "one\n"])
    commands = st.one_of(
        st.builds(command, st.just("str_replace"), paths, old_str=quoted, new_str=TEXTS),
        st.builds(
            command, st.just("insert"), paths, insert_line=st.integers(-1, 3), insert_text=TEXTS
        ),
        st.builds(command, st.sampled_from(["view", "delete"]), paths),
        st.builds(command, st.just("view"), paths, view_range=st.sampled_from([[1, -1], [0, 2]])),
        st.builds(create, paths, TEXTS),
        st.builds(rename, paths, paths),
    )
    steps = data.draw(st.lists(commands, min_size=8, max_size=12))
    for step in [*itertools.starmap(create, files), *steps, command("view", "")]:
        assert outcome(ours, step) == outcome(theirs, step), step
        for path in sorted(root.rglob("*"), reverse=True):  # A scratchpad has no empty folders.
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()
        on_disk = {p.relative_to(root).as_posix(): p for p in root.rglob("*") if p.is_file()}
        assert {name: scratchpad.read(name) for name in scratchpad.ls()} == {
            name: path.read_bytes().decode() for name, path in on_disk.items()
        }


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (command("view", "/../bob/secret"), r"'\.\.'"),
        (command("view", "secret"), "Start it with /memories/"),
        ({"command": "view", "path": "/bob/secret"}, "Start it with /memories/"),
        (command("view", "/child/secret"), "There is no"),
        (command("delete", "/child"), "There is no"),
        (command("delete", "/./"), "itself"),
        (rename("/a", "/../bob/a"), r"'\.\.'"),
        (rename("/a", "/a/b"), "is a file"),
        (create("/a"), "already exists"),
        (create("/b\x00"), "control character"),
        (command("create", "/b"), "file_text"),
        (command("str_replace", "/a", old_str="xxx", new_str=0), "new_str"),
        (command("view", "/a", view_range=[5, 9]), "has 1"),
        (command("view", "/a", view_range="all"), "such as"),
        (command("insert", "/a", insert_line="end", insert_text="x"), "from 0 to 1"),
        (command("str_replace", "/a", old_str="xx", new_str=""), "more than once"),
        (command("str_replace", "/a", old_str="", new_str="y"), "more than once"),
    ],
)
def test_a_wrong_command_says_what_to_change_and_changes_nothing(store, given, said):
    for session in ("bob", "alice/child"):
        store.session(session).files.write("secret", "hidden")
    store.session("alice").files.write("a", "xxx")
    before = store.records()
    with pytest.raises(ToolError, match=said):
        HarkbackMemoryTool(store, "alice").call(given)
    assert store.records() == before


@pytest.mark.parametrize("word", ["日本 ", "", "a"])
def test_a_long_file_is_cut_and_its_remarks_lead_through_all_of_it(store, word):
    tool, lines = HarkbackMemoryTool(store, "alice"), [word * (n % 9) for n in range(3000)]
    tool.call(create("/log", "\n".join(lines)))
    seen, rest = [], {}
    while rest is not None:
        page = tool.call(command("view", "/log", **rest))
        seen += re.findall(r"(?m)^ *\d+\t(.*)$", page)
        more = re.search(r"view_range \[(\d+), (3000)\]\.\]$", page)
        assert len(page) <= 16_000
        rest = more and {"view_range": [*map(int, more.groups())]}
    assert seen == lines


def test_a_view_is_cut_only_if_it_is_too_long_with_its_numbers(store):
    def view(path, text):
        tool.call(create(path, text))
        return tool.call(command("view", path))

    tool = HarkbackMemoryTool(store, "alice")
    text = "x" * (16_000 - len(view("/a", "")))
    assert view("/b", text).endswith(f"\t{text}")
    assert "[Truncated" in view("/c", f"{text}x")


def test_a_long_line_an_edit_and_a_listing_are_cut_too(store):
    tool = HarkbackMemoryTool(store, "alice")
    tool.call(create("/wide", f"start{'.' * 40_000}\nend"))
    edit = command("str_replace", "/wide", old_str="start", new_str=None)
    for shown in map(tool.call, (edit, command("view", "/wide", view_range=[1, 9]))):
        assert 15_000 < len(shown) <= 16_000
        assert "     1\t...." in shown
        assert "Line 1 has 40000 characters" in shown
        assert shown.endswith("view_range [2, 2].]")

    for number in range(20):
        tool.call(create(f"/{number:02}{'n' * 900}"))
    listing = tool.call(command("view", ""))
    assert len(listing) <= 16_000
    assert (listing.count("\t/memories/"), "4 more entries" in listing) == (17, True)


@pytest.mark.both_databases
def test_deleting_forgets_and_a_rename_survives_export(store, tmp_path):
    tool, files = HarkbackMemoryTool(store, "alice"), store.session("alice").files
    store.session("alice").add("kept")
    for step in (create("/a", "first"), create("/b", "second"), command("delete", "/b")):
        tool.call(step)
    before = store.mark()
    tool.call(rename("/a", "/b"))
    tool.clear_all_memory()
    assert texts(store.records()) == ["kept"]
    store.restore(session="alice")
    assert (files.ls(), files.read("b"), files.as_of(before).read("b")) == (
        ["b"],
        "first",
        "second",
    )
    assert store.check().ok
    store.export(exported := io.StringIO())
    with Store(tmp_path / "copy", embedder=WordEmbedder()) as copy:
        copy.import_(io.StringIO(exported.getvalue()))
        assert copy.session("alice").files.read("b") == "first"


def test_edits_made_together_are_all_kept(store):
    tool, lines = HarkbackMemoryTool(store, "alice"), [f"line {n}" for n in range(20)]
    tool.call(create("/log", ""))
    with ThreadPoolExecutor(4) as pool:
        inserts = [command("insert", "/log", insert_line=0, insert_text=line) for line in lines]
        list(pool.map(tool.call, inserts))
    assert sorted(store.session("alice").files.read("log").splitlines()) == sorted(lines)
