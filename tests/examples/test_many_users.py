import os
import subprocess
import sys

from harkback import Store
from tests.support import ROOT
from tests.support.projects import command
from tests.support.service import command_serving


def test_each_user_is_shown_only_their_own_memories(folder, tmp_path):
    admin = command("token", "create", "--store", folder, "--rights", "admin").stdout.strip()
    with command_serving(folder, tmp_path / "log") as (_, url):
        printed = subprocess.check_output(
            [sys.executable, ROOT / "examples" / "many_users.py", url],
            env=os.environ | {"HARKBACK_TOKEN": admin},
            text=True,
        )
    first, _, alice, bob, closing = printed.split("assistant> Noted.\n\n")
    assert "(no memories)" in first
    assert ("peanuts" in alice, "shellfish" in alice) == (True, False)
    assert ("peanuts" in bob, "shellfish" in bob) == (False, True)
    assert closing == "Erased 4 records of alice.\nErased 4 records of bob.\n"
    with Store(folder) as store:
        assert store.records() == []
