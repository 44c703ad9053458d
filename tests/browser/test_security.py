"""Tokens, and stored text that looks like markup."""

import pytest

from harkback.memory.access_tokens import Tokens
from tests.browser.browsers import settle
from tests.browser.visitor import expect

pytestmark = pytest.mark.browser


def sign_in(visitor, token):
    expect(visitor.page.get_by_label("Token")).to_be_focused()
    visitor.page.keyboard.press("ControlOrMeta+a")
    visitor.type(token)
    visitor.page.keyboard.press("Enter")


def test_it_asks_for_a_token_and_again_once_that_is_revoked(stranger, service, library):
    library.session("alice").add("a private matter")
    token = service.token(library.space)
    stranger.page.goto(f"{stranger.url}/#session=alice")
    for wrong, complaint in [
        ("guess", "not a bearer token"),
        ("“quoted”", "not a token"),
        (service.token(library.space, rights="metrics"), "lacks the read right"),
    ]:
        sign_in(stranger, wrong)
        expect(stranger.role("alert")).to_contain_text(complaint)
    sign_in(stranger, f" {token} ")
    settle(stranger.page)
    stranger.page.reload()
    settle(stranger.page)
    assert stranger.texts == ["a private matter"]
    assert stranger.place == {"session": "alice"}
    assert stranger.page.evaluate("localStorage.length + document.cookie.length") == 0

    Tokens(library).revoke(token)
    stranger.role("button", name="Refresh").press("Enter")
    expect(stranger.role("alert")).to_contain_text("no longer valid")
    assert "private" not in stranger.page.content()
    sign_in(stranger, service.token(library.space))
    stranger.role("button", name="Sign out").press("Enter")
    expect(stranger.page.get_by_label("Token")).to_be_visible()
    assert stranger.page.evaluate("sessionStorage.length") == 0
    assert "private" not in stranger.page.content()
    stranger.accept_errors("401|403")


def test_signing_out_leaves_nothing_in_the_tab(stranger, service, library):
    memory = library.remember("a private matter", session="private/chat")
    stranger.page.goto(stranger.url)
    sign_in(stranger, service.token(library.space, prefix="private"))
    settle(stranger.page)
    stranger.open(session="private/chat", record=memory.id)
    stranger.open(q="private", prefix="private", record=memory.id)
    stranger.role("textbox", name="Go to a session").fill("private")
    stranger.role("button", name="Sign out").click()
    expect(stranger.page.get_by_label("Token")).to_be_focused()
    typed = stranger.find("input").evaluate_all("inputs => inputs.map(({ value }) => value)")
    left = " ".join([stranger.page.content(), stranger.page.evaluate("location.href"), *typed])
    assert [word for word in ("private", memory.id, library.space) if word in left] == []
    stranger.accept_errors("401")


def test_a_launch_secret_leaves_the_address_and_serves_other_tabs(newcomer, library):
    library.session("alice").add("hello")
    newcomer.open(session="alice")
    assert newcomer.place == {"session": "alice"}
    other = newcomer.context.new_page()
    other.goto(f"{newcomer.url}/#session=alice")
    expect(other.locator(".card")).to_contain_text("hello")


def test_a_reader_under_a_prefix_is_offered_only_what_it_may_do(stranger, service, library):
    memory = library.remember("Ann likes tea", session="acme/ann/profile")
    library.forget(library.remember("Ann liked milk", session="acme/ann/profile").id)
    library.remember("Bob likes tea", session="acme/bob")
    library.session("acme").add("tea for all")
    stranger.launch_token = service.token(library.space, prefix="acme/ann", rights="read")
    stranger.open()
    expect(stranger.find("#access")).to_contain_text("under acme/ann · read-only")
    labels = stranger.find("#tree .label").all_text_contents()
    assert labels == ["All sessions", "acme", "ann", "profile"]
    stranger.open(prefix="acme", view="forgotten", record=memory.id)
    assert stranger.texts == ["Ann liked milk"]
    expect(stranger.find("#content, #record").get_by_role("button")).to_have_count(0)
    stranger.recall("tea")
    assert stranger.texts == ["Ann likes tea"]
    assert stranger.errors == []
    stranger.open(session="acme/bob")
    expect(stranger.role("alert")).to_contain_text("outside this token's prefix")
    stranger.accept_errors("403")


def test_markup_in_every_stored_field_stays_text(visitor, library):
    fields = set()

    def markup(field):
        fields.add(text := f"\"'><img src=x onerror=alert(1)><u>{field} &amp; #a=%20+")
        return text

    def common(kind):
        metadata = {markup(f"{kind} name"): markup(f"{kind} value"), "id": 2**63 - 1}
        return {"tags": markup(f"{kind} tag"), "metadata": metadata}

    def said(kind, *names):
        return {name: markup(f"{kind} {name}") for name in names}

    chat = library.session(f"{markup('prefix')}/{markup('segment')}")
    about = said("session", "title", "model", "source", "project", "chat_id")
    library.sessions.set(chat.name, **about, metadata=common("session")["metadata"])
    fields.remove(markup("session tag"))
    script = "</div><script>alert(1)</script> [x](javascript:alert(1)) findable"
    chat.add(script, **said("message", "author", "key"), **common("message"))
    call = {**said("call", "id", "name"), "arguments": {"a": markup("argument")}}
    chat.add(role="assistant", tool_calls=[call])
    chat.tools.finish(call["id"], markup("output"))
    written = said("memory", "text", "title", "type", "key", "author")
    memory = library.remember(session=chat.name, **written, **common("memory"))
    library.memories.update(memory.id, **said("edited", "text", "title"))
    chat.files.write(markup("path"), markup("file"), **common("file"))
    chat.qa.add(**said("qa", "question", "answer", "context", "feedback"))
    chat.qa.set_graph_context(markup("graph"))
    chat.traces.add(**said("trace", "function", "status", "parameters", "result", "error"))
    chat.delegations.create(**said("delegation", "task", "name", "to_tier"))
    chat.snapshots.compact(markup("summary"))
    library.forget(library.remember(markup("forgotten"), session=chat.name).id)

    views = ("conversation", "memories", "files", "activity", "forgotten")
    shown = ""
    for place in [
        {"q": f"findable {markup('query')}"},
        {"prefix": markup("prefix")},
        *({"session": chat.name, "view": view} for view in views),
        *({"record": record.id} for record in library.records()),
    ]:
        visitor.open(**place)
        assert visitor.find("#app").locator("u, script, img:not(.brand img)").count() == 0
        shown += visitor.find("#app").text_content() + visitor.page.title()
    assert [field for field in fields if field not in shown.replace('\\"', '"')] == []
    assert script in shown
    assert str(2**63 - 1) in shown
    visitor.open(record=memory.id)
    visitor.choose("link", chat.name)
    assert visitor.place["session"] == chat.name


def test_the_browser_itself_refuses_markup_and_inline_script(visitor):
    visitor.open()
    for attempt in ("document.body.innerHTML = '<u>'", "document.body.setAttribute('onclick', '')"):
        with pytest.raises(Exception, match="Trusted"):
            visitor.page.evaluate(attempt)
    visitor.find("#app").evaluate("node => node.setAttribute('style', 'display: none')")
    expect(visitor.find("#app")).to_be_visible()
    visitor.accept_errors("CSP|Trusted|Content Security Policy")
