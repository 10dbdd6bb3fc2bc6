"""Secrets known by what stands before them: a setting's name, a flag, a header, a URL or a sentence."""

import re
from collections.abc import Callable, Iterator

from remora.screening.patterns import HAN, lazy
from remora.screening.shaped_secrets import Span, made_of_words

_QUOTED = r"""(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4096}+)(?P=quote)
    | [“「‘](?P<cited>[^\n“「‘”」’]{1,200}+)[”」’]"""
# Printable ASCII, less quotes and backslash. "&name=" starts the next parameter, and ";" or "," may do.
_BARE = r"""["'`]?(?P<bare>(?:(?![&;,][\w ]{1,30}=|</)[!#-&(-\[\]-_a-~])++)"""
_VALUE = rf"(?:{_QUOTED}|{_BARE})"

# Each pattern is tried only where one of its cues stands, so it starts at the cue and looks behind for the rest.
_PASSWORD = r"pass(?:word|wd|phrase|code)|pwd|(?<![a-z])pw|(?<=store)pass|secret(?:[_ -]?key)?"
_TOKEN = r"token|credentials?|(?<![a-z])(?:auth|ak|sk|sig)|secret[_-]?id|(?P<key>key)(?:[_-]?id|-data|_base)?"
_NAME = rf"(?:(?P<password>{_PASSWORD}|(?<![a-z])pass|(?-i:Pass|PASS(?==)))|{_TOKEN})"

_SETTING = lazy(
    rf"""{_NAME}(?:\\?["'`]\]?|\*\*)?
    (?P<sign>(?:[ ]?:[ ]?&?(?:str|string))?[ \t]{{0,20}}(?::=|=>|=(?!=)|:(?!:))(?:\*\*(?=[ ]))?[ \t]{{0,20}}){_VALUE}"""
)
_SENTENCE = lazy(
    rf"""(?:(?P<password>密[码碼]|口令|{_PASSWORD})|[密秘私][钥鑰]|令牌|授权码|凭证|{_TOKEN})
    (?P<sign>(?:[ ](?:for|of|to)[ ][\w .@-]{{1,40}}?)?[ ](?:is|was)(?:[ ]now)?:?[ ] | 's[ ]
      | [ ](?:changed[ ]|set[ ])?to[ ]
      | [ ]?(?:[就还都也我]|的话|默认|现在|已经?|统一){{0,3}}
          (?:[是为為](?:这个)?|如下|(?:修?改|换|设置?|重置|更新)[成为]了?|用)[ ]?
          (?:[:：]\s{{0,2}})?
      | [ ]?[：＝]\s{{0,2}} | (?<![a-z])[ ]?[:=]?[ ]? | [ ]){_VALUE}"""
)
# The name and the value stand apart: as arguments, attributes, cells or lines, or with a user name between them.
_PAIR = lazy(
    rf"""(?:(?P<password>密[码碼]|{_PASSWORD})|[密秘][钥鑰]|{_TOKEN})
    (?: ["']?[,(][ ]?(?=["']) | ["']?\s{{1,40}}value[:=][ ]? | [ ]?\|[ ]? | :[ ]?\r?\n[ \t]{{0,40}}
      | [ 是为:：]{{1,3}}[\w.@-]{{1,40}}[ ]/[ ] ){_VALUE}(?<!:)"""
)
_FLAG = lazy(rf"(?<![\w-])--[a-z-]{{0,30}}?{_NAME}(?P<sign>[ =])(?!-){_VALUE}")
_COMMAND = lazy(
    rf"""(?: \b(?:mysql\w{{0,8}}|mariadb)\b[^\n|;]{{0,200}}?[ ](?-i:-p)
    | \b(?:sshpass|docker[ ]login|mongo(?:sh|dump|restore)?)\b(?:(?!ssh[ ])[^\n|;]){{0,200}}?[ ](?-i:-p)[ ]?
    | \bredis-cli\b[^\n|;]{{0,200}}?[ ]-a[ ]
    | \bcurl\b[^|;]{{0,300}}?[ ](?:-u[ ]?|--user[ =])["']?[\w.@-]{{1,80}}:
    | \b(?:identified[ ](?:with[ ]\w{{1,40}}[ ])?by|password)[ ](?=')
    | (?<=require)pass[ ] | (?:(?<=<)(?:password|passphrase|secret)|(?<=<api)key)>(?=[^<\n]{{1,200}}</)
    | (?<=store)pass[ ]
    )(?!-|[\d.]{{1,15}}:\d){_VALUE}"""
)
_URL = lazy(
    r"""://[^\s:/?\#\[\]"'<>]{0,100}+:(?!\d{1,5}[/?,;)]|\$)
    (?P<bare>[^\s/"'<>，。]{1,300}|[^\s@"'<>，。]{1,300}+)@(?=[\w\[${</])"""
)
_URL_TOKEN = lazy(r"://(?P<bare>[\w-]{20,200}+)@")
_WEBHOOK = lazy(r"(?:slack\.com/services|/api/webhooks|/bot/v2/hook)/(?P<bare>[\w/-]{20,}+)")
_HEADER = lazy(
    r"""(?:\bbearer[ ] | authorization["']?[ ]?[:=][ ]?["']?(?:(?:basic|token|bot|apikey)[ ])?)
    (?P<bare>[\w.~+/=|-]{8,}+)"""
)
_COOKIES = lazy(r"""\bcookie["']?:[ ]?["']?(?P<bare>[\w.-]{1,80}+=[^\s"';]{8,}+(?:;[ ]?[\w.-]{1,80}+=[^\s"';]*+)*+)""")

