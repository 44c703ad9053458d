"""Add Harkback to the configuration of an agent's client, or remove it."""
