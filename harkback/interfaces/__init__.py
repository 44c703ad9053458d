"""Front ends. Each one parses, calls the Store and renders."""
