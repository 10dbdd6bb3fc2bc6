"""What a project's manifests say: what it is, what it needs, and how it is built and tested."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from remora import limits

_USUAL_TASK = re.compile(r"test|build|lint|check|dev|start|format|fmt|run|serve|install|bench|docs?$|all$")
_CHECKING = re.compile(r"\b(?:\w*test\w*|build|lint\S*|check|mypy|tox|nox|vet|clippy|verify|make|tsc)\b")


@dataclass
class Manifest:
    about: list[Any] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


def _usual_first(tasks: Iterable[str]) -> list[str]:
    return sorted(dict.fromkeys(tasks), key=lambda task: not _USUAL_TASK.match(task))


def _package_names(requirements: Iterable[str]) -> list[str]:
    return [found[0] for each in requirements if (found := re.match(r"[A-Za-z][\w.-]*(?![\w.+-]*:)", each))]


def _node(text: str, beside: Set[str]) -> Manifest:
    package = json.loads(text)
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
    tool = package.get("packageManager", "").partition("@")[0] or next((locks[e] for e in locks if e in beside), "npm")
    scripts = package.get("scripts", {})
    return Manifest(
        [package.get("name"), package.get("description")],
        [*package.get("dependencies", {}), *package.get("devDependencies", {})],
        [f"`{tool} run {name}`: {scripts[name]}" for name in _usual_first(scripts)],
    )


def _python(text: str, beside: Set[str]) -> Manifest:
    whole = tomllib.loads(text)
    tools = whole.get("tool", {})
    project = whole.get("project") or tools.get("poetry", {})
    runner = next((f"{name} run " for name in ("uv", "poetry", "pdm") if f"{name}.lock" in beside), "")
    usual = {"pytest": "pytest", "ruff": "ruff check .", "mypy": "mypy", "tox": "tox", "importlinter": "lint-imports"}
    commands = [f"`{runner}{command}`" for name, command in usual.items() if name in tools or f"{name}.ini" in beside]
    if "build-system" in whole:
        commands.append(f"`{runner.split()[0]} build`" if runner else "`python -m build`")
    version = project.get("requires-python")
    about = [project.get("name"), project.get("description"), version and f"Python {version}"]
    return Manifest(about, _package_names(project.get("dependencies", [])), commands)


def _cargo(text: str, _: Set[str]) -> Manifest:
    whole = tomllib.loads(text)
    package, needs = whole.get("package", {}), whole.get("workspace", whole).get("dependencies", {})
    return Manifest([package.get("name"), package.get("description")], list(needs), ["`cargo build`", "`cargo test`"])


def _go(text: str, _: Set[str]) -> Manifest:
    needs = re.findall(r"(?m)^(?:require |\t)(\S+) v\S+$", text)
    return Manifest(re.findall(r"(?m)^module (\S+)", text), needs, ["`go build ./...`", "`go test ./...`"])


def _maven(text: str, beside: Set[str]) -> Manifest:
    tool = "./mvnw" if "mvnw" in beside else "mvn"
    needs = re.findall(r"<dependency>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>([^<]+)", text)
    return Manifest(re.findall(r"<description>([^<]+)", text)[:1], needs, [f"`{tool} package`", f"`{tool} test`"])


def _gradle(text: str, beside: Set[str]) -> Manifest:
    tool = "./gradlew" if "gradlew" in beside else "gradle"
    needs = re.findall(r"(?:mplementation|\bapi)[ (]{1,2}[\"'][\w.-]+:([\w.-]+)", text)
    return Manifest([], needs, [f"`{tool} build`", f"`{tool} test`"])


def _composer(text: str, _: Set[str]) -> Manifest:
    package = json.loads(text)
    commands = [f"`composer {name}`" for name in _usual_first(package.get("scripts", {}))]
    return Manifest([package.get("name"), package.get("description")], list(package.get("require", {})), commands)


def _targets(tool: str) -> Callable[[str, Set[str]], Manifest]:
    pattern = r"(?m)^([A-Za-z][\w-]*)(?: [^:=\n]*)?:(?!:?=)"
    return lambda text, _: Manifest(commands=[f"`{tool} {name}`" for name in _usual_first(re.findall(pattern, text))])


def _always(*commands: str) -> Callable[[str, Set[str]], Manifest]:
    return lambda *_: Manifest(commands=[f"`{command}`" for command in commands])


def _workflow(text: str, _: Set[str]) -> Manifest:
    import yaml

    try:
        jobs = yaml.load(text, yaml.BaseLoader)["jobs"].values()
    except yaml.YAMLError as error:
        raise ValueError from error
    # With aliases, a small file can stand for billions of lines.
    steps = islice((step for job in jobs for step in job.get("steps", [])), limits.WORKFLOW_LINES)
    scripts = dict.fromkeys(step.get("run", "") for step in steps)
    lines = islice((line.strip() for script in scripts for line in script.splitlines()), limits.WORKFLOW_LINES)
    plain = (line for line in lines if not re.search(r"\$|\\$|^(?:#|echo|if|-)|\binstall\b", line))
    return Manifest(commands=[f"`{line}`" for line in dict.fromkeys(plain) if _CHECKING.search(line)])


_READERS: dict[str, Callable[[str, Set[str]], Manifest]] = {
    "package.json": _node,
    "pyproject.toml": _python,
    "requirements.txt": lambda text, _: Manifest(needs=_package_names(text.splitlines())),
    "cargo.toml": _cargo,
    "go.mod": _go,
    "pom.xml": _maven,
    "build.gradle": _gradle,
    "build.gradle.kts": _gradle,
    "composer.json": _composer,
    "gemfile": lambda text, _: Manifest(needs=re.findall(r"(?m)^ *gem [\"']([\w-]+)", text)),
    "makefile": _targets("make"),
    "justfile": _targets("just"),
    "cmakelists.txt": _always("cmake -B build", "cmake --build build"),
    "pubspec.yaml": _always("dart pub get"),
    "package.swift": _always("swift build", "swift test"),
    "mix.exs": _always("mix compile", "mix test"),
    "dockerfile": lambda text, _: Manifest(needs=re.findall(r"(?mi)^FROM +([^\s$-]\S*)", text)),
    "docker-compose.yml": _always("docker compose up"),
    "compose.yaml": _always("docker compose up"),
}


def _reader(path: str) -> Callable[[str, Set[str]], Manifest] | None:
    if is_workflow(path):
        return _workflow
    if path == "setup.py":
        return _always("pip install -e .")
    if path.endswith((".sln", ".csproj")):
        return _always("dotnet build", "dotnet test")
    return _READERS.get(path.rpartition("/")[2].lower())


def is_workflow(path: str) -> bool:
    return path.startswith(".github/workflows/") and path.endswith((".yml", ".yaml"))


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def read_manifest(path: str, text: str, beside: Set[str]) -> Manifest:
    """`beside` are the names in its folder and at the top, where lock files tell the package manager."""
    reader = _reader(path)
    try:
        return reader(text, beside) if reader else Manifest()
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return Manifest(["could not be understood"])
