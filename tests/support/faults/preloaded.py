"""What the fork server does once, so that a killed child is replaced in milliseconds."""

import gc
import importlib
import tempfile
import warnings
from importlib.util import find_spec

from tests.support.faults.children import open_store
from tests.support.stores import erase

# Nothing of LanceDB's is running yet when the server forks.
warnings.filterwarnings("ignore", "lancedb fork support")
LANCEDB = ("lancedb", "pyarrow.dataset") if find_spec("lancedb") else ()
for name in ("pytest", "click", "filelock", *LANCEDB, "numpy.ma"):
    importlib.import_module(name)
for name in ("storm", "disks", "interrupts", "redaction"):
    importlib.import_module(f"tests.support.faults.{name}")

# Compiling the text patterns would take each child longer than its work does.
with tempfile.TemporaryDirectory() as folder, open_store(folder, "auto") as store:
    store.session("s").add("zq1qz harbour in part0")
    store.recall("zq1qz harbour")
    erase(store, prefix="s")
gc.freeze()  # A collection in a child would copy every page.
