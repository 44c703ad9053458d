"""Choose the lasting statements of a scope. `context/profile.py` packs them into a block."""
