"""Export and import: a space as JSON Lines."""
