"""The model's part of the survey: components, concepts and conventions, from a bounded sample."""

from itertools import zip_longest
from typing import NamedTuple

from pydantic import BaseModel, Field

from remora import clock, limits
from remora.app import App
from remora.llm import Prompt, cited, complete, numbered
from remora.repository.findings import findings, note_finding
from remora.repository.git import Git
from remora.repository.own_docs import known_docs
from remora.repository.survey import language_of, own_files, text_in
from remora.screening.blocks import one_line
from remora.screening.injection import find_injection
from remora.screening.screen import clean
from remora.search.passages import texts_of

_DOCS, _DOC_CHARS = 6, 2_500
_SOURCES, _SOURCE_CHARS = 20, 1_200
_POINTS, _POINT_CHARS = 15, 400


class Point(BaseModel):
    text: str = Field(description="one sentence")
    sources: list[int] = Field(description="numbers of the samples that show it")


class Study(BaseModel):
    components: list[Point] = Field([], description="each main part: its folder, its job and what it uses")
    concepts: list[Point] = Field([], description="the project's own terms, each with its meaning")
    conventions: list[Point] = Field([], description="how code, tests and errors are written here")


PROMPT = Prompt(
    "survey",
    f"You describe a code repository to a programmer who is new to it, from numbered samples of it. Give at most "
    f"{_POINTS} points a list, the most useful first. State only what the samples show, and nothing that is true of "
    "any project. Write in the language of the repository's docs; keep paths and identifiers as they are.",
    Study,
    max_tokens=3_000,
)


class Sample(NamedTuple):
    name: str
    text: str
    id: str | None = None


def study(app: App, project: str, git: Git) -> bool:
    """Whether any finding changed."""
    if not (samples := _sample(app, project, git)):
        return False
    began = clock.now()
    reply = complete(app, PROMPT, numbered(f"{each.name}\n{each.text}" for each in samples))
    changed, shown = False, {each.id for each in samples if each.id}
    with app.db.write() as connection:
        standing = {
            *known_docs(connection, project, git).values(),
            *(e.id for e in findings(connection, project).values()),
        }
        if not shown <= standing:
            return False  # Something was forgotten while the model read it.
        for part in Study.model_fields:
            lines, evidence = [], set[str]()
            for point in getattr(reply, part)[:_POINTS]:
                text = one_line(clean(point.text, app.settings))[:_POINT_CHARS]
                if text and (sources := cited(point.sources, samples)) and not find_injection(text):
                    lines.append(f"- {text} ({', '.join(each.name for each in sources[:3])})")
                    evidence.update(each.id for each in sources if each.id)
            if lines:
                changed |= note_finding(connection, project, part, "\n".join(lines), began, evidence)
    return changed


def _sample(app: App, project: str, git: Git) -> list[Sample]:
    with app.db.read() as connection:
        found = findings(connection, project)
        docs = dict(list(known_docs(connection, project, git).items())[:_DOCS])
        texts = texts_of(connection, project, docs.values())
    parts = [found[part] for part in ("layout", "manifests", "commands") if part in found]
    samples = [Sample(each.title.lower(), each.text[:_DOC_CHARS], each.id) for each in parts]
    samples += [Sample(path, texts[id_][:_DOC_CHARS], id_) for path, id_ in docs.items()]
    sources = [path for path in own_files(git) if language_of(path)]
    often = found["changed"].text if "changed" in found else ""
    busiest = sorted((path for path in sources if f"`{path}`" in often), key=lambda path: often.index(f"`{path}`"))
    one_a_folder = {path.rpartition("/")[0]: path for path in sources}.values()
    mixed = dict.fromkeys(path for pair in zip_longest(busiest, one_a_folder) for path in pair if path)
    for path in list(mixed)[:_SOURCES]:
        if text := text_in(git, path, app.settings)[:_SOURCE_CHARS]:
            samples.append(Sample(one_line(clean(path, app.settings)), text))
    room = limits.SAMPLE_CHARS
    return [each for each in samples if (room := room - len(each.text)) >= 0]
