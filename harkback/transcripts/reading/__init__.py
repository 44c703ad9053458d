"""From paths and streams to JSON values and times, knowing nothing of any tool's format."""
