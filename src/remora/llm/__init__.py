"""The one way to a language model. No call is made until the user has picked a provider."""

from remora.llm.calling import complete
from remora.llm.consent import chosen_since
from remora.llm.exchange import BadReply, NoModel
from remora.llm.prompt import Prompt, cited, estimate_tokens, numbered, quoted
from remora.llm.provider import available, chosen

__all__ = [
    "BadReply",
    "NoModel",
    "Prompt",
    "available",
    "chosen",
    "chosen_since",
    "cited",
    "complete",
    "estimate_tokens",
    "numbered",
    "quoted",
]
