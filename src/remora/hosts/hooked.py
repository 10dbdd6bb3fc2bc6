"""A host that is wired up with an MCP server and hooks. Claude Code and Codex lay both out alike."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from remora.errors import Invalid
from remora.home import Home, own_command
from remora.hosts.config_file import Config, ConfigFile, section, set_section
from remora.hosts.host import Mount

SERVER = "remora"
MCP, HOOKS = "MCP server", "hooks"
# A hook ends itself sooner. This is for a machine too busy to start it.
HOOK_SECONDS = 5
_RUN_SETUP = "run `remora setup`"


class HookedHost(ABC):
    name: str
    title: str
    program: ClassVar[str]
    variable: ClassVar[str]
    """Moves the host's folder."""
    servers_key: ClassVar[str]
    events: ClassVar[dict[str, str | None]] = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "PreCompact"))
    """Each with its matcher."""
    next_step: ClassVar[str]
    mcp_file: ConfigFile
    hooks_file: ConfigFile

    def __init__(self) -> None:
        self.named = os.environ.get(self.variable, "").strip()
        self.root = Path(self.named or f"~/.{self.program}").expanduser().absolute()

    @abstractmethod
    def handler(self, event: str, command: list[str]) -> Config:
        """The hook entry that runs `command`."""

    @abstractmethod
    def command_of(self, handler: Config) -> list[str]: ...

    @abstractmethod
    def why_hooks_stay_off(self, hooks: Config) -> str | None:
        """For a host that has the hooks but will not run them."""

    def found(self) -> bool:
        return self.root.is_dir() or (not self.named and shutil.which(self.program) is not None)

    def install(self, home: Home) -> list[str]:
        def command(*words: str) -> list[str]:
            return [*own_command(), *words, "--home", str(home.root)]

        lines = [
            *_edit(self.mcp_file, lambda config: self._set_server(config, command("mcp")), f"Added the {MCP} to"),
            *_edit(
                self.hooks_file, lambda config: self._set_hooks(config, command("hook", self.name)), "Added hooks to"
            ),
        ]
        return [*lines, self.next_step] if any(mount.mounted for mount in self.inspect()) else lines

    def uninstall(self) -> list[str]:
        return [
            *_edit(self.mcp_file, self._remove_server, f"Removed the {MCP} from"),
            *_edit(self.hooks_file, self._set_hooks, "Removed the hooks from"),
        ]

    def _set_server(self, config: Config, command: list[str]) -> bool:
        servers = section(config, self.servers_key, dict)
        entry = section(servers, SERVER, dict)
        if entry and not _is_our_server(entry):
            raise Invalid(f"it already has a server named {SERVER} that setup did not write")
        config[self.servers_key] = servers | {SERVER: entry | {"command": command[0], "args": command[1:]}}
        return True

    def _remove_server(self, config: Config) -> bool:
        servers = section(config, self.servers_key, dict)
        if ours := _is_our_server(section(servers, SERVER, dict)):
            del servers[SERVER]
            set_section(config, self.servers_key, servers)
        return ours

    def _set_hooks(self, config: Config, command: list[str] | None = None) -> bool:
        """With no command, takes them out. Ours keep their places, as Codex trusts a hook by its position."""
        hooks, touched = section(config, "hooks", dict), False
        for event, matcher in self.events.items():
            groups = section(hooks, event, list)
            wanted = [self.handler(event, command)] if command else []
            if not (places := self.our_places(groups)) and not wanted:
                continue
            touched = True
            for group, index in reversed(places):
                groups[group]["hooks"][index : index + 1] = wanted if (group, index) == places[0] else []
                if not groups[group]["hooks"]:
                    del groups[group]
            if not places:
                groups.append(({"matcher": matcher} if matcher else {}) | {"hooks": wanted})
            set_section(hooks, event, groups)
        if touched:
            set_section(config, "hooks", hooks)
        return touched

    def our_places(self, groups: list[Any]) -> list[tuple[int, int]]:
        return [
            (number, index)
            for number, group in enumerate(groups)
            if isinstance(group, dict)
            for index, handler in enumerate(section(group, "hooks", list))
            if isinstance(handler, dict) and _runs_remora(self.command_of(handler), "hook")
        ]

    def inspect(self) -> list[Mount]:
        if not self.found():
            return []
        return [_mount(MCP, self.mcp_file, self._server_problem), _mount(HOOKS, self.hooks_file, self._hooks_problem)]

    def _server_problem(self, config: Config) -> str | None:
        entry = section(section(config, self.servers_key, dict), SERVER, dict)
        if not _is_our_server(entry):
            raise Invalid(f"the server is not in it; {_RUN_SETUP}")
        if entry.get("enabled") is False:
            raise Invalid("the server is disabled in it")
        return _other_installation(entry["command"])

    def _hooks_problem(self, config: Config) -> str | None:
        hooks, programs = section(config, "hooks", dict), []
        for event in self.events:
            if not (places := self.our_places(section(hooks, event, list))):
                raise Invalid(f"the {event} hook is not in it; {_RUN_SETUP}")
            programs += [self.command_of(hooks[event][group]["hooks"][index])[0] for group, index in places]
        return next(filter(None, map(_other_installation, programs)), None) or self.why_hooks_stay_off(hooks)


def words_of(entry: Config) -> list[str]:
    arguments = entry.get("args")
    return [str(word) for word in (entry.get("command"), *(arguments if isinstance(arguments, list) else ()))]


def _runs_remora(command: list[str], verb: str) -> bool:
    """True of any installation's entry, so that setup replaces one whose Python has gone."""
    mark = [*own_command()[1:], verb]
    return command[1 : len(mark) + 1] == mark


def _is_our_server(entry: Config) -> bool:
    return _runs_remora(words_of(entry), "mcp")


def _other_installation(program: str) -> str | None:
    if not Path(program).exists():
        raise Invalid(f"it runs {program}, which is gone; {_RUN_SETUP}")
    same = Path(program).parent == Path(own_command()[0]).parent
    return None if same else f"it runs another installation, {program}; {_RUN_SETUP}"


def _edit(file: ConfigFile, change: Callable[[Config], bool], done: str) -> list[str]:
    try:
        with file.editing() as config:
            worth_saying = change(config)
    except (Invalid, OSError) as error:
        return [f"Left {file.path} as it was: {error}."]
    return [f"{done} {file.path}."] if worth_saying else []


def _mount(place: str, file: ConfigFile, problem_of: Callable[[Config], str | None]) -> Mount:
    try:
        return Mount(place, mounted=True, problem=problem_of(file.load()))
    except (Invalid, OSError) as error:
        return Mount(place, mounted=False, problem=f"{file.path}: {error}")
