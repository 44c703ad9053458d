"""Harkback: memory for LLM agents."""
