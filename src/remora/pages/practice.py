"""Evidence for the pages on conventions, decisions and initiatives."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from remora import clock
from remora.facts.sentences import is_doubtful, is_question
from remora.pages.digests import dated, in_turns
from remora.pages.material import Commit, Material
from remora.pages.prose import first_with, gist, is_whole, plain, sentences
from remora.pages.sources import Source, outdated
from remora.playbook.rule import in_force
from remora.screening.blocks import one_line
from remora.screening.patterns import lazy
from remora.search.query import Match

_RECENT_COMMITS, _RECENT = 80, 90 * clock.DAY
_REASONS_A_HEADING = 3
_ENOUGH_COMMITS, _MOSTLY = 10, 0.5

_NORM = lazy(
    r"""\b(?:must|always|never|should|avoid|prefer|required?|make[ ]sure|ensure|please|convention)\b
    |^(?:do[ ]not|don't|use|keep|write|include|follow)\b|必须|务必|不要|不得|禁止|应该|应当|一律|统一
    |请(?!求)|确保|遵循|约定|规范"""
)
_GUIDE = lazy(
    r"""contribut|conventions?\b|\bstyle|guidelines|standards|develop(?:ing|ment)\b|hacking|贡献
    |规范|约定|开发指南|参与开发"""
)
_TOOLING = lazy(
    r"""`(\.(?:editorconfig|eslint|prettier|pre-commit|clang-|golangci|flake8|rubocop
    |stylelint)[^`]*|[^`]*(?:ruff|biome|rustfmt|clippy|eslint|commitlint|mypy)[^`]*)`"""
)
_TEST = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)/|[._](?:test|spec)\.\w+$")
_TYPED_SUBJECT = re.compile(r"([a-z]{2,10})(?:\(([^()]{1,30})\))?!?[:：] ?\S")
_CHOICE = lazy(
    r"""\b(?:instead[ ]of|rather[ ]than|in[ ]favou?r[ ]of|decided|chose|trade-?offs?|on[ ]purpose
    |deliberately|by[ ]design
    |(?:switch|mov|migrat)(?:e|ed|ing)?[ ](?:\w+[ ]){0,3}(?:to|from)|replac(?:e|ed)|drop(?:ped)?|deprecated?|revert)\b
    |而不是|而非|改[用为成]|换[成用]|替[换代]|取代|决定|选[用择]|采用|迁移|弃用|放弃|权衡"""
)
_REASON = lazy(
    r"""\b(?:because|so[ ]that|otherwise|to[ ](?:avoid|prevent)|in[ ]order[ ]to|the[ ]reason
    |this[ ](?:avoids|prevents|allows))\b
    |,[ ](?:since|so|as)[ ]|因为|由于|以免|避免|为了|否则|原因|之所以|以便|防止"""
)
_BECAUSE = lazy(r"\b(?:because|on[ ]purpose|deliberately|by[ ]design)\b|,[ ]since[ ]|之所以|是因为|是为了")
_DECIDED = lazy(
    r"""\b(?:we|i)(?:'ve|[ ]have)?[ ](?:decided|chose|agreed|settled[ ]on)\b|\blet's[ ]go[ ]with\b
    |(?:我们?|已经|最终)决定|定下来|就定"""
)
_IN_USE = lazy(r"\b(?:we[ ]use|uses?|runs?[ ](?:with|on))\b|使用|我们用")
_RATIONALE = lazy(
    r"""^why\b|rationale|decision|trade-?offs?|design[ ](?:goals|principles)|principles|philosophy
    |为什么|决策|取舍|设计(?:理念|原则)"""
)
_CHORE = lazy(
    r"""^(?:merge|bump|release|wip\b|v?\d+\.\d+|(?:chore|style|build|ci)\b|update[ ](?:readme
    |changelog))|\btypos?\b|错别字"""
)
_TRAILER = re.compile(r"^(?:[\w-]+-by|Change-Id|Refs?|Closes|Fixes):? .*|^[ \t]*(?:[-*] )", re.M | re.I)
_PLAN = lazy(
    r"""\b(?:plan(?:s|ned|ning)?[ ]to|planned|roadmap|milestone|initiative|in[ ]progress
    |working[ ]on|migrating|deadline)\b
    |计划|正在|打算|里程碑|下一步|排期"""
)
_ROADMAP = lazy(
    r"""road.?map|\bto-?do\b|planned|future[ ]work|unreleased|upcoming|路线图|待办|(?:开发|未来
    |后续|近期)(?:计划|规划)|未发布"""
)


def conventions(material: Material) -> Iterator[Source]:
    say = material.say
    if not (material.settings.tags or material.settings.kinds):
        for rule in in_force(material.connection, [material.project], clock.now()):
            yield Source(rule.id, "rule", rule.created_at, rule.text, "", say(("Rules", "规则")), rule.text)
    yield from material.remembered(_NORM())
    yield from material.surveyed("commands", say(("Build and test", "构建与测试")))[:12]
    seen = say(("Seen in the repository", "仓库中的惯例"))
    yield from material.surveyed("conventions", seen)
    layout = material.surveyed("layout", seen)
    for folder in islice(
        (each for each in layout if re.match(r"`(?:[^`]*/)?(?:tests?|__tests__|spec)/`", each.excerpt)), 2
    ):
        yield replace(folder, excerpt=say(("Tests are in ", "测试位于 ")) + folder.excerpt.partition(". ")[0])
    for top in layout[:1]:
        if guides := ", ".join(re.findall(r"`(?:AGENTS|CLAUDE|CONTRIBUTING)[^`]*`", top.text)):
            yield replace(top, excerpt=say(("Read first: ", "请先阅读：")) + guides)
        if tools := ", ".join(f"`{name}`" for name in _TOOLING().findall(top.text)):
            yield replace(top, excerpt=say((f"Style and checks are set in {tools}", f"代码风格与检查的配置：{tools}")))
    yield from _commit_style(material, seen)
    written = say(("From the guides", "文档中的约定"))
    for doc in (doc for doc in material.docs if not doc.is_history):
        for block in doc.blocks:
            guiding = block.kind in ("paragraph", "item") and _GUIDE().search(f"{doc.path} {block.headings}")
            if guiding and (norm := first_with(_NORM().search, block.text)):
                topic = f"**{block.heading}**: " if block.heading else ""
                yield doc.source(block, written, f"{topic}{norm} (`{doc.path}`)")


def _commit_style(material: Material, section: str) -> Iterator[Source]:
    recent = [each for each in material.commits[:_RECENT_COMMITS] if not each.subject.startswith("Merge")]
    if len(recent) < _ENOUGH_COMMITS:
        return
    typed = {each.id: found[1] for each in recent if (found := _TYPED_SUBJECT.match(each.subject))}
    types = ", ".join(sorted(name for name, _ in Counter(typed.values()).most_common(5)))
    habits = {
        (f"Commit subjects begin with a type ({types})", f"提交标题以类型开头（{types}）"): [
            e for e in recent if e.id in typed
        ],
        ("Commit subjects name their issue or pull request", "提交标题注明 issue 或 PR 编号"): [
            each for each in recent if re.search(r"#\d+|\b[A-Z]{2,}-\d+", each.subject)
        ],
        ("A change to the code comes with its tests", "改代码时同时改测试"): [
            each for each in recent if len({bool(_TEST.search(path)) for path in each.files}) == 2
        ],
        ("Commits have a body below the subject", "提交信息在标题下写有正文"): [each for each in recent if _body(each)],
    }
    for habit, showing in habits.items():
        if len(showing) >= _MOSTLY * len(recent):
            share, subject = len(showing) / len(recent), showing[0].subject
            example = material.say(
                (f" ({share:.0%} of recent commits), as in “{subject}”", f"（近期提交的 {share:.0%}），例如“{subject}”")
            )
            yield showing[0].source(section, material.say(habit) + example)


def _body(commit: Commit) -> str:
    return plain(_TRAILER.sub("", commit.message.partition("\n")[2])[:1500])


def decisions(material: Material) -> Iterator[Source]:
    say = material.say
    yield from material.remembered(
        re.compile("|".join(e().pattern for e in (_CHOICE, _REASON, _IN_USE)), _CHOICE().flags)
    )
    yield from _decided_in_conversation(material, say(("Said in conversations", "对话中的决定")))
    written, passing = say(("Explained in the docs", "文档中的说明")), []
    for doc in (doc for doc in material.docs if not doc.is_history):
        given = Counter[str]()
        for block in (block for block in doc.blocks if block.kind in ("paragraph", "item")):
            if (
                _RATIONALE().search(block.heading)
                and (block.opens or block.kind == "item")
                and (text := gist(block.text))
            ):
                given[block.heading] += 1
                if given[block.heading] <= _REASONS_A_HEADING:
                    yield doc.source(block, written, f"**{block.heading}**: {text} (`{doc.path}`)")
            elif reasoned := first_with(_is_rationale, block.text):
                passing.append(
                    doc.source(block, written, f"**{block.heading or doc.name}**: {reasoned} (`{doc.path}`)")
                )
    # One from each doc before a second from any.
    yield from [replace(e, section=written) for e in in_turns([replace(e, section=e.ref) for e in passing])[:8]]
    explained = [found for commit in material.commits if (found := _explained(commit))]
    best = sorted(explained, key=lambda each: -each[0])[:15]
    for _, commit, why in sorted(best, key=lambda each: -each[1].time):
        source = commit.source(say(("Explained in commits", "提交中的说明")))
        yield replace(source, excerpt=f"{why} ({commit.hash}, {source.day})")


def _is_rationale(sentence: str) -> bool:
    return bool(_BECAUSE().search(sentence) or (_CHOICE().search(sentence) and _REASON().search(sentence)))


def _weight(text: str) -> int:
    """A choice between things counts, and a reason more."""
    return bool(_CHOICE().search(text)) + 2 * bool(_REASON().search(text))


def _explained(commit: Commit) -> tuple[float, Commit, str] | None:
    if _CHORE().search(commit.subject):
        return None
    said = [each for each in sentences(_body(commit)) if not each.endswith((":", "："))][:6]
    best = max(range(len(said)), key=lambda place: _weight(said[place]), default=0)
    # The sentence before a reason mostly names what it is the reason for.
    why = gist(" ".join(said[max(best - 1, 0) :]), 90)
    why = why if not said or said[best] in why else gist(said[best])
    weight = _weight(f"{commit.subject} {why}") + bool(why) + bool(_CHOICE().search(commit.subject)) / 2
    text = f"**{commit.subject}**: {why}" if why else commit.subject
    return (weight + min(len(commit.files), 10) / 20, commit, text) if weight >= 1 else None


def _decided_in_conversation(material: Material, section: str) -> Iterator[Source]:
    rows = [row for row in material.newest("message", 1000, role="user") if _DECIDED().search(row.text)]
    said = [
        Match(row.project_id, row.kind, row.ref, row.source_id, row.role, None, row.time, row.text, 0) for row in rows
    ]
    passed_over = outdated(material.connection, material.project, said)
    for match in (match for match in said if match.ref not in passed_over):
        for each in sentences(one_line(match.text)):
            if _DECIDED().search(each) and is_whole(each) and not (is_question(each) or is_doubtful(each)):
                source = Source(match.ref, "message", match.time, match.text, "user", section)
                yield replace(source, excerpt=dated(source, each))


def initiatives(material: Material) -> Iterator[Source]:
    say = material.say
    for row in material.newest("task", 12):
        yield Source(
            row.ref, "task", row.time, row.text, "", say(("Open tasks", "未完成的任务")), row.text.split(" | ")[0]
        )
    yield from material.remembered(_PLAN())
    planned = say(("Planned or unreleased", "计划中或未发布"))
    for doc in material.docs:
        ahead = (e for e in doc.blocks if e.kind == "item" and _ROADMAP().search(f"{doc.path} {e.headings}"))
        for block in islice((block for block in ahead if not block.text.lower().startswith("[x]")), 8):
            text = block.text.removeprefix("[ ] ")
            yield doc.source(block, planned, f"{gist(text, 40) or text} (`{doc.path}`)")
    yield from _recent_work(material, say(("Recent work", "近期工作")))


def _recent_work(material: Material, section: str) -> Iterator[Source]:
    """The latest commits by the part of the repository that they changed most, the busiest first."""
    latest = [each for each in material.commits if not _CHORE().search(each.subject)][:_RECENT_COMMITS]
    recent = [each for place, each in enumerate(latest) if place < 20 or latest[0].time - each.time < _RECENT]
    touching = Counter(folder for each in recent for folder in {name for path in each.files for name in _parents(path)})
    areas: dict[str, list[Commit]] = {}
    for commit in recent:
        # A folder that a third of all commits touch says little, so its subfolders are named instead.
        named = Counter(
            next((each for each in _parents(path) if touching[each] <= len(recent) / 3), path.rpartition("/")[0] + "/")
            for path in [path for path in commit.files if not _is_support(path)] or commit.files
        )
        areas.setdefault(named.most_common(1)[0][0] if named else "/", []).append(commit)
    for area, made in sorted(areas.items(), key=lambda each: -len(each[1]))[:10]:
        shown = sorted(sorted(made, key=lambda each: -len(each.files))[:3], key=lambda each: -each.time)
        first, *others = (each.source(section) for each in shown)
        count, day = len(made), made[0].source().day
        when = material.say((f"{count} commit{'s' * (count > 1)}, last on {day}", f"{count} 次提交，最近 {day}"))
        where = f"`{area}`" if area != "/" else material.say(("Top level", "根目录"))
        yield replace(first, excerpt=f"{where} ({when}): {'; '.join(e.subject for e in shown)}", others=tuple(others))


def _parents(path: str) -> list[str]:
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def _is_support(path: str) -> bool:
    return "/" not in path or bool(re.search(r"(?:^|/)(?:tests?|__tests__|docs?)/", path))
