"""Finds the command that some words name, among the local ones and the operations."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from remora.home import Home
from remora.interfaces.catalog import read_catalog
from remora.interfaces.cli.derived import parser_for
from remora.interfaces.cli.local import LOCAL
from remora.interfaces.cli.parsing import Parser


class Commands:
    @cached_property
    def operations(self) -> dict[str, Mapping[str, Any]]:
        """Read only when needed: before the first start there is no catalogue, and making one is slow."""
        return {each["command"]: each for each in read_catalog(Home())["operations"] if each["command"]}

    @cached_property
    def summaries(self) -> dict[str, str]:
        found = {name: each["summary"] for name, each in self.operations.items()}
        found |= {name: each.summary for name, each in LOCAL.items()}
        return {name: summary.splitlines()[0] for name, summary in sorted(found.items())}

    def named_by(self, words: list[str]) -> str | None:
        names = [" ".join(words[:2]), *words[:1]]
        return next((name for name in names if name in LOCAL), None) or next(
            (name for name in names if name in self.operations), None
        )

    def under(self, word: str) -> dict[str, str]:
        return {name: summary for name, summary in self.summaries.items() if name.startswith(f"{word} ")}

    def parser(self, name: str) -> Parser:
        return LOCAL[name].parser(name) if name in LOCAL else parser_for(self.operations[name])
