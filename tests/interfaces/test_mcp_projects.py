"""Which project a server for all projects works in."""

import os

import anyio
import pytest
from mcp import Client, types

from harkback import project_prefix
from harkback.interfaces.mcp.projects import ProjectTools
from harkback.interfaces.mcp.server import CODEX_SANDBOX, build_server
from tests.support.projects import command, home, project, repository, submodule

__all__ = ["home", "project"]

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def call(store, project):
    """Call a tool of a server that was started in the root folder. Returns the result's text."""
    os.chdir(project.anchor)

    def run(tool, *, meta=None, roots=None, mode="auto", prefixes=("personal",), **arguments):
        options = {"adds_project": True, "read_only": False, "max_tokens": 2000}
        tools = ProjectTools(store=store, prefixes=prefixes, **options)

        async def list_roots(_):
            return types.ListRootsResult(roots=[types.Root(uri=one.as_uri()) for one in roots])

        async def ask():
            server = build_server(lambda _: tools.listed(), "", tools.for_call)
            async with Client(
                server, mode=mode, list_roots_callback=roots and list_roots
            ) as client:
                return (await client.call_tool(tool, arguments, meta=meta)).content[0].text

        return anyio.run(ask)

    return run


def sessions(store):
    return [record.session for record in store.records()]


def test_codex_names_the_project_in_each_call(call, store, project, tmp_path):
    other = repository(tmp_path / "other")
    call("remember", text="oolong here", meta={CODEX_SANDBOX: {"sandboxCwd": project.as_uri()}})
    in_other = {"x-codex-turn-metadata": {"workspaces": {str(other): {}}}}
    call("remember", text="oolong there", meta=in_other)
    assert set(sessions(store)) == {project_prefix(project), project_prefix(other)}
    found = call("recall", query="oolong", meta=in_other)
    assert ("oolong there" in found, "oolong here" in found) == (True, False)


def test_in_a_submodule_the_tools_write_there_and_read_the_superproject_too(call, store, project):
    store.remember("oolong outside", session=project_prefix(project))
    inside = [submodule(project, "lib")]
    call("remember", text="sencha inside", roots=inside)
    assert set(sessions(store)) == {project_prefix(project), project_prefix(inside[0])}
    assert "oolong outside" in call("recall", query="oolong", roots=inside)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_clients_roots_name_it_if_they_are_of_one_project(call, store, project, tmp_path, mode):
    two = [project, repository(tmp_path / "other")]
    assert "not said which project" in call("remember", text="oolong", roots=two, mode=mode)
    call("remember", text="oolong", roots=[project, project / "src"], mode=mode)
    assert sessions(store) == [project_prefix(project)]


def test_with_no_word_from_the_client_it_does_not_guess(call, store, project):
    store.remember("oolong of a project", session=project_prefix(project))
    assert "harkback connect" in call("remember", text="oolong")
    assert "harkback connect" in call("scratchpad_write", path="plan.md", text="oolong")
    call("remember", text="Likes oolong", session="personal")
    assert set(sessions(store)) == {project_prefix(project), "personal"}
    found = call("recall", query="oolong")
    assert ("Likes oolong" in found, "of a project" in found) == (True, False)
    assert "none was searched" in found
    assert "oolong" not in call("recall", query="oolong", prefixes=())


def test_private_text_and_an_excluded_project_are_not_saved(call, store, project):
    call("remember", text="Likes <private>oolong</private> tea", roots=[project])
    command("exclude", project)
    assert "read-only" in call("remember", text="A trade secret", roots=[project])
    assert [record.text for record in store.records()] == ["Likes [private] tea"]
