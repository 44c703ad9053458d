"""Export a space as JSON Lines, restore an export, and sync transcripts into sessions."""
