"""VS Code's chat storage: where it lies, how the editor reads it, and how to mend it."""
