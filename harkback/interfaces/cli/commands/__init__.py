"""The commands. `app.py` imports a module only when one of its commands is needed."""
