"""Messages that say nothing worth keeping or searching for."""

import re
import unicodedata

from remora.screening.patterns import lazy

_SMALL_TALK = """hi|hello|hey|yo|hiya|morning|good morning|good afternoon|good evening|good night|how are you|what's up
|are you there|you there|there|bye|goodbye|see you|later|thanks|thank you|thx|ty|cheers|many thanks|a lot|so much
|very much
|ok|okay|k|kk|yes|yeah|yep|yup|y|sure|fine|good|great|nice|cool|perfect|awesome|excellent|right|alright|all right
|correct
|exactly|agreed|got it|i see|understood|noted|will do|done|sounds good|looks good|to me|lgtm|makes sense|that works
|it works
|works|that's it|that's all|that's fine|that's right|that's great|well done|good job|nice work|great work|sorry|please
|pls
|no problem|no worries|you're welcome|never mind|oh|ah|hmm|um|wow|lol|oops|sounds great|nice one|that worked|it worked
|keep it up|3q|now|then|and|just|again|all good
|ping|pong|heartbeat|heartbeat ok|keepalive|keep alive|health check|healthcheck|no reply|still there|still alive
|你好|您好|嗨|哈喽|早|早安|早上好|上午好|中午好|下午好|晚上好|晚安|在吗|在不在|在么|还在吗|再见|拜拜|谢谢|多谢|感谢
|非常感谢|谢|辛苦|麻烦
|好|好的|好滴|行|可以|对|是|嗯|恩|哦|噢|喔|哈|嘿|呵|嘻|额|呃|收到|明白|知道|了解|懂|没问题|没错|没事|不错|很好|挺好
|太好|太棒|真棒|棒|赞|牛|厉害|完美
|同意|确认|确定|搞定|完成|就这样|先这样|就这么办|不客气|抱歉|不好意思|算了|心跳|心跳检测|謝謝|請|请|你|您|我|那|就|的
|了|啦|吧|啊|呀|呢|嘞|哒|哟|咯|吗"""
_REFUSALS = "no|nope|nah|n|not yet|not now|不|没有|不是|不对|不行|不用|不要"
_NUDGES = """continue|go|go on|go ahead|go for it|proceed|carry on|keep going|next|next step|next one|resume|retry
|try again
|can you|do|do it|do that|let's go|let's do it|start|stop|wait|hold on|cancel|undo|commit|push|merge|ship|fix|run
|rerun|test|testing
|apply|revert|it|this|that|them|the changes|changes|the tests|tests
|继续|繼續|接着|接着来|下一步|下一个|然后|开始|停|停止|暂停|等等|等一下|稍等|取消|撤销|重试|再试|再来|试试|一次|一下
|提交|推送|合并|执行|运行|跑|测试|修复
|改|做|干|写|说|帮我|并|代码"""


def _phrases(*lists: str) -> str:
    """Any run of the phrases. Taking the longest one and never going back keeps it linear."""
    phrases = sorted({phrase.strip() for each in lists for phrase in each.split("|")}, key=len, reverse=True)
    spelled = (phrase.replace("'", "").replace(" ", "[ ]") + r"\b" * phrase.isascii() for phrase in phrases)
    return rf"(?:[ ]|(?:ha)++h?\b|6++\b|\d\d?\b|{'|'.join(spelled)})*+"


# A refusal beside a verb is a rule ("不要提交"), so the two lists are never mixed.
_ANSWER = lazy(_phrases(_SMALL_TALK, _REFUSALS))
_NUDGE = lazy(_phrases(_SMALL_TALK, _NUDGES))
# "Go 1.22" is made of a nudge and two small numbers.
_VERSION = lazy(r"[a-z][ ]?\d+\.\d")
_WORD = re.compile(r"[^\W_]+")
_LONGEST = 200


def is_trivial(text: str) -> bool:
    """True of greetings, thanks, bare answers, nudges such as "继续" and heartbeats, and of text with no word in it."""
    if len(text) > _LONGEST:
        return not any(map(str.isalnum, text))
    text = unicodedata.normalize("NFKC", text).replace("'", "").replace("’", "")
    if _VERSION().search(text):
        return False
    words = " ".join(_WORD.findall(text))
    return bool(_ANSWER().fullmatch(words) or _NUDGE().fullmatch(words))
