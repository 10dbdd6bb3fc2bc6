"""Finds the command. Only the chosen one's module is imported, and only its parser is built."""

import io
import os
import sys
from importlib import import_module

from remora import __version__
from remora.errors import RemoraError, disk_trouble
from remora.home import Home

# Commands that run in this process: the module, its function, and a line of help.
LOCAL = {
    "setup": ("cli.setup", "setup", "Connect Remora to the agents on this machine."),
    "uninstall": ("cli.setup", "uninstall", "Disconnect it again. The memory stays."),
    "demo": ("cli.demo", "demo", "Show what Remora does, in a throwaway home."),
    "quiz": ("cli.quiz", "quiz", "Go through the facts and entities that are due for a refresher."),
    "import honcho": ("cli.migrate", "honcho", "Bring over the memory in a Honcho server."),
    "import hindsight": ("cli.migrate", "hindsight", "Bring over the memory in a Hindsight server."),
    "import exomind": ("cli.migrate", "exomind", "Bring over the memory in an ExoMind account."),
    "import cognition": ("cli.migrate", "cognition", "Bring over the memory in dsh-cognition-engine's folder."),
    "ui": ("cli.service", "ui", "Open the panel in a browser."),
    "config": ("cli.config", "config", "Show or change the settings."),
    "move": ("cli.moving", "move", "Move this home's memory into an empty PostgreSQL database."),
    "serve": ("cli.service", "serve", "Run the service in the foreground."),
    "worker": ("cli.service", "worker", "Run only the background jobs of a shared database."),
    "start": ("cli.service", "start", "Start the service in the background."),
    "stop": ("cli.service", "stop", "Stop the service."),
    "mcp": ("mcp.stdio", "mcp", "Serve the agent tools over MCP on standard input and output."),
    "hook": ("hooks.command", "hook", "Answer a hook of Claude Code or Codex. Setup wires this."),
}


def main() -> int:
    # A pipe on Windows would otherwise use the code page, which cannot hold all text.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = sys.argv[1:]
    try:
        status = _run(words)
        sys.stdout.flush()
    except RemoraError as error:
        if "--json" in words:
            import json

            print(json.dumps({"error": {"code": error.code, "message": str(error)}}, ensure_ascii=False))
        print(f"remora: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"remora: {disk_trouble(error, Home().root) or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _run(words: list[str]) -> int:
    if words[:1] == ["--version"]:
        print(f"remora {__version__}")
        return 0
    # argparse takes time to import, and its exit status for bad arguments tells a host to block the prompt.
    if words[:1] == ["hook"]:
        from remora.interfaces.hooks.command import hook

        return hook(words[1:])
    if command := next((name for name in (" ".join(words[:2]), *words[:1]) if name in LOCAL), None):
        from argparse import ArgumentParser

        module, function, summary = LOCAL[command]
        parser = ArgumentParser(f"remora {command}", description=summary)
        run = getattr(import_module(f"remora.interfaces.{module}"), function)
        return int(run(parser, words[len(command.split()) :]) or 0)
    from remora.interfaces.cli.derived import run_operation

    return run_operation(words, {name: summary for name, (_, _, summary) in LOCAL.items()})
