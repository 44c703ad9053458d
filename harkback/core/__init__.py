"""The write path, and the state, types and input rules that everything above it shares."""
