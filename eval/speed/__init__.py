"""Harkback's speed beside its peers. Run `python -m eval.speed --help`."""

import os

# LanceDB reads this as it loads. Printing its warnings would add to its time.
os.environ.setdefault("LANCEDB_LOG", "error")
