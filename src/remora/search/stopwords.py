"""Word lists. Stop words say nothing of a question's subject: they are indexed, but asked for only as a last resort."""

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
conversation conversations discussed earlier mention mentioned previously recall remember remind said say talked
tell told
"""
_CHINESE = """
我们 你们 他们 她们 它们 咱们 自己 这个 那个 这些 那些 这里 那里 这样 那样 这么 那么 这种 那种
什么 怎么 怎么样 怎样 如何 为什么 为啥 哪个 哪些 哪里 哪儿 哪种 多少 是否 是不是 有没有 能不能 可不可以 要不要
可以 应该 可能 需要 一下 一个 一些 一点 一定 已经 还是 还有 或者 但是 可是 不过 因为 所以 如果
然后 而且 就是 真的 真是 非常 特别 比较 觉得 知道 记得 告诉 请问 帮我 现在 时候 之前 以前 之后
以后 关于 来着 你好 您好 谢谢 好的 哈哈 没有 的 了 吗 呢 吧 啊 呀 哦 嗯 哇
嘿 啦 嘛 我 你 您
"""

_ROUTINE = """
add again bug change check clean code commit continue create delete diff error explain fail file fix function go good
help implement look make need new next open please problem project refactor remove rename review run show start test
mean thing try typo update use want work write
继续 修复 修改 改动 添加 加上 新增 新建 删除 删掉 代码 文件 函数 方法 运行 执行 测试 提交 实现 检查 解释 优化 重构 更新
意思 问题 错误 报错 项目 使用 看看 写 改 加 看
"""
_IRREGULAR = """
became:become began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build came:come
caught:catch children:child chose:choose chosen:choose drew:draw drawn:draw drove:drive driven:drive ate:eat eaten:eat
felt:feel flew:fly flown:fly forgot:forget forgotten:forget found:find froze:freeze frozen:freeze gave:give given:give
went:go gone:go goes:go grew:grow grown:grow heard:hear held:hold hid:hide hidden:hide kept:keep knew:know known:know
lost:lose made:make meant:mean met:meet paid:pay ran:run rode:ride sang:sing seen:see saw:see sent:send slept:sleep
sold:sell spent:spend spoke:speak spoken:speak taught:teach thought:think threw:throw thrown:throw took:take taken:take
won:win wore:wear wrote:write written:write
"""

ROUTINE_WORDS = _ROUTINE
"""Said in any piece of programming work, so sharing them does not show that two texts have one subject."""
IRREGULAR_FORMS = dict(pair.split(":") for pair in _IRREGULAR.split())
"""Forms that a stemmer cannot bring together."""
ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())
CHINESE_STOP_WORDS = frozenset(_CHINESE.split())
# These mean little alone but also occur inside words that matter.
CHINESE_STOP_CHARACTERS = frozenset(
    "是在有和与或也都就还又很太不没要会能把被给让对从到为这那他她它们个么得地着过做说用请一好啥谁哪"
)
