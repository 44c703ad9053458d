"""What the fork server imports once, so that a killed child is replaced in milliseconds."""

import importlib
import warnings

# Nothing of LanceDB's is running yet when the server forks.
warnings.filterwarnings("ignore", "lancedb fork support")
for name in ("pytest", "filelock", "lancedb", "pyarrow.dataset", "tests.support.faults.children"):
    importlib.import_module(name)
