"""Commands that an agent's client runs by itself, at points in a conversation."""
