"""A look at a checkout that needs no model. It only reads."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import PurePosixPath

from remora import limits
from remora.documents.files import is_inside, is_secret, read_file
from remora.errors import RemoraError
from remora.repository.git import Git
from remora.repository.manifests import is_manifest, is_workflow, read_manifest
from remora.screening.blocks import one_line
from remora.settings import Settings

_FOLDERS = 60
_MANIFESTS = 24
_NAMES = 40
_COMMANDS = 12
_CHANGED = 20
_LINE_CHARS = 600
_PURPOSE_CHARS = 160

_SELF_DESCRIPTIONS = {
    "__init__.py": r'\A(?:#.*\n|\n)*"""\s*([^"\n]+)',
    "package.json": r'(?m)^ {0,4}"description": *"([^"]+)',
    "Cargo.toml": r'(?m)^description *= *"([^"]+)',
    "doc.go": r"(?m)^// (Package .+)",
    "mod.rs": r"\A//! (.+)",
    "README.md": r"(?m)^(\w.+?(?:\. |。|$))",
}

_NOT_OURS = re.compile(
    r"(?:^|/)(?:node_modules|vendor|vendored|third[_-]party|site-packages|\.?venv|__pycache__|fixtures|testdata|dist)/"
)
_SUFFIXES = {
    "Python": "py pyi",
    "TypeScript": "ts tsx mts cts",
    "JavaScript": "js jsx mjs cjs",
    "Java": "java",
    "Kotlin": "kt kts",
    "Scala": "scala",
    "Go": "go",
    "Rust": "rs",
    "C": "c h",
    "C++": "cc cpp cxx hpp hh",
    "CUDA": "cu cuh",
    "C#": "cs",
    "Swift": "swift",
    "Objective-C": "m mm",
    "Dart": "dart",
    "PHP": "php",
    "Ruby": "rb",
    "Lua": "lua",
    "R": "r",
    "Julia": "jl",
    "Elixir": "ex exs",
    "Haskell": "hs",
    "Zig": "zig",
    "Solidity": "sol",
    "ArkTS": "ets",
    "Vue": "vue",
    "Svelte": "svelte",
    "HTML": "html htm wxml",
    "CSS": "css scss less wxss",
    "SQL": "sql",
    "Shell": "sh bash zsh",
    "PowerShell": "ps1",
    "Protocol Buffers": "proto",
    "Terraform": "tf",
    "Jupyter": "ipynb",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(path.rpartition(".")[2].lower()) if "." in path else None


def is_own(path: str) -> bool:
    """Neither secret nor someone else's."""
    return not (_NOT_OURS.search(path) or is_secret(path))


def own_files(git: Git) -> list[str]:
    """Those nearest the top come first."""
    return sorted(filter(is_own, git.files), key=lambda path: path.count("/"))


def text_in(git: Git, path: str, settings: Settings) -> str:
    """Clean. Empty for a binary, a huge file, or a link that leads outside."""
    file = git.top / path
    try:
        return (
            read_file(file, path, "survey", settings, limits.REPOSITORY_FILE_BYTES).text
            if is_inside(file, git.top)
            else ""
        )
    except RemoraError:
        return ""


def survey(git: Git, settings: Settings, changes: Sequence[Sequence[str]], docs: Sequence[str]) -> dict[str, str]:
    """The text of each part. `changes` are the files of recent commits."""
    files = own_files(git)
    present = set(files)
    manifests, commands = _manifests(git, files, settings)
    changed = (f"- `{path}`: {_count(times, 'commit')}" for path, times in most_changed(files, changes))
    parts = {
        "layout": _layout(files, lambda folder: _purpose(git, folder, present, settings)),
        "languages": _languages(files),
        "manifests": manifests,
        "commands": commands,
        "changed": changed,
        "docs": [f"- `{path}`" for path in docs[:_NAMES]]
        + [f"- and {len(docs) - _NAMES:,} more"] * (len(docs) > _NAMES),
    }
    return {part: "\n".join(lines) for part, lines in parts.items()}


def most_changed(files: Sequence[str], changes: Sequence[Sequence[str]]) -> list[tuple[str, int]]:
    present = set(files)
    counts = Counter(path for touched in changes for path in touched if path in present and "lock" not in path[-9:])
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))[:_CHANGED]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _purpose(git: Git, folder: str, files: Set[str], settings: Settings) -> str:
    """What the folder says about itself."""
    for name, pattern in _SELF_DESCRIPTIONS.items():
        if folder + name in files and (found := re.search(pattern, text_in(git, folder + name, settings)[:4000])):
            return one_line(found[1])[:_PURPOSE_CHARS]
    return ""


