"""What a model makes of chatter with no subject: the point from which it is judged whether texts are alike."""

import numpy as np

from remora.search.arrays import Array
from remora.search.embedding import Model

_CHATTER = (
    "Okay, thanks, that sounds good.",
    "Can you help me with this?",
    "What should we do next?",
    "Please fix the code and run it again.",
    "I was thinking about it yesterday.",
    "Here is a summary of the main points.",
    "好的，谢谢，就这样吧。",
    "你能帮我看一下这个吗？",
    "接下来应该做什么？",
    "把代码改一下再运行。",
)


def background_of(model: Model) -> Array:
    mean: Array = np.mean([model.encode_query(text) for text in _CHATTER], axis=0)
    return mean
