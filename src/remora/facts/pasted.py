"""Telling what the user wrote from what they quoted or pasted."""

import re
from collections.abc import Iterator

from remora.screening.patterns import HAN, lazy

# More prose than this is a document, and only a short first or last paragraph is the user's.
_DOCUMENT = 2000
_PARAGRAPH = 500

_FENCE = lazy(r"```+|~~~+|\"\"\"")
_OPENING_TAG = lazy(r"[ ]*<([a-z][\w-]{0,40})(?:[ ][^<>]{0,300})?>")
_NOT_PROSE = lazy(
    r"""[ ]{0,3}(?:>|//|/\*|\*/|--[ ]|\#|\$[ ]|\||@@|[+](?![ ])|<!--|[{}]) | (?:[ ]{4}|\t)(?![ \t]*(?:[-*]|\d+\.)[ ])
    | [ ]\*[ ]
    | [\[ ]{0,2}(?:\d{4}[-/]\d\d[-/]\d\d[ T])?\d\d:\d\d:\d\d
    | [\[ ]{0,2}(?-i:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|Traceback)\b
    | (?:user|assistant|human|ai|system|用户|助手|客服)[ ]?[:：] | [\w./\\-]{1,200}:\d+:"""
)
_HEADING = lazy(r"\#{1,6}[ ]\S | (?:from|subject|发件人|主题)[ ]?[:：] | dear[ ]\w+, | diff[ ]--git")
_INTRODUCTION = lazy(
    r"""(?: \b(?:translate|summari[sz]e|proofread|rewrite|rephrase|pasted?|forwarded)\b | 翻译|润色|改写|校对|总结
    |粘贴|转发
      | (?:\b(?:here(?:'s|[ ]is|[ ]are)|this|these|following|below|review|read)\b | 以下|下面|这是|这[段篇份封个]
          |看[看下一])[^\n:：。]{0,40}?
        (?:\b(?:readme|docs?|document|e-?mail|article|logs?|transcript|chat|text|prompt|post|notes|file|output
        |message)\b
          |\.md|文[档章件案字本]|邮件|日志|记录|纪要|提示词|内容|输出|消息|话)
      | (?:文[档章件案]|邮件|日志|内容|原文|报错)如下
      | (?P<speech>(?<!\bi[ ])\b(?:says|said|wrote|writes|reads)\b | (?<![我再来])说|写[道着的]|提到)
    )[^\n:：。.]{0,30}(?:：|:(?![/\d]))"""
)
_ASKS_TO_KEEP = lazy(r"记住|记一?下|\bremember\b|from[ ]now[ ]on|going[ ]forward|^以后|今后|从现在")
_QUOTATION = lazy(
    r"""“[^“”]{1,2000}” | 「[^「」]{1,2000}」 | 『[^『』]{1,2000}』 | ‘[^‘’\n]{1,500}’ | 《[^《》\n]{1,200}》
    | (?<!\w)"[^"]{1,2000}" | (?<!\w)'[^'\n]{1,500}'(?!\w) | `[^`\n]{1,500}`"""
)
_SENTENCE_LIKE = lazy(rf"[a-z],?[ ][a-z']+,?[ ][a-z] | [{HAN}]{{5}} | 记住 | [{HAN}][ ]?[a-z]{{2}}")
_BLANK_LINES = lazy(r"\n{2,}")


def typed_text(message: str) -> str:
    """The message less its code blocks, block quotes, logs and documents. Each leaves an empty line."""
    text = "\n".join(_typed_lines(message.lstrip("\ufeff").strip().splitlines())).strip()
    if len(text) <= _DOCUMENT:
        return text
    paragraphs = _BLANK_LINES().split(text)
    return "\n\n".join(each for each in (paragraphs[0], paragraphs[-1]) if len(each) <= _PARAGRAPH)


def mask_quotations(text: str) -> str:
    """Blank out what stands between quotation marks, keeping every position."""
    return _QUOTATION().sub(lambda quote: f'"{"_" * (len(quote[0]) - 2)}"', text)


def own_words(message: str) -> str:
    """The message less quoted, fenced and pasted material. A quoted name or command is part of the user's sentence."""

    def shorten(quote: re.Match[str]) -> str:
        is_speech = quote[0][0] != "`" and _SENTENCE_LIKE().search(quote[0])
        return "…" if is_speech else quote[0]

    return _QUOTATION().sub(shorten, typed_text(message))


def _typed_lines(lines: list[str]) -> Iterator[str]:
    closer = ""
    introduced = False
    for line in lines:
        if closer:
            closer = "" if closer in line else closer
        elif fence := _FENCE().search(line):
            closer = "" if fence[0] in line[fence.end() :] else fence[0]
            introduced = False
            yield "" if _NOT_PROSE().match(line) else line[: fence.start()]
            yield ""
        elif tag := _OPENING_TAG().match(line):
            closer = "" if f"</{tag[1]}>" in line else f"</{tag[1]}>"
            introduced = False
            yield ""
        elif _HEADING().match(line):
            return
        elif not line.strip():
            yield ""
        elif _NOT_PROSE().match(line):
            introduced = False
            yield ""
        elif introduced:
            # Nothing marks where pasted prose ends, so it runs to the end of the message.
            return
        elif (words := _INTRODUCTION().search(line, 0, _PARAGRAPH)) and not _ASKS_TO_KEEP().search(
            line, 0, words.end()
        ):
            yield line[: words.end()]
            is_inline = bool(line[words.end() :].strip())
            if is_inline and not words["speech"]:
                return
            introduced = not is_inline
        else:
            yield line
