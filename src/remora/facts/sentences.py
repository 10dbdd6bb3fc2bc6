"""What kind of thing a sentence is."""

from remora.screening.patterns import lazy

SENTENCE = lazy(
    r"(?:[^\n。！？!?.]|[.!?](?=[\w=/$(\[-])|(?<=\be\.g)\.|(?<=\bi\.e)\.|(?<=^\d)\.|(?<=\n\d)\.)++[。！？!?.]*+"
)

_QUESTION = lazy(
    r"""[?？][!！\s]*$ | [吗么呢][。.!！\s]*$(?<!那么)(?<!这么) | 是不是|要不要|能不能|可不可以|会不会|有没有|行不行
    |好不好|用不用
    | (?<![论管])(?<!不要)(?:怎么(?:办|样|做|弄)|为什么|为啥|[用是](?:什么|啥|哪)|如何)(?![^，,。]{0,12}都)
    | ^\W*(?:(?:do|did|can|could|should|would|will|shall|are|have)[ ](?:you|we|i)|does|is[ ](?:it|this|that|there)
        |(?:what|why|how|which|when|where)[ ](?:is|are|do|does|did|should|about|if|not))\b"""
)
_HEARSAY = lazy(
    r"""(?<!\bi[ ])(?<!\bwe[ ])\b(?:said|says|told[ ](?:me|us)|wrote|claims?|suggest(?:s|ed)|according[ ]to|heard
    |for[ ]example)\b
    | (?<![我再来话])(?<!我跟你)(?<!我们)说(?![明中英])|写[着道]|据称|比如|例如"""
)
_DOUBT = lazy(
    r"""\b(?:maybe|perhaps|might|probably|not[ ]sure|thinking[ ](?:of|about)|consider(?:ing)?|wonder\w*|suppose
    |imagine|wish
    |someday|we[ ]could|what[ ]if)\b | 也许|或许|(?<![尽不])可能|大概|说不定|考虑|不确定(?![的时就])|假[如设]
    |要不(?![要然])|再说|有空|有机会"""
)


def is_question(sentence: str) -> bool:
    return bool(_QUESTION().search(sentence))


def is_hearsay(sentence: str) -> bool:
    return bool(_HEARSAY().search(sentence))


def is_doubtful(sentence: str) -> bool:
    return bool(_DOUBT().search(sentence))
