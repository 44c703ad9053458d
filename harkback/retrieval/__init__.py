"""All of recall, grouped by stage. Start at `pipeline.py`."""
