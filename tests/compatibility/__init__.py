"""The two promises to users: released programs keep working, and released stores open whole."""
