"""The front ends. Each parses a request, calls the Store and formats the result."""
