"""Things that the user explicitly asks to have remembered, or lays down for the future."""

from collections.abc import Iterator
from dataclasses import dataclass

from remora.facts.pasted import mask_quotations, typed_text
from remora.facts.sentences import SENTENCE, is_doubtful, is_hearsay, is_question
from remora.screening.patterns import lazy
from remora.screening.trivia import is_trivial

_CUES = (
    "记",
    "記",
    "以后",
    "以後",
    "今后",
    "往后",
    "从现在",
    "从今",
    "别忘",
    "remember",
    "forget",
    "now on",
    "forward",
    "in mind",
    "future",
    "a note",
    "hencefor",
)

_CLAUSE_START = r"""(?:^|(?<=[,，;；—]))[ *•-]*(?:\d\d?[.、)][ ]?)?
    (?:(?:also|and|but|so|oh|ok|okay|btw|please|just|now|important|one[ ]more[ ]thing)\b[ :]*|另外|还有|对了|那么?
    |所以|但是?|请|麻烦|注意[:：]?)*+"""
_REMEMBER = lazy(
    rf"""{_CLAUSE_START}(?:
      (?:我希望|你|帮我|给我|一定|务必|千万|要|请|全局)*+(?:[记記]住|记一下|记下来?|牢记|谨记|记好|记着
      |记录一下(?=[:：]))
        (?:了(?=[:：]))?(?![了的没吗]|日志|密码(?![是为])|我(?:选项|功能|按钮|复选|勾选|[\"”])|登录|上次
        |用户的?(?:选择|上次|登录|偏好)|[^，,:：]{{0,8}}(?:功能|选框)|[^，,:：]{{0,20}}到日志)
        (?:一下)?
        (?:(?:(?:这|以下|下面|如下)[一两三几些]?[个点条件]?(?:事情?|规则|约定|内容)?|一[点件]事?)?[啊哦哈呀吧]?
        (?=[ :：,，。.!！]|$))?
    | (?:(?:i[ ](?:want|need)[ ]you[ ]to|always)[ ])?
        (?:remember|(?:keep|bear)[ ](?:this[ ]|that[ ])?in[ ]mind|make[ ]a[ ]note)
        (?:[ ](?:for|in|across)[ ](?:all|every)[ ](?:my[ ])?projects?)?
        (?: (?:[ ](?:this|that|these(?:[ ]\w+)?|the[ ]following))?(?=\**[ ]?[:：,—]|[ ]-[ ]|[.!]*$) | [ ]that\b
          | (?=[ ](?:we|i|our|my|this[ ](?:project|repo))\b)
          | [ ]to(?=[ ](?:always|never|use|avoid)\b|.{{0,200}}\b(?:every|whenever|always)\b)
          | (?<=always[ ]remember)[ ]to\b | (?=[ ](?:the[ ].{{1,40}}|(?!me\b|password)\w+)[ ](?:is|are|uses|runs)[ ]) )
    | (?:don't|do[ ]not|never)[ ]forget[ ]that\b | 别忘了(?=[，,]?我们)
    | for[ ]future[ ]reference
    )(?:\*\*)?[ :：,，—]*(?:\*\*[ ]|-[ ])?"""
)
_ONWARD = r"""from[ ]now[ ]on|henceforth|from[ ]here[ ]on|moving[ ]forward(?=,)
    |(?<!when[ ])(?<!while[ ])(?<!keeps[ ])(?<!\bis[ ])going[ ]forward(?![ ](?:in|and|or|to|through|is)\b)"""
# What makes words about the future an order, and not a hope or a reason.
_ORDER_FOLLOWS = r"""(?![^，,]{0,30}(?:方便|就懂|容易))
    (?=.{0,40}?(?:都(?![会没是]|不对)|一律|统一|全部|请|(?<![需只主重想])要|别(?![人的处])|必须|只|每次|加上|一点
    |(?<![有作费能])用(?![户到得起]|[。.!！]*$)|记得|禁止|不再|不[准许]|默认|叫我|你就?叫|尽量|先))"""
# 提交信息以后都用中文 has a topic before 以后, where 部署以后都要检查 has an event.
_TOPIC = r"""(?:你|我们?|咱们|大家|这个|本|所有|全部|每个|任何|的|[里中在 ]|项目|仓库|提交信息|commit[ ]messages?|注释
    |文档|代码|日志|接口|分支名?
    |变量名|依赖|回[复答](?=以后都用))*+"""
