"""Words that say nothing about a question's subject. They are indexed, but asked for only when nothing else is."""

_ENGLISH = """
a about above after again all also am an and any anything are aren't as at be because been before being below between
both but by can can't could couldn't did didn't do does doesn't doing don't done down during each either else ever few
for from further get gets got had hadn't has hasn't have haven't having he he's her here hers herself him himself his
how i i'd i'll i'm i've if in into is isn't it it's its itself just kind kinds let let's likely many may me might more
most much must my myself no nor not now of off on once only or other our ours ourselves out over own same shall she
she's should shouldn't so some something such than that that's the their theirs them themselves then there there's
these they they're this those through to too under until up us very was wasn't we we'd we'll we're we've were weren't
what what's when where where's which while who who's whom whose why will with won't would wouldn't you you'd you'll
you're you've your yours yourself
ah alright bye cool hello hey hi hmm oh ok okay please sure thank thanks thx yeah yep yes
mention mentioned recall remember remind said say tell told
"""
_CHINESE = """
我们 你们 他们 她们 它们 咱们 自己 这个 那个 这些 那些 这里 那里 这样 那样 这么 那么 这种 那种 什么 怎么 怎么样 怎样 如何
为什么 为啥 哪个 哪些 哪里 哪儿 哪种 多少 是否 是不是 有没有 能不能 可不可以 要不要 可以 应该 可能 需要 一下 一个 一些 一点
一定 已经 还是 还有 或者 但是 可是 不过 因为 所以 如果 然后 而且 就是 真的 真是 非常 特别 比较 觉得 知道 记得 告诉 请问 帮我
现在 时候 之前 以前 之后 以后 关于 来着 你好 您好 谢谢 好的 哈哈 没有 的 了 吗 呢 吧 啊 呀 哦 嗯 哇 嘿 啦 嘛 我 你 您
"""

ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())
CHINESE_STOP_WORDS = frozenset(_CHINESE.split())
# These mean little alone but also occur inside words that matter.
CHINESE_STOP_CHARACTERS = frozenset(
    "是在有和与或也都就还又很太不没要会能把被给让对从到为这那他她它们个么得地着过做说用请一好啥谁哪"
)
