"""`harkback export` and `import`."""

import subprocess
import sys

from tests.support.stores import exported, fill, reopen


def test_one_bad_file_does_not_stop_an_import(run, store, tmp_path):
    fill(store)
    (good := tmp_path / "good").write_text(run("export"))
    (bad := tmp_path / "bad").write_text(good.read_text()[:100])
    elsewhere = ("--store", tmp_path / "new")
    assert run("import", good, *elsewhere, "--dry-run", "--json")["added"] == 13
    assert not (tmp_path / "new").exists()
    assert (
        run("import", bad, tmp_path / "none", good, *elsewhere, "--json", status=1)["added"] == 13
    )
    assert f"error: {bad}, line 2:" in run.result.stderr
    assert run("stats", *elsewhere, "--json")["pending_vectors"] == 0


def test_export_pipes_into_import_between_real_processes(store, location, tmp_path):
    fill(store)
    reopen(tmp_path / "new").close()
    command = [sys.executable, "-m", "harkback", "--store"]
    with subprocess.Popen([*command, location, "export"], stdout=subprocess.PIPE) as export:
        subprocess.run(
            [*command, tmp_path / "new", "import", "-", "--no-embed"],
            stdin=export.stdout,
            check=True,
        )
    with reopen(tmp_path / "new") as new:
        assert exported(new) == exported(store)
