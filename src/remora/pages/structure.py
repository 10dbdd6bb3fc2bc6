"""Evidence for the pages on components and concepts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from remora.pages.material import Doc, Material
from remora.pages.prose import POINTS_BACK, Block, gist, is_whole, sentences
from remora.pages.sources import Source
from remora.screening.patterns import HAN, lazy
from remora.search.overlap import words_of

_HEADINGS = 7

_COMPONENT = lazy(
    r"""\b(?:module|package|component|service|layer|architecture|lives?[ ]in|talks[ ]to|depends[ ]on)s?\b
    |模块|组件|架构|负责|位于"""
)
_CONCEPT = lazy(r"\b(?:means|stands[ ]for|refers[ ]to|is[ ]called|we[ ]call)\b|是指|指的是|叫做|称为|简称")
_ARCHITECTURE = lazy(r"architecture|how[ ]it[ ]works|components|架构|原理|模块")
_GLOSSARY = lazy(r"glossary|concepts?\b|terminology|^terms$|术语|概念|名词")
_FOLDER = re.compile(r"`([^`]+/)`: (.*)")
_LISTED_FOLDER = re.compile(r"[\s│├└─|`+*-]*([\w.@/-]+?)/?[`*]*(?:\s*(?:#+|//|--|<-|[:：—–])\s*|\s-\s|\s{2,})(\S.*)")
_DEFINITION = lazy(
    rf"""^An?[ ](?P<noun>(?:[\w`*-]+[ ]){{1,2}}?)is[ ](?:an?|the|one|any|what)\b
    |^(?:An?[ ]|The[ ])?\*\*(?P<bold>[^*]{{2,30}})\*\*[ ]?(?:is[ ]|are[ ]|means[ ]|refers[ ]|是|指)
    |^(?:所谓)?[「“]?(?P<han>[{HAN}\w ]{{2,12}}?)[」”]?
    (?:[（(][^()（）]{{1,30}}[)）])?[ ]?(?:是指|指的是|是一[种个组]|表示的是)""",
    re.NOFLAG,
)
_NO_TERM = lazy(r"(?:good|common|better|typical|simple|\w*example)\b|下面|以下|本")


def components(material: Material) -> Iterator[Source]:
    say, docs = material.say, [doc for doc in material.docs if not doc.is_history]
    about = say(("What it is", "这是什么"))
    for doc in docs[:1]:
        if doc.is_readme and "/" not in doc.path and (opening := doc.opening(110)):
            yield doc.source(opening[0], about, opening[1])
    if languages := material.surveyed("languages", about)[:4]:
        shares = ", ".join(re.sub(r":.*, ", " ", each.excerpt) for each in languages)
        yield replace(languages[0], excerpt=f"{say(('Languages: ', '语言：'))}{shares}")
    yield from [each for each in material.surveyed("manifests", about) if re.match(r"`[^`/]*`: ", each.excerpt)][:2]
    yield from material.remembered(_COMPONENT())
    yield from material.surveyed("components", say(("Main parts", "主要部分")))
    design = say(("How it fits together", "整体结构"))
    for doc, block in islice(_under(docs, _ARCHITECTURE(), lambda block: block.opens), 5):
        if text := gist(block.text):
            yield doc.source(block, design, f"**{block.heading}**: {text} (`{doc.path}`)")
    yield from _folders(material, docs)
    changed = material.surveyed("changed", say(("Changed most often", "改动最频繁")))
    if busiest := [each for each in changed if not each.text.endswith(": 1 commit")][:6]:
        counts = (re.sub(r": ([\d,]+) .*", r" ×\1", each.excerpt) for each in busiest)
        yield replace(busiest[0], excerpt=", ".join(counts))


def _folders(material: Material, docs: list[Doc]) -> Iterator[Source]:
    """Each with what the docs say of it. Those that nothing describes are only named, beside their siblings."""
    described, bare = _descriptions(docs), dict[str, list[Source]]()
    for entry in material.surveyed("layout", material.say(("Layout", "目录结构"))):
        if not (found := _FOLDER.match(entry.excerpt)):
            continue
        path, (size, _, own_words) = found[1].rstrip("/"), found[2].partition(". ")
        parent, _, name = path.rpartition("/")
        said = described.get(path) or (None if own_words or parent.startswith("test") else described.get(name))
        if said:
            yield replace(entry, excerpt=f"`{path}/`: {said.excerpt}", others=(said,))
        elif own_words:
            yield replace(entry, excerpt=f"`{path}/`: {own_words}")
        elif not parent:
            yield replace(entry, excerpt=f"`{path}/`: {size}")
        else:
            bare.setdefault(parent, []).append(replace(entry, excerpt=f"{name}/"))
    crowded = (parent for parent, entries in bare.items() if len(entries) > 1 and not parent.startswith("."))
    for parent in sorted(crowded, key=lambda each: each.count("/"))[:4]:
        entries = bare[parent]
        names = ", ".join(each.excerpt for each in entries)
        yield replace(
            entries[0], excerpt=material.say((f"Also in `{parent}/`: {names}", f"`{parent}/` 下还有：{names}"))
        )


def _descriptions(docs: list[Doc]) -> dict[str, Source]:
    """By path or bare name: from a folder's own README, or from a tree, list or table that names folders."""
    found: dict[str, Source] = {}
    for doc in docs:
        if doc.is_readme and (opening := doc.opening(40)):
            found.setdefault(doc.path.rpartition("/")[0], doc.source(opening[0], "", opening[1]))
        for block in doc.blocks:
            for row in block.raw.splitlines() if block.kind == "code" else [block.text] * (block.kind != "paragraph"):
                listed = _LISTED_FOLDER.fullmatch(row[:300].rstrip())
                if listed and (f"{listed[1]}/" in row or "─" in row or "/" in listed[1]):
                    source = doc.source(replace(block, raw=row) if block.kind == "code" else block, "", listed[2])
                    found.setdefault(listed[1].removeprefix("./").strip("/"), source)
    return found


def concepts(material: Material) -> Iterator[Source]:
    say, docs = material.say, [doc for doc in material.docs if not doc.is_history]
    yield from material.remembered(_CONCEPT())
    terms = say(("Terms", "术语"))
    yield from material.surveyed("concepts", terms)
    for doc, block in _under(docs, _GLOSSARY(), lambda block: block.opens or block.kind != "paragraph"):
        # Either each term has a heading of its own, or they are listed under this one.
        if block.opens != bool(_GLOSSARY().search(block.heading)) and (text := gist(block.text)):
            yield doc.source(block, terms, f"**{block.heading}**: {text}" if block.opens else text)
    yield from _definitions(docs, terms)
    guides = say(("Where to read on", "延伸阅读"))
    for doc in sorted(
        (doc for doc in docs if len(docs) < _HEADINGS or not doc.is_readme),
        key=lambda doc: (doc.path.count("/"), -len(doc.text)),
    ):
        if doc.blocks and (about := _outline(doc)):
            yield doc.source(doc.blocks[0], guides, f"**{doc.name}** (`{doc.path}`): {about}")


def _outline(doc: Doc) -> str:
    """Its main headings, which say more of what it covers than its first words do."""
    paths = [block.headings.split(" / ") for block in doc.blocks if block.headings]
    titled = len({path[0] for path in paths}) == 1
    main = list(dict.fromkeys(path[titled] for path in paths if len(path) > titled))
    if len(main) > 2:
        return "; ".join(main[:_HEADINGS]) + "; …" * (len(main) > _HEADINGS)
    return opening[1] if (opening := doc.opening(35)) else ""


def _definitions(docs: list[Doc], section: str) -> list[Source]:
    """Sentences that say what something is, those for the terms that the docs use most first."""
    everything = "\n".join(doc.text for doc in docs).casefold()
    found: dict[str, Source] = {}
    for doc in docs:
        for block in (block for block in doc.blocks if block.kind in ("paragraph", "item")):
            for place, sentence in enumerate(parts := sentences(block.text)):
                defined = _DEFINITION().match(sentence)
                term = (defined["noun"] or defined["bold"] or defined["han"]).strip("*` ") if defined else ""
                # A section often opens by saying what its heading names.
                if not term and block.opens and not place and _is_about(sentence, block.heading):
                    term = block.heading
                if term and is_whole(sentence) and not (POINTS_BACK().match(term) or _NO_TERM().match(term)):
                    text = gist(" ".join(parts[place:]), 50)
                    found.setdefault(
                        term.casefold().removesuffix("s"), doc.source(block, section, f"{text} (`{doc.path}`)")
                    )
    uses = {term: everything.count(term) for term in found}
    return [found[term] for term in sorted(found, key=lambda term: -uses[term]) if uses[term] > 2]


def _is_about(sentence: str, heading: str) -> bool:
    subject = re.split(r" (?:is|are|lets?|allows?|provides?|holds?|keeps?|groups?) |是|用于|用来", sentence, maxsplit=1)
    plain_subject = len(subject) > 1 and len(subject[0].split()) <= len(heading.split()) + 1
    return plain_subject and bool(words_of(heading)) and words_of(subject[0]) == words_of(heading)


def _under(docs: list[Doc], headings: re.Pattern[str], fits: Callable[[Block], bool]) -> Iterator[tuple[Doc, Block]]:
    return ((doc, block) for doc in docs for block in doc.blocks if fits(block) and headings.search(block.headings))
