"""The one way to a language model. No call is made until the user has picked a provider."""

from remora.llm.calling import available, chosen, complete
from remora.llm.exchange import BadReply, NoModel
from remora.llm.prompt import Prompt, cited, estimate_tokens, numbered, quoted

__all__ = [
    "BadReply",
    "NoModel",
    "Prompt",
    "available",
    "chosen",
    "cited",
    "complete",
    "estimate_tokens",
    "numbered",
    "quoted",
]
