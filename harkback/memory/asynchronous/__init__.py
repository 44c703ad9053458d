"""The Store for asyncio programs. Only this imports asyncio, which is slow to load."""
