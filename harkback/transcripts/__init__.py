"""Other tools' chat files: reading them into a store, and repairing VS Code's."""