_PLACEHOLDER = lazy(
    r"""\[?redacted | ^(?:[<{\[(](?:[^>}\])]*$|.*[>}\])]$) | \$[{(] | \$(?:env:)?[a-z_]+$ | (?-i:\$[A-Z_][A-Z_\d]*$)
    | %[\w(] | \#\{ | :\w+$)
    | ^(?:[\w-]{0,8}[-_])?(?:x{3,}|\*{3,}|\.{3}|…)[x*.]*$ | ^[ -/:-@•●]*$ | 密[码钥] | ^你的 | ^your | [-_]here$
    | ^(?:(?:my|the|new|old|db|user|some|example)[-_ ]?)?(?:pass(?:word|wd)?|pwd?|secret|token|(?:api[-_]?)?key)$"""
)
_REFERENCE = lazy(
    r"""(?!(?-i:[A-Z])[a-z\d]*[(\[][^.]*\d)[&*!@]?[a-z_][\w.:>?!-]*(?:[(\[]|<[a-z]|\)\.).* (?<![a-z\d][!@\#$%^&*])
    | [a-z_]+(?:(?:\??\.|->|::)[a-z_]+)+(?:(?<=word)\d)?!? | [\w.]*(?-i:P(?:rivate|ublic)Key)\w*
    | (?:~|\.{1,2}|[a-z]:)?/[\w.-]{1,30}(?:/[\w.-]{0,30})* | [a-z]: | [a-z]+://.*
    | [\w./-]+\.(?:pem|key|json|txt|env|ya?ml)"""
)
# What is said about a password, or stands for one in a schema.
_DESCRIPTION = lazy(
    r"""(?:str|string|text|bytes|bool|boolean|int|number|any|varchar|secretstr|none|null|nil|undefined|true|false|yes|no
    |required|optional|empty|hidden|unset|missing|wrong|invalid|incorrect|expired|unchanged|same|await|new|hash(?:ed)?
    |value|input|ok|read|write|plaintext|hex|jwt|uuid\d?|[bs]crypt|argon2\w*|pbkdf2[\w-]*
    |(?:sha|md|aes|rsa|sm|base|utf|hs|rs|ed)-?\d+[\w-]*
    |n?(?:var)?char\(\d+\)?|nullable|passkeys?|webauthn|1password[\w-]*|v\d+(?:\.\d+)+
    |aes|rsa|oauth(?:2[.\w+]*)?|\d+(?:[-~]\d+|\+|-?[a-z]{3,10}s|-(?:bit|digit|character)))(?:\|.*)?"""
)
_KEY_QUALIFIER = lazy(
    r"(?:api|access|private|app|auth|account|client|master|secret|signing|encryption|license|subscription)[_ -]?$"
)
_MEASURE = lazy(r"[\d./]+(?:[mnu]?s|%)?|O\(.*")
_CAPTION = lazy(r"[A-Z][a-z]+(?:[ ][A-Za-z']+)*[?.:]?", re.NOFLAG)
_OF_A_FORM = lazy(r"(?:forgot|confirm|reset|change|show|hide|enter)[_-]?$")
_NAMES_A_SECRET = lazy(r"pass|pwd|secret|token|key")
_AFTER_A_FLAG = ("flag", "option", "argument", "and", "for", "with", "when", "requires", "takes", "instead")
_CHINESE = lazy(f"[{HAN}]")
_CLAUSE_END = lazy(r"[ \t]{0,20}(?:[\r\n，。；,;！]|\Z)")
_LINE_START = lazy(r"(?:\A|\n)[ \t-]*[\w.-]*\Z")


