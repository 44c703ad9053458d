"""VS Code's chat storage: where it is, how the editor reads it, and how to repair it."""