def _layout(files: Sequence[str], purpose_of: Callable[[str], str]) -> Iterator[str]:
    """The largest folders are opened until the list is full."""
    inside: defaultdict[str, list[str]] = defaultdict(list)
    children: defaultdict[str, set[str]] = defaultdict(set)
    for path in files:
        parent = ""
        for name in path.split("/")[:-1]:
            children[parent].add(f"{parent}{name}/")
            parent += f"{name}/"
            inside[parent].append(path)

    def below(folder: str) -> list[str]:
        """Largest first, and past any folder that holds nothing but one other."""
        found = []
        for child in children[folder]:
            deepest = child
            while len(children[deepest]) == 1 and len(inside[only := min(children[deepest])]) == len(inside[child]):
                deepest = only
            found.append(deepest)
        return sorted(found, key=lambda each: (-len(inside[each]), each))

    depth = dict.fromkeys(below("")[:_FOLDERS], 0)
    unopened = set(depth)
    while unopened and len(depth) < _FOLDERS:
        unopened.remove(folder := max(unopened, key=lambda each: (len(inside[each]), each)))
        opened = below(folder)[: min(_FOLDERS - len(depth), _FOLDERS // 2)]
        depth |= dict.fromkeys(opened, depth[folder] + 1)
        unopened.update(opened)
    if top := [f"`{path}`" for path in files if "/" not in path]:
        yield f"- At the top: {_some(top, _NAMES // 2)}"
    for folder in sorted(depth):
        languages = Counter(filter(None, map(language_of, inside[folder]))).most_common(2)
        written = f", {' and '.join(name for name, _ in languages)}" if languages else ""
        written += f". {purpose}" if (purpose := purpose_of(folder)) else ""
        yield f"{'  ' * depth[folder]}- `{folder}`: {_count(len(inside[folder]), 'file')}{written}"


def _languages(files: Sequence[str]) -> Iterator[str]:
    counts = Counter(filter(None, map(language_of, files)))
    for name, number in counts.most_common(10):
        yield f"- {name}: {_count(number, 'file')}, {number / counts.total():.0%}"


def _manifests(git: Git, files: Sequence[str], settings: Settings) -> tuple[list[str], list[str]]:
    chosen = [path for path in files if is_manifest(path)]
    chosen = [e for e in chosen if not is_workflow(e)][:_MANIFESTS] + [e for e in chosen if is_workflow(e)][:5]
    names: defaultdict[str, set[str]] = defaultdict(set)
    for path in files:
        folder, _, name = path.rpartition("/")
        names[folder].add(name)
    manifests, commands, said = [], [], set[str]()
    for path in chosen:
        if not (text := text_in(git, path, settings)):
            continue
        manifest = read_manifest(path, text, names[""] | names[path.rpartition("/")[0]])
        about = [each.rstrip(".") for each in manifest.about if isinstance(each, str) and each]
        about += [f"needs {_some(list(dict.fromkeys(manifest.needs)), _NAMES)}"] * bool(manifest.needs)
        if not is_workflow(path):
            manifests.append(one_line(f"- `{path}`{': ' * bool(about)}{'; '.join(about)}")[:_LINE_CHARS])
        # The packages of a monorepo mostly repeat each other.
        new = [each for each in manifest.commands if each.partition("`:")[0] not in said]
        said.update(each.partition("`:")[0] for each in new)
        shown = new[: _COMMANDS if len(PurePosixPath(path).parts) == 1 else _COMMANDS // 3]
        commands += [f"- {one_line(each)[: _LINE_CHARS // 4]} ({path})" for each in shown]
    return manifests, commands[:_NAMES]