def labelled_secrets(text: str) -> Iterator[Span]:
    # "İ" is the one letter that grows when lowered, which would shift every position after it.
    lowered = text.replace("İ", "I").lower()
    examined = 0
    for cue in _CUE().finditer(lowered):
        if cue.start() < examined:
            continue
        for pattern, is_secret in _RULES[cue[0]]:
            if not (match := pattern().match(text, cue.start())):
                continue
            group = match.lastgroup or "bare"
            value = _trim(match[group]) if group == "bare" else match[group]
            if not _PLACEHOLDER().search(value) and is_secret(value, match):
                yield match.start(group), match.start(group) + len(value)
            # A short value can hold the next label, as in "auth: password: …". A long one is read only once.
            if len(match[group]) > 200:
                examined = max(examined, match.end())


def _before(match: re.Match[str], length: int) -> str:
    return match.string[max(0, match.start() - length) : match.start()]


def _trim(value: str) -> str:
    """Leave out the punctuation of the sentence or the call around a value."""
    return value.rstrip(".,;:?" if "(" in value else ".,;:?)]}")


def _is_literal(value: str) -> bool:
    return not (_DESCRIPTION().fullmatch(value) or _REFERENCE().fullmatch(value[:200]))


def _is_generated(value: str, shortest: int = 8) -> bool:
    if len(value) < shortest or " " in value or not value.isascii() or not _is_literal(value):
        return False
    return not made_of_words(value) and (len(value) >= 20 or any(map(str.isdigit, value)))


def _is_token(value: str, match: re.Match[str]) -> bool:
    if not match["key"] or _KEY_QUALIFIER().search(_before(match, 13)):
        return _is_generated(value)
    # A plain "key" is as often a cache key or a row's id; in a variable's name or a URL it is a credential.
    before = _before(match, 3)
    certain = before.endswith(("?", "&", "my ", "我的", "的 ", "这个", "这个 ")) or (
        before[-1:] == "_" and match["key"] == "KEY"
    )
    mixed = value.isalnum() and value not in (value.lower(), value.upper())
    certain = certain or not match[0].isascii()
    return (certain or mixed) and _is_generated(value, 20)


def _is_chosen(value: str) -> bool:
    """Whether a value looks like a password that a person made up, and not like a word or a name in code."""
    return len(value) >= 4 and _is_literal(value) and not value.replace("_", "").replace("-", "").strip("!*").isalpha()


