from importlib.util import find_spec

# The benchmark measures against LanceDB.
collect_ignore_glob = [] if find_spec("lancedb") else ["test_*.py"]
