"""Roles other than the superuser."""

import pytest

from harkback import StoreError
from tests.support import texts
from tests.support.stores import erase, fill, reopen, sql

pytestmark = pytest.mark.postgres


@pytest.fixture
def role(url):
    """The name of a new role with no privileges. The name needs quoting."""
    name = f"Role-{url.rpartition('/')[2]}"
    sql(url, f'CREATE ROLE "{name}" LOGIN')
    return name


@pytest.fixture
def as_role(url, role):
    return url.replace("postgres@", f"{role}@")


def test_an_ordinary_role_needs_only_the_extension(url, role, as_role):
    sql(url, f'ALTER DATABASE {url.rpartition("/")[2]} OWNER TO "{role}"')
    with pytest.raises(StoreError, match="superuser run `CREATE EXTENSION vector`"):
        reopen(as_role)
    sql(url, "CREATE EXTENSION vector SCHEMA public")
    with reopen(as_role, index="lancedb") as store:
        fill(store)
        store.optimize()
        assert erase(store, prefix="alice").complete


def test_a_schema_of_its_own_will_do_in_place_of_the_database(url, role, as_role):
    sql(url, "CREATE EXTENSION vector SCHEMA public")
    for grant in ("CREATE SCHEMA harkback", f'ALTER SCHEMA harkback OWNER TO "{role}"'):
        with pytest.raises(StoreError, match=r"may not create a store.*empty schema"):
            reopen(as_role)
        sql(url, grant)
    with reopen(as_role) as store:
        fill(store)
        assert erase(store, prefix="alice").complete


def test_a_role_without_rights_is_not_told_that_the_store_is_damaged(url, as_role):
    reopen(url).close()
    with pytest.raises(StoreError, match=r"permission denied.*role that owns the store"):
        reopen(as_role)


def test_the_owner_can_use_an_index_that_a_superuser_built(url, role, as_role):
    sql(
        url, f'CREATE EXTENSION vector SCHEMA public; CREATE SCHEMA harkback AUTHORIZATION "{role}"'
    )
    with reopen(as_role, index="lancedb") as store, reopen(url, index="lancedb") as administrator:
        store.session("s").add("kettle")
        assert administrator.optimize().indexed_vectors == 1
        hits = store.recall("kettle", mode="vector")
        assert (texts(hits), hits.notes) == (["kettle"], [])
        assert erase(store, prefix="s").complete


def test_an_erasure_by_a_role_that_cannot_vacuum_is_not_called_complete(url, role, as_role):
    reopen(url).close()
    sql(url, f'GRANT pg_read_all_data, pg_write_all_data TO "{role}"')
    with reopen(as_role) as store:
        store.session("s").add("quokka")
        with pytest.raises(StoreError, match=r"gone from every read.*may not vacuum"):
            erase(store, prefix="s")
        assert (store.recall("quokka"), store.audit()[0].complete) == ([], False)
    with reopen(url) as owner:
        assert owner.audit()[0].complete