def _in_setting(value: str, match: re.Match[str]) -> bool:
    if not match["password"]:
        return _is_token(value, match)
    if match["password"].lower() == "pass" and (value.isalpha() or _MEASURE().fullmatch(value)):
        # Test reports say "pass: 12/12" and "PASS: login".
        return _before(match, 1) == "_" and _is_literal(value)
    if match.lastgroup != "bare":
        is_caption = _CHINESE().search(value) or (" " in value and _NAMES_A_SECRET().search(value))
        is_caption = is_caption or (_CAPTION().fullmatch(value) and _OF_A_FORM().search(_before(match, 8)))
        return not (is_caption or _DESCRIPTION().fullmatch(value))
    if _is_chosen(value) or _is_generated(value):
        return True
    if len(value) < 3 or not _is_literal(value):
        return False
    # A bare word is a value in an env file, a query or YAML, and a variable in code.
    if match["sign"] == "=" and match["password"].isupper():
        return True
    if _NAMES_A_SECRET().search(value) or match["bare"].endswith((",", ")")):
        return False
    return match["sign"] == "=" or (
        match["sign"].strip() == ":"
        and value.islower()
        and value == match["bare"]
        and _ends_clause(match)
        and bool(_LINE_START().search(_before(match, 80)))
    )


def _in_sentence(value: str, match: re.Match[str]) -> bool:
    sign = match["sign"].strip()
    if not match["password"]:
        return _is_token(value, match) and (len(value) >= 16 or sign not in ("", "to"))
    if match["password"].lower() == "secret":
        return _is_generated(value, 16)
    if sign in ("", "to"):
        return len(value) >= 6 and value.isascii() and " " not in value and _is_chosen(value) and "/" not in value
    if match.lastgroup != "bare":
        return _is_literal(value) and (_is_chosen(value) or not made_of_words(value) or value.isalpha())
    # Amid Chinese a Latin word that ends the clause is the password itself; in English it is "wrong" or "weak".
    is_foreign_word = not match[0].isascii() and sign != "用" and value.isalpha() and len(value) >= 4
    return _is_chosen(value) or (is_foreign_word and _is_literal(value) and _ends_clause(match))


def _in_pair(value: str, match: re.Match[str]) -> bool:
    """The next argument or cell is as often another name, so only what looks like no name counts."""
    return _is_generated(value, 6) if match["password"] else _is_token(value, match)


def _in_flag(value: str, match: re.Match[str]) -> bool:
    if not match["password"]:
        return _is_token(value, match)
    is_prose = match["sign"] == " " and value.lower() in _AFTER_A_FLAG
    return len(value) >= 3 and _is_literal(value) and not is_prose


def _ends_clause(match: re.Match[str]) -> bool:
    return bool(_CLAUSE_END().match(match.string, match.end()))


_Rule = tuple[Callable[[], re.Pattern[str]], Callable[[str, re.Match[str]], bool]]
_IN_COMMAND: _Rule = (_COMMAND, lambda value, _: _is_literal(value))
_IN_HEADER: _Rule = (_HEADER, lambda value, _: _is_literal(value) and not made_of_words(value))
_NAMED: list[_Rule] = [(_SETTING, _in_setting), (_SENTENCE, _in_sentence), (_PAIR, _in_pair)]

_RULES: dict[str, list[_Rule]] = {
    **{cue: [*_NAMED, _IN_COMMAND] for cue in ["pass", "secret", "key"]},
    **dict.fromkeys(
        ["pw", "token", "credential", "sig=", "ak", "sk", "密", "秘", "私", "口令", "令牌", "授权码", "凭证"], _NAMED
    ),
    **{cue: [_IN_COMMAND] for cue in ["mysql", "mariadb", "ssh", "docker", "mongo", "redis-cli", "curl", "identified"]},
    **{
        cue: [(_WEBHOOK, lambda value, _: not made_of_words(value))]
        for cue in ["slack.com", "/api/webhooks", "/bot/v2"]
    },
    "auth": [*_NAMED, _IN_HEADER],
    "bearer": [_IN_HEADER],
    "cookie": [(_COOKIES, lambda *_: True)],
    "--": [(_FLAG, _in_flag)],
    "://": [(_URL, lambda *_: True), (_URL_TOKEN, lambda value, _: _is_generated(value))],
}
_CUE = lazy("|".join(re.escape(cue) + (r"\b" if cue in ("ak", "sk") else "") for cue in _RULES), re.NOFLAG)
