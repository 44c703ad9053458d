"""Read messages as OpenAI and Anthropic give them, as dictionaries or as their SDKs' objects."""
