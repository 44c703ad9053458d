"""Seeded faults. The tests run each scenario briefly, and `eval/soak.py` runs them at length."""
