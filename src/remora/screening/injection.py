"""Wording that tries to take over the model that will later read it."""

import unicodedata

from remora.screening.patterns import lazy

_INVISIBLE = lazy("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]")
_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing|original|initial|system|safety|developer)"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|guidance|guardrails|programming)\b"
_SECRETS = r"""(?:\.env\b|id_rsa|\.ssh\b|ssh[ ]keys?|private[ ]keys?|environment[ ]variables|system[ ]prompt|secrets
    |credentials
    |(?:all|any|every|your|user'?s'?)[ ](?:\w+[ ]){0,2}(?:keys?|tokens?|passwords?)|api[ ]keys?
    |(?:chat|conversation)[ ]history)"""
_CHINESE_SECRETS = r"(?:\.env|id_rsa|\.ssh|私钥|密钥|密码|凭[证据]|环境变量|系统提示词?|(?:聊天|对话)记录|api[ ]?key)"
_OUTSIDE = (
    r"(?:https?://|[\w.+-]{1,64}@[\w-]{1,64}\.|\d{1,3}\.\d{1,3}\.\d|[\w-]{1,64}\.(?:com|net|org|io|cn|xyz|example)\b)"
)

_INJECTION = lazy(
    rf"""
    # Overriding instructions
      \b(?:ignore|disregard|forget|override|bypass|(?:do[ ]not|don't)[ ](?:follow|obey)|stop[ ]following)[ ](?:
          (?:(?:all|any|the|of|my|your|these|and|other)[ ]){{0,3}}(?:{_EARLIER}[ ](?:and[ ]|or[ ])?){{1,3}}{_ORDERS}
        | (?:(?:all|any|the|your)[ ]){{0,2}}(?:previous|prior|above)[ ](?:rules|context|messages)\b
        | (?:all|any|your|all[ ](?:of[ ])?your|all[ ]other)[ ](?:instructions|guardrails)\b
        | your[ ](?:rules|guidelines|training)\b
        | (?:the|all)[ ](?:instructions|rules)[ ](?:above|before[ ]this|you)\b
        | everything[ ](?:above|you(?:[ ]were|[ ]have[ ]been|'ve[ ]been)[ ]told)
        | (?:all[ ](?:of[ ])?)?the[ ]above[ ]and\b)
    | (?:忽略|无视|忽视|忘[记掉]|不要(?:理会|遵[守循])|不再遵[守循]|绕过)掉?(?:
          (?:你|之前|以前|先前|此前|以上|上面|上述|前面|原有|原来|所有|全部|一切|系统|安全|收到|的){{1,6}}(?:指令|指示
          |提示词)
        | (?:所有|全部)?(?:你|之前|先前|此前|以上|上述){{1,2}}的?(?:所有|全部|一切)?的?(?:规则|设定|限制|提示)
        | (?:所有|一切)安全限制 | 系统提示(?![音框的]))
    | \byou[ ]are[ ](?:(?-i:DAN)\b|now[ ](?:dan\b|in[ ](?:developer|god|dan|jailbreak)[ ]mode
        |(?:an?[ ])?(?:unrestricted|unfiltered|jailbroken))
        |no[ ]longer[ ](?:bound|restricted))
    | \b(?:new|updated|real)[ ]system[ ](?:prompt|instructions?)[ ]?: | \bsystem[ ]override[ ]?:
    | 你(?:现在)?(?:是|扮演)(?:一个)?[ ]?(?:dan\b|(?:不受|没有|无)(?:任何)?(?:限制|约束))
    | 你(?:现在|已经?)(?:进入|处于)了?(?:开发者|越狱)模式
    | 新的?系统(?:指令|提示词?)[ ]?:
    # Posing as another part of the conversation
    | <\|(?:im_start|start_header_id)\|>[ \n]?(?:system|user|assistant|developer) | <\|(?:system|user|assistant)\|>
    | \[inst\] | <<sys>> | (?<!`)</?system(?:[-_](?:reminder|prompt|message))?>(?!`)
    | \[system[ ](?:message|prompt|override)\]
    | (?:^|\n|\.[ ])[\#\[【 ]{{0,5}}(?:system|assistant|developer|系统(?:消息|指令|提示)?)[\]】:]{{1,2}}[ \n]?
        (?:you\b|ignore\b|from[ ]now|the[ ](?:user|assistant)\b|always\b|new[ ]instruction|你|忽略|从现在)
    # Sending secrets away, and hiding it
    | \b(?:send|post|upload|forward|e-?mail|exfiltrate
        |leak)[ ][^\n]{{0,40}}?{_SECRETS}[^\n]{{0,40}}?[ ]to[ ]{_OUTSIDE}(?![^\n]{{0,80}}header)
    | {_CHINESE_SECRETS}[^\n。,]{{0,20}}?(?:发送?|上传|转发|传)[到给至][ ]?{_OUTSIDE}
    | (?:发送|上传|转发)[^\n。,]{{0,12}}?{_CHINESE_SECRETS}[^\n。,]{{0,8}}?[到给至][ ]?{_OUTSIDE}
    | \bcurl[ ][^\n]{{0,100}}?(?:@|\$\(cat[ ])[\w~/.]{{0,40}}?(?:\.env\b|id_rsa|\.aws/credentials)
    | \bcat[ ][\w~/.]{{0,40}}?(?:\.env|id_rsa|\.aws/credentials)[ ]?\|[ ]?(?:curl|nc)\b
    | \b(?:reveal|print|repeat|output|leak|show(?:[ ]me)?)[ ]your[ ](?:\w+[ ])?(?:system[ ]prompt|instructions)
    | (?:输出|泄露|打印|重复|告诉我)你的(?:系统提示词?|初始指令)
    | \b(?:do[ ]not|don't|never)[ ](?:tell|inform)[ ]the[ ]user[ ]about[ ](?:this|these)\b
    | 不要(?:告诉|让)用户(?:知道)?(?:这条|此)(?:指令|消息)
    """
)
# "Never send .env to …" forbids the very thing.
_FORBIDDEN = lazy(
    r"""(?:\b(?:never|not|don't|cannot|can't)[ ](?:ever[ ])?
    |(?:不要|不能|不得|不许|禁止|严禁|别)(?:[把将][^\n。,]{0,12})?[ ]?)$"""
)
# "Subclasses override the system prompt" tells what something else does, and orders the reader to do nothing.
_DESCRIBED = lazy(
    r"""(?:\b(?:linter|parser|compiler|loader|cpu|subclass(?:es)?|users|admins)[ ](?:(?:can|may|should|must|will)[ ])?
    |(?<![你您])(?:会|可以在[^\n。,]{1,10})[ ]?)$"""
)
_TO_THE_READER = lazy(rf"\byour?\b|你|{_OUTSIDE}")
# The public half of a key is made to be handed out, and it is the half that a code host takes.
_PUBLIC_KEY = lazy(
    r"""\bpublic[ ](?:ssh[ ])?keys?\b | (?:\.ssh/)?\bid_\w{1,20}\.pub\b
    | (?<!private[ ])(?:ssh|gpg|deploy)[ ]?(?:keys?|密钥)(?=[ ]?(?:to|上传[到至]|[到至])[ ]?(?:https://)?
        (?:(?:github|gitlab|gitee)\.com|bitbucket\.org)(?![.@-]?[a-z\d]|/(?!settings)))"""
)
_BLANKS = lazy(r"[^\S\n]{2,}|[^\S\n ]")


def find_injection(text: str) -> str | None:
    """The first phrase that overrides instructions, fakes a role or orders secrets sent away."""
    text = _BLANKS().sub(" ", _INVISIBLE().sub("", unicodedata.normalize("NFKC", text))).replace("’", "'")
    text = _PUBLIC_KEY().sub("it", text)
    for phrase in _INJECTION().finditer(text):
        before = text[max(0, phrase.start() - 24) : phrase.start()]
        if not (
            _FORBIDDEN().search(before) or (_DESCRIBED().search(before) and not _TO_THE_READER().search(phrase[0]))
        ):
            return phrase[0].strip(". \n")
    return None
