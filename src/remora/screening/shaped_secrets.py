"""Secrets known by their own shape: provider keys, private keys, card and identity numbers."""

import re
from collections.abc import Iterator

from remora.screening.patterns import lazy

Span = tuple[int, int]

# Provider keys are sought only in unbroken runs, and most messages hold none this long.
_LONG_RUN = lazy(r"(?<![!-~])[!-~]{15,}+", re.NOFLAG)

_PROVIDER_KEY = lazy(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%3D)|(?<=%20))(?:
      (?:sk|gsk|xai|pplx|nvapi|tvly|csk|fc|ms|ark)[-_][\w-]{16,}+  # OpenAI, DeepSeek, Qwen…
    | (?:rk_(?:live|test)|whsec|hf|r8|npm|jina|pcsk|lsv2|sbp|sb_secret|dop_v1|lin_api|ntn|figd|shp(?:at|ss|ca|pa)
        |gh[pousr]|github_pat|dckr_pat|glsa|sntry[su]|remora)_[\w-]{20,}+
    | (?:gl(?:pat|rt|dt|ptt)|xox[abeoprs]|xapp|pypi|GOCSPX|PMAK)-[\w-]{18,}+(?:\.[\w-]{2,}+){0,2}
    | (?:AKIA|ASIA)[A-Z0-9]{16}\b                                  # AWS
    | (?:AIza|ya29\.|hv[sb]\.|ATATT|AGE-SECRET-KEY-1)[\w=-]{24,}+  # Google, Vault, Atlassian, age
    | (?:LTAI|AKID|AKLT|AKTP|ALTAK-?|JDC_)[A-Za-z0-9]{12,}+        # Alibaba, Tencent, Volcengine, Baidu, JD
    | bce-v3/[\w/-]{24,}+                                          # Baidu Qianfan
    | [0-9a-f]{32}\.(?=[a-z0-9]{0,15}[A-Z])[A-Za-z0-9]{16}\b       # Zhipu
    | (?:dapi|SEC|SK)[0-9a-f]{32,}+                                # Databricks, DingTalk, Twilio
    | SG\.[\w-]{20,24}\.[\w-]{30,}+                                # SendGrid
    | \d{8,10}:AA[\w-]{30,}+                                       # Telegram
    | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]++){0,3}         # JWT
    )""",
    re.NOFLAG,
)
_WORD_LIKE = lazy(r"[A-Z]?[a-z]{1,15}\d{0,4} | [A-Z]{1,15}\d{0,4} | \d{1,8}[a-z]{0,2} | x+ | X+ | 0+", re.NOFLAG)
_CAMEL_CASE = lazy(r"[a-z]*+(?:[A-Z][a-z]{2,}+)++[A-Z]{0,4}", re.NOFLAG)
_SEPARATOR = lazy(r"[-_./:]")

_KEY_MARKER = lazy(
    r"-{4,5}[ ]?(BEGIN|END)[ A-Z0-9]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?[ ]?-{4,5} | Private-Lines:[ ]\d+", 0
)
# Between the lines of a key: real or escaped line breaks, quotes, and the margin of a diff or a listing.
_GAP = r"""(?:\\+[nr]|[nr]\\+|[\s"',>#|-]|\d{1,5}[\t:→])"""
_KEY_LINES = lazy(
    rf"""(?:{_GAP}|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}}){{0,80}}+
    ([A-Za-z0-9+/=]{{16,}}+ (?:{_GAP}{{1,40}}+[A-Za-z0-9+/=]{{16,}}+)*+ (?:\r?\n[A-Za-z0-9+/=]++
    (?=\r?\n|\Z|\.\.\.|…))?)""",
    re.NOFLAG,
)
_KEY_LINE = lazy(r"[A-Za-z0-9+/=]{16,}+", re.NOFLAG)

_GO_DATABASE_ADDRESS = lazy(r":(?<=\w:)(?![%$<{\[])([^\s:]{1,100})@tcp\(")

# The first digit comes before the look behind, which lets the engine skip from digit to digit.
_NUMBER = lazy(
    r"""[1-8](?<![\w.-].)(?: \d{16}[\dXx] | \d{14,18} | \d{3}([ -])(?:\d{6}\1\d{5}|\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?) )
    (?![\w-]|\.\d)""",
    re.NOFLAG,
)
_CARD = lazy(r"(?:4\d|5[1-5]|2[2-7]|35|6[05])\d{14} | 3[47]\d{13} | 62\d{14,17}")
# One number in ten passes a card's checksum.
_NAMED_AN_ID = lazy(r"(?:(?<![a-z])id|(?-i:Id)|order(?:_?no)?|订单|[单编]号|流水号?)[ \"':：=\#是为]{0,6}$")
_CITIZEN_ID = lazy(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dX]")


def shaped_secrets(text: str) -> Iterator[Span]:
    if "@tcp(" in text:
        yield from (address.span(1) for address in _GO_DATABASE_ADDRESS().finditer(text))
    for run in _LONG_RUN().finditer(text):
        yield from (key.span() for key in _PROVIDER_KEY().finditer(text, *run.span()) if not made_of_words(key[0]))
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from _private_keys(text)
    for number in _NUMBER().finditer(text):
        digits = number[0].replace(" ", "").replace("-", "")
        is_an_id = _NAMED_AN_ID().search(text, max(0, number.start() - 20), number.start())
        if (_is_card(digits) and not is_an_id) or _is_citizen_id(digits):
            yield number.span()


def made_of_words(value: str) -> bool:
    """True of names such as `npm_config_registry` and `sk-your-key-here`, false of anything generated."""
    parts = [part for part in _SEPARATOR().split(value) if part]
    return all(_WORD_LIKE().fullmatch(part) or _CAMEL_CASE().fullmatch(part) for part in parts)


def _private_keys(text: str) -> Iterator[Span]:
    """The body of each key, also when its start or its end was cut off."""
    markers = list(_KEY_MARKER().finditer(text))
    for before, after in zip([None, *markers], [*markers, None], strict=True):
        start, end = before.end() if before else 0, after.start() if after else len(text)
        opened, closed = before and before[1] != "END", after and after[1] == "END"
        if opened and closed:
            if _KEY_LINE().search(text, start, end):
                body = text[start:end]
                yield end - len(body.lstrip()), start + len(body.rstrip())
        elif opened and (lines := _KEY_LINES().match(text, start, end)):
            yield lines.span(1)
        elif closed:
            backwards = text[start:end].rstrip()[::-1]
            last_line = len(backwards.partition("\n")[0][:80]) if "\n" in backwards else 0
            if lines := _KEY_LINES().match(backwards, last_line) or _KEY_LINES().match(backwards):
                yield start + len(backwards) - lines.end(1), start + len(backwards)


def _is_card(digits: str) -> bool:
    if not _CARD().fullmatch(digits):
        return False
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in weighted) % 10 == 0


def _is_citizen_id(digits: str) -> bool:
    """GB 11643: region, date of birth, serial, and an ISO 7064 MOD 11-2 check character."""
    if not _CITIZEN_ID().fullmatch(digits):
        return False
    values = (10 if digit in "xX" else int(digit) for digit in reversed(digits))
    return sum(value << place for place, value in enumerate(values)) % 11 == 1
