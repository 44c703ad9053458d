"""`harkback check`."""

from tests.support.stores import fill, sql


def test_check_exits_with_1_until_the_damage_is_repaired(run, store, location, tmp_path):
    fill(store)
    run("check", "--store", run("backup", tmp_path / "copy").strip())
    sql(location, "DELETE FROM vectors")
    assert run("check", status=1).startswith("damaged: chunks:")
    assert run("check", "--repair").startswith("repaired: chunks:")
    assert (run("check", "--json")["ok"], store.stats().pending_vectors) == (True, 0)
