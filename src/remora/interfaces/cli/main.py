"""Finds the command. Only the chosen one's module is imported, and only its parser is built."""

import io
import os
import sys

from remora import __version__
from remora.errors import RemoraError, Usage, disk_trouble
from remora.home import Home

_HELP = {"-h", "--help"}


def main() -> int:
    # A pipe on Windows would otherwise use the code page, which cannot hold all text.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = sys.argv[1:]
    try:
        status = _run(words)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except RemoraError as error:
        return _complain(error, words)
    except OSError as error:
        return _complain(disk_trouble(error, Home().root) or RemoraError(str(error)), words)
    except KeyboardInterrupt:
        return 130
    return status


def _complain(error: RemoraError, words: list[str]) -> int:
    if "--json" in words:
        from remora.interfaces.cli.derived import print_json

        print_json({"error": {"code": error.code, "message": str(error)}})
    from remora.interfaces.chinese import for_this_terminal

    print(f"remora: {error if '--json' in words else for_this_terminal(str(error))}", file=sys.stderr)
    return 2 if isinstance(error, Usage) else 1


def _run(words: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from remora.interfaces.cli.completion import complete

        complete()
    if words[:1] == ["--version"]:
        print(f"remora {__version__}")
        return 0
    # argparse takes time to import, and its exit status for bad arguments tells a host to block the prompt.
    if words[:1] == ["hook"] and not _HELP & set(words):
        from remora.interfaces.hooks.command import hook

        return hook([word for word in words[1:] if word != "--json"])
    from remora.interfaces.cli.running import run

    return run(words)
