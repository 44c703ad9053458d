"""mem0's `Memory` and `AsyncMemory`, on a Harkback store. They do not need mem0."""

from harkback.interfaces.mem0.arguments import ValidationError
from harkback.interfaces.mem0.asynchronous import AsyncMemory
from harkback.interfaces.mem0.memory import Memory

__all__ = ["AsyncMemory", "Memory", "ValidationError"]
