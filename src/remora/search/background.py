"""What a model makes of chatter with no subject: the point from which it is judged whether texts are alike."""

import numpy as np

from remora.search.arrays import Array
from remora.search.embedding import Model

_CHATTER = (
    "Okay, thanks, that sounds good.",
    "Can you help me with this?",
    "Go on with the next one.",
    "Please fix the code and run it again.",
    "I was thinking about it yesterday.",
    "Here is a summary of the main points.",
    "好的，谢谢，就这样吧。",
    "你能帮我看一下这个吗？",
    "继续，做下一个。",
    "把代码改一下再运行。",
)


def background_of(model: Model) -> Array:
    """A row for each piece of chatter."""
    return np.array([model.encode_query(text) for text in _CHATTER])