_STANDING = lazy(
    rf"""{_CLAUSE_START}(?P<rule>
      (?:{_ONWARD}|in[ ](?:the[ ])?future(?=,?[ ](?:please|always|never|use|don't|do[ ]not)\b))\b
    | (?!(?:that|this|it)(?:'s|[ ]is)[ ]the[ ]|[ ])[^,，;；]{{1,120}}?[ ](?:{_ONWARD})(?=[.!]*$|,)
    | [^,，;；]{{0,20}}?(?:从现在(?:起|开始)|从今(?:以后|往后|天?起|天开始)|(?<!如)今后)
        (?:(?![^，,]{{0,3}}的)(?=.{{3}}|[:：])|{_ORDER_FOLLOWS})
    | [^,，;；]{{1,12}}?(?<![天周月年时钟秒完了好])以后(?=(?:都|统一|一律)改?用(?!不[了上]|的))
    | {_TOPIC}(?:以[后後]|往后(?![翻移退推挪看找数查滚拉排]))(?!再(?!也)|的事|会|就会|要是|还(?!是))
        {_ORDER_FOLLOWS}
    )"""
)
_REMINISCENCE = lazy(
    r"""(?:time|day|night|when|how)\b | (?!(?:in|on|for|at|if|before|after|whenever)\b)(?:\w+[ ]){1,2}(?:we|i|you)[ ]
    (?:had|saw|did|were|\w+ed)\b
    | (?:we|i)[ ](?:talked|discussed|used[ ]to|once|were)\b | .{0,200}\b(?:from|of)[ ](?:last[ ]\w+|yesterday)\W*$
    | \w+[ ]\w+,[ ](?:it|the[ ]one)\b | 那[次天年时]|当[时年初]"""
)
_JUST_THIS_ONCE = lazy(r"\bthis[ ]time\W*$|^这次(?!的)")
# In 加个缓存，记住上次的结果 it is the program that is to remember, and what follows is a thing, not a statement.
_THING_TO_HOLD = lazy(r"(?<=[记記]住)[^ :：,，是用叫要不别在为都有先只必欢]*(?:用户[^是用叫要不别在为都有先只必欢]*)?$")
_CONDITION = lazy(r"^\W*(?:if|when|after|once)\b|如果|要是")
_NOTHING_SAID = lazy(r"(?:\W*(?:from[ ]now[ ]on|going[ ]forward|从现在(?:起|开始)|今后|以后都?))?[\s\"_,，:：。.!！]*")
# A tag that asks for agreement, or a request that follows in the same sentence.
_TAIL = lazy(
    r"""[,，;； ][ ]?(?:(?<=[,，])|(?<=,[ ]))(?:ok(?:ay)?|got[ ]it|alright|thanks|好吗|好不好|行吗|可以吗|知道了?吗
    |明白了?吗|记住了吗|谢谢)[?？.。!！]*$
    | [,，;；][ ]?(?:(?:然后|现在|接下来|顺便|先|请)+帮我|(?:and[ ])?now[ ]|(?:so[ ])?(?:can|could)[ ]you[ ]).*"""
)
_ITEM = lazy(r"[ \t]*(?:[-*•][ ]|\d\d?[.、)）][ ]?)(?=\S)")
_ALL_PROJECTS = r"""(?:(?:all|every|any)[ ](?:of[ ])?(?:my[ ]|our[ ])?|across[ ](?:my[ ])?|(?:whichever|whatever)[ ])
    (?:projects?|repos?|repositories)\b(?![ ](?:in|under|here|files?|members?|settings|dependencies)\b)"""
_ALL_PROJECTS_CHINESE = r"""(?:所有|全部|任何|每一?个|跨|(?:不管|无论)[在是]?(?:哪个|什么))的?(?:项目|仓库)
    (?!成员|文件|依赖|配置)"""
