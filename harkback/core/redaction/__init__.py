"""Remove credentials from text, recognising them by their format or by what stands beside them.

Redaction takes linear time by construction. Every repeat in a rule's pattern is bounded, a value is
judged by a bounded part of it, and what is read beyond that is removed and not searched again.
"""

from harkback.core.redaction.redactor import Redactor, could_be_redacted, redacted_details
from harkback.core.redaction.switch import is_redacting, redacting

__all__ = ["Redactor", "could_be_redacted", "is_redacting", "redacted_details", "redacting"]
