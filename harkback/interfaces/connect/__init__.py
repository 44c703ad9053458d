"""Edit the configuration of agents' clients, and undo the edit."""
