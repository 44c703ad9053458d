import sys
from functools import partial

import pytest

from tests.support.faults.children import in_child
from tests.support.faults.columns import with_low_thresholds

# These tests fork, send signals and set resource limits.
collect_ignore_glob = ["test_*.py"] if sys.platform == "win32" else []


@pytest.fixture(params=["auto", "columns", pytest.param("lancedb", marks=pytest.mark.lancedb)])
def on_each_index(request):
    """Run a scenario in a child, with no index, with columns, or with those and LanceDB."""

    def run(scenario, place, *arguments):
        index = "lancedb" if request.param == "lancedb" else "auto"
        if request.param != "auto":
            scenario = partial(with_low_thresholds, scenario)
        return in_child(scenario, place, index, *arguments)

    run.has_columns = request.param != "auto"
    return run