EVERYWHERE = lazy(rf"(?<!not[ ])\b{_ALL_PROJECTS} | (?<!不是){_ALL_PROJECTS_CHINESE}")
# The words must say where the statement holds. In "admins can see all projects" they are what it is about.
_HOLDS_EVERYWHERE = lazy(
    rf"""(?:^|\n|[,:;][ ]|\bremember[ ](?:that[ ])?)
        (?:in[ ]|for[ ]|across[ ]|(?=\w+[ ](?:of[ ])?my[ ]|wh|across)){_ALL_PROJECTS}
    | (?:^|\n|[,:;][ ]|\bnow[ ]on[ ])(?:please[ ])?(?:i|we|use|always|never|don't|answer|reply|write)\b
        [^,;\n]{{0,120}}?(?<!not)[ ](?:in[ ]|for[ ]|across[ ]|(?=across)){_ALL_PROJECTS}
    | (?:^|[\n，,：:；; ]|记住|以后|今后)(?:我的?)?[在对]?{_ALL_PROJECTS_CHINESE}
        (?=[里中]?[，,：:]|[^，,。]{{0,8}}(?:用(?!户)|一律|统一|都不?[要别]|喜欢))
    | (?:以后|今后)在?每一?个(?:项目|仓库) | 全局记住"""
)


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    # The user said that it holds in all their projects.
    personal: bool


def find_statements(message: str) -> list[Statement]:
    """The user's explicit statements, each in their own words less a lead-in such as "记住："."""
    lowered = message.lower()
    if not any(cue in lowered for cue in _CUES):
        return []
    text = typed_text(message)
    masked = mask_quotations(text)
    sentences = [found.span() for found in SENTENCE().finditer(masked) if found[0].strip()]
    statements: dict[str, Statement] = {}
    for number, (opening, _) in enumerate(sentences):
        for start, end in _stated(masked, sentences, number):
            words = masked[start:end].strip()
            said = text[start:end].strip()
            is_empty = _NOTHING_SAID().fullmatch(words) and not words.startswith('"')
            if not (is_empty or is_question(words) or is_trivial(said)):
                personal = bool(
                    _HOLDS_EVERYWHERE().search(masked[min(opening, start) : sentences[number][1]] + "\n" + words)
                )
                statements.setdefault(said, Statement(said, personal))
    return list(statements.values())


def _stated(masked: str, sentences: list[tuple[int, int]], number: int) -> Iterator[tuple[int, int]]:
    """Where the things that one sentence asks to keep stand."""
    start, end = sentences[number]
    sentence = masked[start:end].rstrip()
    if tail := _TAIL().search(sentence):
        sentence = sentence[: tail.start()]
    end = start + len(sentence)
    if is_question(sentence):
        return
    remember, standing = _REMEMBER().search(sentence), _STANDING().search(sentence)
    if remember and not (standing and standing.start() < remember.start()):
        before, content = sentence[: remember.start()], sentence[remember.end() :]
        if is_hearsay(before) or _REMINISCENCE().match(content) or _JUST_THIS_ONCE().search(content):
            return
        if content.strip("。.!！") and not is_trivial(before) and _THING_TO_HOLD().match(sentence, remember.end()):
            return
        if not _NOTHING_SAID().fullmatch(content) or content.startswith('"'):
            yield start + remember.end(), end
        elif sentence.endswith((":", "：")):
            yield from _listed(masked, end)
        elif not is_trivial(before):
            yield start, start + len(before.rstrip(",，;；— "))
        elif (
            number
            and ("这" in sentence or "th" in sentence.lower())
            and not is_hearsay(masked[slice(*sentences[number - 1])])
        ):
            yield sentences[number - 1]
        elif number + 1 < len(sentences) and not number:
            yield sentences[1]
    elif standing and not (is_hearsay(sentence[: standing.end()]) or is_doubtful(sentence)):
        before = sentence[: standing.start()]
        if sentence.endswith((":", "：")):
            yield from _listed(masked, end)
        else:
            keeps_opening = _CONDITION().search(before) or _HOLDS_EVERYWHERE().search(before)
            yield start + (0 if keeps_opening else standing.start("rule")), end


def _listed(masked: str, position: int) -> Iterator[tuple[int, int]]:
    """The items of the list that follows, or else the next line."""
    listed = False
    for line in masked[position:].splitlines(keepends=True):
        if item := _ITEM().match(line):
            listed = True
            yield position + item.end(), position + len(line)
        elif line.strip():
            if not listed and masked[position - 2 : position] != "\n\n":
                yield position, position + len(line)
            return
        position += len(line)
