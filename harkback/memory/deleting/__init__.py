"""Forgetting, which hides and can be undone, and erasure, which cannot."""
