import sys

# These tests fork, send signals and set resource limits.
collect_ignore_glob = ["test_*.py"] if sys.platform == "win32" else []
