"""An administrator manages tokens over HTTP, and never beyond its own reach."""

import logging

import pytest

from harkback.errors import ConflictError
from harkback.memory.access_tokens import Tokens
from tests.support.service import Service


@pytest.fixture
def admin(service, space):
    return service.client(service.token(space, prefix="acme", rights="admin", name="admin"))


def test_a_token_is_made_used_listed_and_revoked(service, admin, space, caplog):
    caplog.set_level(logging.INFO, "harkback.http")
    made = admin("tokens/create", name="Ann", prefix="acme/ann/")
    secret = made.pop("token")
    assert (made["space"], made["prefix"], made["rights"]) == (space, "acme/ann", "write")
    ann = service.client(secret)
    assert ann("remember", text="a fact")["session"] == "acme/ann"
    assert "lacks the admin right" in ann("tokens/create", 403)
    assert admin("tokens/list", prefix="acme/ann") == {"tokens": [made], "next_offset": None}
    revoked = admin("tokens/revoke", id=secret)
    assert revoked["revoked_at"]
    assert admin("tokens/revoke", id=made["id"]) == revoked
    ann("whoami", 401)
    for verb in ("created", "revoked"):
        assert f"{admin('whoami')['token_id']} {verb} the token {made['id']}" in caplog.text
    assert secret[-64:] not in caplog.text


@pytest.mark.parametrize("asked", [{}, {"prefix": None}, {"prefix": "acme"}])
def test_a_new_token_has_the_administrators_prefix_by_default(admin, asked):
    assert admin("tokens/create", rights="erase", **asked)["prefix"] == "acme"


def test_an_administrator_grants_no_more_than_it_has(service, space):
    admin = service.client(service.token(space, prefix="acme/ann", rights="admin"))
    for prefix in ("acme", "acme/anna", "acme/bob", "ACME/ann", "other"):
        assert "outside this token's prefix" in admin("tokens/create", 403, prefix=prefix)
    for prefix in ("", "/", "acme/ann/..", "acme/ann//", ["acme/ann"]):
        admin("tokens/create", 422, prefix=prefix)
    admin("tokens/create", 422, space="other")
    admin("tokens/create", 422, rights="root")
    whole = service.client(service.token(space, rights="admin"))
    for each in (admin, whole):
        for rights in ("metrics", "admin"):
            assert f"--rights {rights}" in each("tokens/create", 403, rights=rights)
    assert whole.get("/metrics").status_code == 403
    assert len(whole("tokens/list")["tokens"]) == 2


@pytest.mark.parametrize("prefix", ["acme", "a%_", "né😀"])
def test_tokens_that_reach_further_are_neither_seen_nor_revoked(service, library, space, prefix):
    admin = service.client(service.token(space, prefix=prefix, rights="admin"))
    inside = [Tokens(library).create(prefix=p)[0].id for p in (prefix, f"{prefix}/ann")]
    outside = [service.token(space, prefix=p) for p in (None, f"{prefix}2", prefix.upper(), "abc")]
    outside += [service.token(f"{space}-other", prefix=prefix), service.token(rights="metrics")]
    assert [token["id"] for token in admin("tokens/list")["tokens"][1:]] == inside
    missing = admin("tokens/revoke", 404, id="0" * 12)
    for secret in outside:
        id = Tokens(library).recognise(secret).id
        for given in (id, secret):
            assert admin("tokens/revoke", 404, id=given) == missing.replace("0" * 12, id)
        assert Tokens(library).recognise(secret)


def test_a_metrics_token_is_outside_even_its_own_space(service, library, space):
    metrics, _ = Tokens(library).create(rights="metrics")
    admin = service.client(service.token(space, rights="admin"))
    assert [token["rights"] for token in admin("tokens/list")["tokens"]] == ["admin"]
    admin("tokens/revoke", 404, id=metrics.id)


def test_the_list_is_paged(admin):
    for name in "abc":
        admin("tokens/create", name=name)
    pages = [admin("tokens/list", limit=2, offset=offset) for offset in (0, 2)]
    assert [token["name"] for page in pages for token in page["tokens"]] == ["admin", *"abc"]
    assert [page["next_offset"] for page in pages] == [2, None]


def test_tokens_outlive_their_maker_which_makes_no_more(service, library, admin):
    user = service.client(admin("tokens/create")["token"])
    id = admin("tokens/revoke", id=admin("whoami")["token_id"])["id"]
    admin("tokens/create", 401)
    with pytest.raises(ConflictError, match="revoked"):  # As for a request already under way.
        Tokens(library).create(by=id)
    assert user("whoami")["rights"] == ["read", "write"]


@pytest.mark.parametrize("launch_token", [None, "launched"])
def test_only_a_stored_token_can_manage_tokens(folder, launch_token):
    with Service(folder).running(launch_token=launch_token) as service:
        local = service.client(launch_token)
        for verb in ("create", "list", "revoke"):
            assert "harkback token create --rights admin" in local(f"tokens/{verb}", 403)
        local("remember", text="It is still let in.")
