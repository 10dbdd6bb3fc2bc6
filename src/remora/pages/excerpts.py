"""From the matches for a question to excerpts that can be read on their own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from remora.documents.tables import documents
from remora.pages.digests import dated, is_chinese
from remora.pages.material import Doc
from remora.pages.prose import gist, plain
from remora.pages.sources import Source
from remora.repository.history import SHORT_HASH
from remora.search.overlap import words_of
from remora.search.passages import texts_of
from remora.search.snippets import snippet

_EXCERPT_CHARS, _EXCERPT_TOKENS = 280, 90
_BLOCKS_A_DOC = 4
_FILES = re.compile(rf"\n\(([0-9a-f]{{{SHORT_HASH}}})[:)]")
_SECTIONS = {
    "fact": ("Remembered", "已记住的"),
    "task": ("Open tasks", "未完成的任务"),
    "document": ("From documents", "来自文档"),
    "commit": ("From commits", "来自提交"),
    "message": ("From conversations", "来自对话"),
}


def excerpted(connection: Connection, project: str, matches: Sequence[Source], question: str) -> list[Source]:
    """Under a heading for each kind, best first."""
    asked, chinese = words_of(question), is_chinese([question])
    found = list(_excerpts(connection, project, matches, question))
    stated = [words_of(each.text) for each in found if each.kind == "fact"]
    fit = {each: len(asked & words_of(each.excerpt)) for each in found}
    best = max(fit.values(), default=0)

    def belongs(source: Source) -> bool:
        if source.kind == "message":
            return not any(fact <= words_of(source.text) for fact in stated)
        # A repository has something near to any question, so only its closest count.
        return source.kind not in ("commit", "document") or not best or fit[source] > best / 2

    kept = sorted(filter(belongs, found), key=lambda each: (list(_SECTIONS).index(each.kind), -fit[each]))
    return [replace(each, section=_SECTIONS[each.kind][chinese]) for each in kept]


def _excerpts(connection: Connection, project: str, matches: Sequence[Source], question: str) -> Iterator[Source]:
    texts = texts_of(connection, project, [each.ref for each in matches if each.kind in ("commit", "document")])
    query = select(documents).filter_by(project_id=project).where(documents.c.id.in_(texts))
    docs = {r.id: Doc(r.id, r.title, r.path or r.title, r.time, texts[r.id]) for r in connection.execute(query)}
    for match in matches:
        if doc := docs.get(match.ref):
            yield from _from_doc(doc, match, question)
        elif match.kind == "commit" and len(parts := _FILES.split(texts.get(match.ref, ""), maxsplit=1)) > 1:
            subject, _, body = parts[0].partition("\n")
            why = snippet(plain(body[: 10 * _EXCERPT_CHARS]), question, _EXCERPT_CHARS)
            said = f"**{subject}**: {why}" if why else subject
            yield replace(match, text=parts[0], excerpt=f"{said} ({parts[1]}, {match.day})")
        else:
            # Half of a fact can say the opposite.
            said = match.text if match.kind == "fact" else snippet(match.text, question, _EXCERPT_CHARS)
            yield replace(match, excerpt=dated(match, said))


def _from_doc(doc: Doc, match: Source, question: str) -> Iterator[Source]:
    """Its paragraphs that have most of the question's words; failing any, the piece that matched by meaning."""
    asked = words_of(question)
    fit = {
        block: len(asked & words_of(block.text)) + 2 * len(asked & words_of(block.heading))
        for block in doc.blocks
        if block.kind in ("paragraph", "item") and gist(block.text)
    }
    closest = [block for block in sorted(fit, key=lambda block: -fit[block])[:_BLOCKS_A_DOC] if fit[block]]
    for block in closest:
        text = gist(block.text, _EXCERPT_TOKENS)
        if asked & words_of(block.text) - words_of(f"{block.heading} {text}"):
            text = snippet(block.text, question, _EXCERPT_CHARS)
        yield doc.source(block, "", f"**{block.heading or doc.name}**: {text} (`{doc.path}`)")
    if not closest:
        yield replace(match, excerpt=f"{snippet(plain(match.text), question, _EXCERPT_CHARS)} (`{doc.path}`)")
